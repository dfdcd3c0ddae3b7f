// How the gateway reaches its identity provider, for hosts' JWTs and for the console's sign-in alike.
import type { ServerMetadata } from "openid-client";
import { messageOf, rootCause } from "../../platform/errors.ts";
import { type Fetch, proxiedFetch } from "../../platform/fetch.ts";
import { isSafeKeySource } from "../../core/http-faults.ts";

export const PROVIDER_TIMEOUT_SECONDS = 10;

/** Holds every address that the provider names to HTTPS or loopback, so the libraries' own rule can be off. */
export const providerFetch: Fetch = async (url, request) => {
  if (!isSafeKeySource(String(url))) throw new Error(`${String(url)} is not an https:// URL`);
  const reply = await proxiedFetch(url, { ...request, redirect: "manual" }).catch((error: unknown) => {
    throw new Error(`${String(url)} did not answer (${rootCause(error).message})`);
  });
  if (reply.status < 500) return reply;
  await reply.body?.cancel();
  throw new Error(`${String(url)} answered with status ${reply.status}`);
};

/** OpenID Connect's metadata, or else that of a plain OAuth server (RFC 8414), which is at another address. */
export async function discover(issuer: string): Promise<ServerMetadata> {
  if (!isSafeKeySource(issuer)) throw new Error(`${issuer} is not an https:// URL`);
  const { allowInsecureRequests, customFetch, discovery } = await import("openid-client");
  const read = async (algorithm: "oidc" | "oauth2"): Promise<ServerMetadata> => {
    // The library wants a client's id here, but does not send it.
    const found = await discovery(new URL(issuer), "codemode", undefined, undefined, {
      algorithm,
      execute: [allowInsecureRequests],
      timeout: PROVIDER_TIMEOUT_SECONDS / 2,
      [customFetch]: providerFetch,
    });
    const metadata = found.serverMetadata();
    // The library overlooks a slash at the end, but a token's `iss` must match exactly.
    if (metadata.issuer === issuer) return metadata;
    throw new Error(`its metadata has the issuer ${JSON.stringify(metadata.issuer)}`);
  };
  return read("oidc").catch((first: unknown) => read("oauth2").catch(() => Promise.reject(first)));
}

/** What went wrong at the provider, for the operator's log. It quotes no reply, since one may hold tokens. */
export function providerFault(error: unknown): string {
  const { cause, response = cause } = Object(error);
  // An OAuth error comes in a reply's body, in the address that the browser came back to, or in a challenge.
  const told = Object(Array.isArray(cause) ? cause[0]?.parameters : error);
  if (typeof told.error === "string")
    return `it refused with ${[told.error, told.error_description].filter(Boolean).join(": ")}`;
  if (!(response instanceof Response)) return rootCause(error).message;
  const type = response.headers.get("content-type") ?? "no content type";
  return `${response.url} answered with status ${response.status} and ${type} (${messageOf(error)})`;
}
