import {
  auth,
  ClientCredentialsProvider,
  type OAuthDiscoveryState,
  PrivateKeyJwtProvider,
} from "@modelcontextprotocol/client";
import { messageOf } from "../../platform/errors.ts";
import type { Challenge } from "../../core/login.ts";
import { endpointOf, type Remote } from "../../core/remote.ts";
import { noToken } from "../network-fault.ts";
import { discover, issuerFetch, issuerOf, resourceHook } from "./issuer.ts";
import { expiryOf } from "./refresh.ts";

/** Gives a token other than the `refused` one. The server's last `challenge` says where its authorization server is. */
export type MachineToken = (refused?: string, challenge?: Challenge) => Promise<string | undefined>;

/** The token of an entry with the client-credentials grant. It needs no user, so it is fetched on demand and not stored. */
export function machineToken(remote: Remote): MachineToken {
  /** The discovery is kept once it has given a token, so that the client's secret then goes to no other issuer. */
  let held: { token?: string; expiresAt?: number; discovery?: OAuthDiscoveryState } = {};
  let fetching: Promise<void> | undefined;

  async function fetchToken(challenge: Challenge | undefined): Promise<void> {
    const { oauth = {} } = remote.transport;
    const { clientId = "", clientSecret = "", privateKey, signingAlgorithm = "RS256", scopes } = oauth;
    try {
      const discovery = held.discovery ?? (await discover(remote, challenge?.resourceMetadataUrl));
      const client = { clientId, expectedIssuer: issuerOf(discovery), logger: {} };
      const provider = privateKey
        ? new PrivateKeyJwtProvider({ ...client, privateKey, algorithm: signingAlgorithm })
        : new ClientCredentialsProvider({ ...client, clientSecret });
      Object.assign(provider, { discoveryState: () => discovery, validateResourceURL: resourceHook(remote) });
      const scope = scopes?.join(" ") ?? challenge?.scope;
      await auth(provider, { serverUrl: endpointOf(remote), scope, fetchFn: issuerFetch });
      const tokens = provider.tokens();
      held = { token: tokens?.access_token, expiresAt: tokens && expiryOf(tokens), discovery };
    } catch (error) {
      throw noToken(
        `got no token for its client (${messageOf(error)}). Check the "oauth" of its entry`,
        error,
      );
    }
  }

  return async (refused, challenge) => {
    const { tokenUrl, issuer } = remote.transport.oauth ?? {};
    const { token, expiresAt = Infinity } = held;
    if (token && token !== refused && expiresAt > Date.now()) return token;
    if (!challenge && !tokenUrl && !issuer) return undefined;
    await (fetching ??= fetchToken(challenge).finally(() => (fetching = undefined)));
    return held.token;
  };
}
