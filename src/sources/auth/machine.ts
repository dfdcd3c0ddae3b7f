import {
  auth,
  ClientCredentialsProvider,
  type OAuthDiscoveryState,
  PrivateKeyJwtProvider,
} from "@modelcontextprotocol/client";
import { messageOf } from "../../platform/errors.ts";
import { endpointOf, type Remote } from "../../core/remote.ts";
import { DeliveryError } from "../delivery-error.ts";
import { resourceHook } from "./attempt.ts";
import { discover, issuerFetch } from "./issuer.ts";
import { expiryOf } from "./refresh.ts";

/** The token of an entry with the client-credentials grant. It needs no user, so it is fetched on demand and not stored. */
export class MachineToken {
  readonly #remote: Remote;
  /** Kept once it has given a token, so that the client's secret then goes to no other issuer. */
  #discovery: OAuthDiscoveryState | undefined;
  #challenge: { scope?: string; resourceMetadataUrl?: URL } | undefined;
  #held: { token?: string; expiresAt?: number } = {};
  #fetching: Promise<void> | undefined;

  constructor(remote: Remote) {
    this.#remote = remote;
  }

  /** The server's 401 says where its authorization server is. */
  noteChallenge(challenge: { scope?: string; resourceMetadataUrl?: URL }): void {
    this.#challenge = challenge;
  }

  async get(refused: string | undefined): Promise<string | undefined> {
    const { tokenUrl, issuer } = this.#remote.transport.oauth ?? {};
    const { token, expiresAt = Infinity } = this.#held;
    if (token && token !== refused && expiresAt > Date.now()) return token;
    if (!this.#challenge && !tokenUrl && !issuer) return undefined;
    await (this.#fetching ??= this.#fetch().finally(() => (this.#fetching = undefined)));
    return this.#held.token;
  }

  async #fetch(): Promise<void> {
    const remote = this.#remote;
    const {
      clientId = "",
      clientSecret = "",
      privateKey,
      signingAlgorithm = "RS256",
      scopes,
    } = remote.transport.oauth ?? {};
    try {
      const discovery =
        this.#discovery ?? (await discover(remote, this.#challenge?.resourceMetadataUrl?.href));
      const expectedIssuer =
        discovery.authorizationServerMetadata?.issuer ?? discovery.authorizationServerUrl;
      const client = { clientId, expectedIssuer, logger: {} };
      const provider = privateKey
        ? new PrivateKeyJwtProvider({ ...client, privateKey, algorithm: signingAlgorithm })
        : new ClientCredentialsProvider({ ...client, clientSecret });
      Object.assign(provider, { discoveryState: () => discovery, validateResourceURL: resourceHook(remote) });
      const scope = scopes?.join(" ") ?? this.#challenge?.scope;
      await auth(provider, { serverUrl: endpointOf(remote), scope, fetchFn: issuerFetch });
      const tokens = provider.tokens();
      this.#discovery = discovery;
      this.#held = { token: tokens?.access_token, expiresAt: tokens && expiryOf(tokens) };
    } catch (error) {
      const message = `got no token for its client (${messageOf(error)}). Check the "oauth" of its entry`;
      throw new DeliveryError(message, { mayHaveRun: false }, { cause: error });
    }
  }
}
