import type {
  OAuthClientInformationMixed,
  OAuthDiscoveryState,
  OAuthTokens,
} from "@modelcontextprotocol/client";

/** The tokens from one authorization server. The refresh token and the client are sent only to that issuer. */
export interface Tokens {
  issuer: string;
  discovery: OAuthDiscoveryState;
  /** The client that we registered. One that the entry names is not stored. */
  client?: OAuthClientInformationMixed;
  tokens: OAuthTokens;
  /** In milliseconds since 1970. */
  expiresAt?: number;
  scope?: string;
}

/** What a server asks for when it refuses a request. */
export interface Challenge {
  scope?: string;
  resourceMetadataUrl?: string;
}

export interface Login {
  grant?: Tokens;
  /** What the server last asked for, which the next login requests. */
  challenge?: Challenge;
}

/** Where one login is kept. */
export interface LoginKeeper {
  read(): Login | Promise<Login>;
  /** Changes the login while no other process does. `change` gives undefined to leave it as it is. */
  update(change: (login: Login) => Promise<Login | undefined> | Login | undefined): Promise<void>;
}

/** The account of the caller for whom an entry with `"credentials": "caller"` has been opened. */
export interface OwnAccount {
  /** Differs between callers, and changes when the caller connects again. */
  id: string;
  logins: LoginKeeper;
  /** What to do when the server refuses it, as a sentence without its full stop. */
  advice: string;
}
