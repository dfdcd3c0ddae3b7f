// How a caller connects an account. A login that has begun is stored under that caller's own key, so its second half
// is found only for the caller who began it.
import { randomUUID } from "node:crypto";
import { callerNamesOf, type Entry, personalEntries } from "../../core/caller-values.ts";
import type { Config } from "../../core/config.ts";
import { CodemodeError, usageError } from "../../core/errors.ts";
import type { Log } from "../../core/log.ts";
import type { Login, LoginKeeper } from "../../core/login.ts";
import type { Remote } from "../../core/remote.ts";
import type { Vault } from "../../core/store.ts";
import { AccountStore, LOGIN_PREFIX, required, seal, unseal } from "../../state/accounts.ts";
import { sha256 } from "../../platform/digest.ts";
import {
  type Attempt,
  beginLogin,
  completeLogin,
  LOGIN_MINUTES,
  loginFailure,
  setupAdvice,
} from "../auth/flow.ts";
import { knock } from "../open-entry.ts";
import { isConnected } from "./source.ts";
import { checkedValues, faultIn, hasAllValues } from "./values.ts";

export interface ListedAccount {
  server: string;
  /** The values to enter. With none, the caller logs in by OAuth. */
  fields: string[];
  isConnected: boolean;
  connectedAt?: number;
  /** What is wrong with a stored value, beginning with its name. */
  fault?: string;
}

/** One caller's accounts. */
export class Accounts {
  readonly #config: Config;
  readonly #vault: Vault;
  readonly #caller: string | undefined;
  readonly #entries: Entry[];
  readonly #log: Log;

  constructor(config: Config, vault: Vault, caller: string | undefined, log: Log) {
    this.#log = log;
    this.#config = config;
    this.#vault = vault;
    this.#caller = caller;
    this.#entries = personalEntries(config);
  }

  list(): Promise<ListedAccount[]> {
    return Promise.all(
      this.#entries.map(async (entry) => {
        const account = await this.#storeOf(entry).read();
        const { connectedAt, values } = account;
        const fault = values && hasAllValues(entry, values) ? faultIn(entry, values) : undefined;
        const fields = callerNamesOf(entry);
        return { server: entry.name, fields, isConnected: isConnected(entry, account), connectedAt, fault };
      }),
    );
  }

  async saveValues(server: string, given: Record<string, unknown>): Promise<void> {
    const entry = this.#entry(server);
    if (callerNamesOf(entry).length === 0) throw usageError(`"${server}" takes a login, not a key.`);
    const values = checkedValues(entry, given);
    await this.#storeOf(entry).update(() => ({ ...fresh(), values }));
  }

  /** Gives the login page, which sends the browser back to `redirectUrl`. */
  async beginLogin(server: string, redirectUrl: string): Promise<URL> {
    const entry = this.#entry(server);
    if (callerNamesOf(entry).length > 0) throw usageError(`"${server}" takes a key, not a login.`);
    const stored = await this.#storeOf(entry).read();
    // It connects with no login first, to hear where to log in.
    let heard: Login = {};
    const logins: LoginKeeper = {
      read: () => ({}),
      update: async (change) => void (heard = (await change(heard)) ?? heard),
    };
    const remote = await knock({ ...entry, account: { id: "", logins, advice: "" } }, this.#config);
    const attempt = { redirectUrl, state: randomUUID() };
    const login = { grant: stored.grant, challenge: stored.challenge ?? heard.challenge };
    const page = await beginLogin(remote, login, attempt).catch((error: unknown) => {
      throw this.#failure(remote, error, attempt);
    });
    const key = this.#pendingKey(attempt.state);
    const pending = { account: this.#storeOf(entry).key, progress: attempt };
    const label = { caller: this.#caller, at: Date.now() };
    await this.#vault.write(key, seal(pending, key, this.#secretKeys, label), LOGIN_MINUTES * 60_000);
    return page;
  }

  /** Gives the name of the server that is now connected. */
  async completeLogin(query: URLSearchParams): Promise<string> {
    const key = this.#pendingKey(query.get("state") ?? "");
    const sealed = await this.#vault.take(key);
    const pending = unseal<{ account: string; progress: Attempt }>(sealed, key, this.#secretKeys);
    const entry = this.#entries.find((each) => this.#storeOf(each).key === pending?.account);
    if (!pending || !entry) {
      const why = `This login was begun by someone else, or more than ${LOGIN_MINUTES} minutes ago.`;
      throw usageError(`${why} Connect the account again.`);
    }
    const remote = entry as Remote;
    const attempt = pending.progress;
    const grant = await completeLogin(remote, attempt, query).catch((error: unknown) => {
      throw this.#failure(remote, error, attempt);
    });
    await this.#storeOf(entry).update(() => ({ ...fresh(), grant }));
    return entry.name;
  }

  disconnect(server: string): Promise<void> {
    return this.#storeOf(this.#entry(server)).remove();
  }

  /** A team's caller cannot change the config, so a failure that needs such a change goes to the operator's log. */
  #failure(remote: Remote, error: unknown, attempt: Attempt): CodemodeError {
    const failure = loginFailure(remote, error, attempt, this.#config.secrets);
    if (this.#caller === undefined || !setupAdvice(error, remote, attempt)) return failure;
    this.#log("error", failure.message, { caller: this.#caller });
    const next = "Please ask the gateway's operator, whose log has the cause.";
    return new CodemodeError("upstream", `This gateway cannot log you in to "${remote.name}". ${next}`);
  }

  get #secretKeys(): string[] {
    return required(this.#config.settings.http.secretKeys, this.#caller);
  }

  #pendingKey(state: string): string {
    return LOGIN_PREFIX + sha256(JSON.stringify([this.#caller, state]));
  }

  #storeOf(entry: Entry): AccountStore {
    return new AccountStore(this.#vault, () => this.#secretKeys, this.#caller, entry);
  }

  #entry(server: string): Entry {
    const entry = this.#entries.find(({ name }) => name === server);
    if (entry) return entry;
    throw usageError(`No server "${server}" takes an account of yours. Reload the page.`);
  }
}

function fresh(): { id: string; connectedAt: number } {
  return { id: randomUUID(), connectedAt: Date.now() };
}
