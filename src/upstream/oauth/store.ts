import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import type {
  OAuthClientInformationMixed,
  OAuthDiscoveryState,
  OAuthTokens,
} from "@modelcontextprotocol/client";
import { writeFileAtomic } from "../../core/atomic-file.ts";
import { CodemodeError } from "../../core/errors.ts";
import { isObject } from "../../core/json.ts";
import { withLock } from "../../core/lock.ts";
import { userFolders } from "../../core/paths.ts";
import type { Remote } from "../http/remote.ts";

const VERSION = 1;

/** What one authorization server has granted. Its refresh token and client go to that issuer alone. */
export interface Grant {
  issuer: string;
  discovery: OAuthDiscoveryState;
  /** The client that we registered. One that the entry names is not stored. */
  client?: OAuthClientInformationMixed;
  tokens: OAuthTokens;
  /** In milliseconds since 1970. */
  expiresAt?: number;
  scope?: string;
}

export interface Login {
  grant?: Grant;
  /** What the server last asked for, which the next login requests. */
  challenge?: { scope?: string; resourceMetadataUrl?: string };
}

/** One server's login, in a private file that every codemode process of the user shares. */
export class LoginStore {
  readonly #path: string;

  constructor({ name, transport }: Remote) {
    // The name counts, so that two entries for one URL can be two accounts.
    const key = createHash("sha256")
      .update(JSON.stringify([name, transport.url]))
      .digest("hex");
    this.#path = join(userFolders().state, "logins", `${key}.json`);
  }

  /** A damaged file is as good as none: a new login replaces it. */
  read(): Login {
    const stored = this.#parse();
    if (!isObject(stored)) return {};
    if (stored.version !== VERSION) {
      const advice = "Upgrade codemode, or remove it with `codemode logout`.";
      throw new CodemodeError("config", `The login in ${this.#path} has an unknown format. ${advice}`);
    }
    const { grant, challenge }: Login = stored;
    return { grant: grant?.tokens?.access_token ? grant : undefined, challenge };
  }

  /** Changes the login while no other process does. `change` gives undefined to leave it as it is. */
  update(change: (login: Login) => Promise<Login | undefined> | Login | undefined): Promise<void> {
    return this.#locked(async () => {
      const login = await change(this.read());
      if (login) writeFileAtomic(this.#path, JSON.stringify({ version: VERSION, ...login }));
    });
  }

  noteChallenge({
    scope,
    resourceMetadataUrl,
  }: {
    scope?: string;
    resourceMetadataUrl?: URL;
  }): Promise<void> {
    return this.update((login) => ({
      ...login,
      challenge: { scope, resourceMetadataUrl: resourceMetadataUrl?.href },
    }));
  }

  /** Whether there was a login to remove. A refresh under way ends first, or it would bring the login back. */
  async remove(): Promise<boolean> {
    const stored = this.#parse();
    await this.#locked(async () => rmSync(this.#path, { force: true }));
    return isObject(stored) && (stored.grant !== undefined || stored.version !== VERSION);
  }

  async #locked(work: () => Promise<void>): Promise<void> {
    mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
    // Waiting for the lock does not itself keep a command running.
    const keepAlive = setInterval(() => {}, 60_000);
    await withLock(`${this.#path}.lock`, new AbortController().signal, work).finally(() =>
      clearInterval(keepAlive),
    );
  }

  #parse(): unknown {
    try {
      return existsSync(this.#path) ? JSON.parse(readFileSync(this.#path, "utf8")) : undefined;
    } catch {
      return undefined;
    }
  }
}
