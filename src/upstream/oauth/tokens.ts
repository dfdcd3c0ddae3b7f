import {
  type OAuthClientInformationMixed,
  OAuthError,
  type OAuthTokens,
  refreshAuthorization,
} from "@modelcontextprotocol/client";
import { messageOf } from "../../core/errors.ts";
import { shellWord } from "../../core/shell.ts";
import { masker } from "../../core/text.ts";
import { ChannelError } from "../channel.ts";
import { type Fetch, proxiedFetch } from "../http/fetch.ts";
import type { Remote } from "../http/remote.ts";
import type { Grant, LoginStore } from "./store.ts";

/** Well under the time after which another process takes over the lock. */
const ISSUER_TIMEOUT_MS = 30_000;
/** OAuth errors after which only a new login helps. */
const FINAL_ERRORS = [
  "invalid_grant",
  "invalid_client",
  "unauthorized_client",
  "invalid_scope",
  "access_denied",
];

/** For authorization servers, which must never see an entry's headers. */
export const issuerFetch: Fetch = (url, init) =>
  proxiedFetch(url, { ...init, signal: AbortSignal.timeout(ISSUER_TIMEOUT_MS) });

/** The token of the server's login, refreshed first if it has expired or is the one that was `refused`. */
export async function accessToken(
  remote: Remote,
  store: LoginStore,
  refused?: string,
): Promise<string | undefined> {
  const needsRefresh = (grant: Grant | undefined): boolean =>
    grant?.tokens.refresh_token !== undefined &&
    (grant.tokens.access_token === refused || (grant.expiresAt ?? Infinity) <= Date.now());
  try {
    const { grant } = store.read();
    if (!needsRefresh(grant)) return grant?.tokens.access_token;
    // A refresh token may work only once. Whoever had the lock before us may have done the work.
    await store.update(async (login) =>
      login.grant && needsRefresh(login.grant)
        ? { ...login, grant: await refreshed(login.grant, remote) }
        : undefined,
    );
    return store.read().grant?.tokens.access_token;
  } catch (error) {
    throw new ChannelError(`could not use its login: ${messageOf(error)}`, { mayHaveRun: false });
  }
}

export function expiryOf({ expires_in: seconds }: OAuthTokens): number | undefined {
  return seconds ? Date.now() + seconds * 1000 : undefined;
}

/** The client that the entry names, for an issuer that does not register clients itself. */
export function configuredClient({ transport: { oauth } }: Remote): OAuthClientInformationMixed | undefined {
  return oauth?.clientId ? { client_id: oauth.clientId, client_secret: oauth.clientSecret } : undefined;
}

export function loginCommand({ name, file }: Remote): string {
  return ["codemode", "login", name, ...(file ? ["--config", file] : [])]
    .map((word) => shellWord(word))
    .join(" ");
}

/** The grant with new tokens, or undefined where the issuer has ended it. */
async function refreshed(grant: Grant, remote: Remote): Promise<Grant | undefined> {
  const { authorizationServerUrl, authorizationServerMetadata, resourceMetadata } = grant.discovery;
  const clientInformation = grant.client ?? configuredClient(remote);
  const refreshToken = grant.tokens.refresh_token;
  if (!clientInformation || !refreshToken) return undefined;
  try {
    const tokens = await refreshAuthorization(authorizationServerUrl, {
      metadata: authorizationServerMetadata,
      resource: resourceMetadata?.resource,
      clientInformation,
      refreshToken,
      fetchFn: issuerFetch,
    });
    return { ...grant, tokens, expiresAt: expiryOf(tokens) };
  } catch (error) {
    if (error instanceof OAuthError && FINAL_ERRORS.includes(error.code)) return undefined;
    const reason = masker([refreshToken])(messageOf(error));
    throw new Error(
      `${grant.issuer} did not refresh it (${reason}). Try again, or run \`${loginCommand(remote)}\``,
    );
  }
}
