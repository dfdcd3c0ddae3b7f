import {
  type OAuthClientInformationMixed,
  OAuthError,
  type OAuthTokens,
  refreshAuthorization,
} from "@modelcontextprotocol/client";
import { messageOf } from "../../platform/errors.ts";
import { loginCommand, type Remote } from "../../core/remote.ts";
import { masker } from "../../platform/mask.ts";
import type { Tokens } from "../../core/login.ts";
import { issuerFetch } from "./issuer.ts";

/** OAuth errors after which only a new login helps. */
const FINAL_ERRORS = [
  "invalid_grant",
  "invalid_client",
  "unauthorized_client",
  "invalid_scope",
  "access_denied",
];

export function expiryOf({ expires_in: seconds }: OAuthTokens): number | undefined {
  return seconds ? Date.now() + seconds * 1000 : undefined;
}

/** The client that the entry names, for an issuer that does not register clients itself. */
export function configuredClient({ transport: { oauth } }: Remote): OAuthClientInformationMixed | undefined {
  return oauth?.clientId ? { client_id: oauth.clientId, client_secret: oauth.clientSecret } : undefined;
}

/** New tokens, or undefined if the issuer has ended the login. */
export async function refreshed(stored: Tokens, remote: Remote): Promise<Tokens | undefined> {
  const { authorizationServerUrl, authorizationServerMetadata: metadata } = stored.discovery;
  const clientInformation = stored.client ?? configuredClient(remote);
  const refreshToken = stored.tokens.refresh_token;
  if (!clientInformation || !refreshToken) return undefined;
  const request = { metadata, clientInformation, refreshToken, fetchFn: issuerFetch };
  const resource =
    (remote.transport.oauth?.resource ?? stored.discovery.resourceMetadata?.resource) || undefined;
  // Some providers refuse `resource` on a refresh, and some need `scope`. They name neither in a way to rely on.
  const forms = [...new Set([undefined, stored.scope])].flatMap((scope) =>
    [...new Set([resource, undefined])].map((resource) => ({ resource, scope })),
  );
  try {
    const tokens = await firstAccepted(forms, (form) =>
      refreshAuthorization(authorizationServerUrl, { ...request, ...form }),
    );
    return { ...stored, tokens, expiresAt: expiryOf(tokens) };
  } catch (error) {
    if (error instanceof OAuthError && FINAL_ERRORS.includes(error.code)) return undefined;
    const reason = masker([refreshToken])(messageOf(error));
    const other = remote.account ? "connect it again in the console" : `run \`${loginCommand(remote)}\``;
    const message = `${stored.issuer} did not refresh it (${reason}). Try again, or ${other}`;
    // A cause that quotes the refresh token is left out.
    throw new Error(message, reason === messageOf(error) ? { cause: error } : {});
  }
}

/** Sends each form until one is accepted. If all are refused, a refusal of the token counts over one of a form. */
async function firstAccepted<Form>(
  forms: Form[],
  send: (form: Form) => Promise<OAuthTokens>,
): Promise<OAuthTokens> {
  const refusals: OAuthError[] = [];
  for (const form of forms) {
    try {
      return await send(form);
    } catch (error) {
      if (!(error instanceof OAuthError && /^invalid_(?!client)/.test(error.code))) throw error;
      refusals.push(error);
    }
  }
  throw refusals.find(({ code }) => code === "invalid_grant") ?? refusals.at(-1)!;
}
