// OpenID Connect's code flow with PKCE. The browser keeps the state, the nonce and the verifier, so the sign-in can be
// completed only by the browser that began it, on any replica, and a stranger's request stores nothing.
import { createHash } from "node:crypto";
import { decodeJwt } from "jose";
import { messageOf } from "../../platform/errors.ts";
import { proxiedFetch } from "../../platform/fetch.ts";
import { type Json, type JsonObject, objectOf } from "../../platform/json.ts";
import type { HttpSettings } from "../../core/settings.ts";
import { clip } from "../../platform/text.ts";
import { isSafeKeySource } from "../http/address.ts";
import type { Identities } from "../http/identity.ts";
import { Refusal } from "../http/refusal.ts";
import { secret } from "./secret.ts";

const TIMEOUT_MS = 10_000;

export async function beginSignIn(
  identities: Identities,
  http: HttpSettings,
  redirectUrl: string,
): Promise<Record<"page" | "state" | "nonce" | "verifier", string>> {
  const [state, nonce, verifier] = [secret(), secret(), secret()];
  const parameters = {
    response_type: "code",
    client_id: clientOf(http).clientId,
    redirect_uri: redirectUrl,
    scope: "openid profile email",
    state,
    nonce,
    code_challenge: createHash("sha256").update(verifier).digest("base64url"),
    code_challenge_method: "S256",
  };
  const page = new URL((await providerOf(identities)).authorization_endpoint);
  for (const [name, value] of Object.entries(parameters)) page.searchParams.set(name, value);
  return { page: page.href, state, nonce, verifier };
}

/** The name of the caller who has come back with `code`. */
export async function callerOf(
  identities: Identities,
  http: HttpSettings,
  { code, verifier, nonce, redirectUrl }: Record<"code" | "verifier" | "nonce" | "redirectUrl", string>,
): Promise<string> {
  const { clientId, clientSecret } = clientOf(http);
  const { token_endpoint: url, token_endpoint_auth_methods_supported: methods } =
    await providerOf(identities);
  const body = new URLSearchParams({
    grant_type: "authorization_code",
    code,
    code_verifier: verifier,
    redirect_uri: redirectUrl,
    client_id: clientId,
  });
  const headers = new Headers({
    accept: "application/json",
    "content-type": "application/x-www-form-urlencoded",
  });
  if (clientSecret && Array.isArray(methods) && !methods.includes("client_secret_basic"))
    body.set("client_secret", clientSecret);
  else if (clientSecret)
    headers.set("authorization", `Basic ${btoa([clientId, clientSecret].map(encodeURIComponent).join(":"))}`);

  const request = {
    method: "POST",
    body: body.toString(),
    headers,
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  } as const;
  const reply = await proxiedFetch(url, request)
    .then((response) => response.json() as Promise<Json>)
    .catch(unreachable);
  const { id_token: token, error = "it gave no ID token" } = objectOf(reply);
  if (typeof token !== "string")
    throw new Refusal(
      401,
      `The identity provider refused the sign-in: ${clip(JSON.stringify(error), 200)}. Try again.`,
    );
  const name = await identities.ofJwt(token, clientId);
  if (decodeJwt(token).nonce !== nonce) throw new Refusal(401, "This sign-in was not begun here. Try again.");
  return name;
}

function clientOf({ oidc }: HttpSettings): NonNullable<HttpSettings["oidc"]> {
  if (oidc) return oidc;
  throw new Refusal(404, 'This gateway has no "http.oidc". Sign in with your token.');
}

async function providerOf(
  identities: Identities,
): Promise<JsonObject & Record<"authorization_endpoint" | "token_endpoint", string>> {
  const metadata = await (await identities.verifier()).metadata().catch(unreachable);
  const { authorization_endpoint, token_endpoint } = metadata;
  const isSafe = (url: unknown): url is string => typeof url === "string" && isSafeKeySource(url);
  if (isSafe(authorization_endpoint) && isSafe(token_endpoint))
    return { ...metadata, authorization_endpoint, token_endpoint };
  throw new Refusal(
    502,
    "The identity provider names no https:// page to sign in at. Sign in with your token.",
  );
}

function unreachable(error: unknown): never {
  throw new Refusal(502, `The identity provider did not answer (${messageOf(error)}). Try again shortly.`);
}
