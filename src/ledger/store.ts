import { existsSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Log } from "../core/log.ts";
import type { Settings } from "../core/settings.ts";
import { RENEW_MS, type Vault } from "../core/store.ts";
import { messageOf } from "../platform/errors.ts";
import { userFolders } from "../platform/paths.ts";
import type { Parts } from "./sql/parts.ts";

export const sqliteFile = (): string => join(userFolders().state, "store", "runs.sqlite");

/** The store that the settings name at this moment. Later edits change only its retention. */
export function openStore(settings: () => Settings, log: Log): RunStore {
  const { store, audit } = settings();
  return new RunStore(store ?? (audit ? undefined : "memory"), settings, log);
}

type RemovalsPart = Pick<Parts["removals"], keyof Parts["removals"]>;

export type Found<Item> = { store: RunStore; item: Item };
export type Look<Item> = (store: RunStore) => Promise<Item[] | Item | undefined>;

/** What `look` finds in each of these stores. */
export async function findIn<Item>(stores: readonly RunStore[], look: Look<Item>): Promise<Found<Item>[]> {
  const lookIn = async (store: RunStore): Promise<Found<Item>[]> =>
    ([(await look(store)) ?? []].flat() as Item[]).map((item) => ({ store, item }));
  return (await Promise.all(stores.map(lookIn))).flat();
}

/** Runs, calls, questions and variables, in the same tables wherever they are. Nothing is loaded before its first use. */
export class RunStore {
  /** Only gateways on other machines need a "remote" store, and a "memory" one ends with its gateway. */
  readonly kind: "memory" | "file" | "remote";
  readonly runs = this.#lazy("runs");
  readonly jobs = this.#lazy("jobs");
  readonly questions = this.#lazy("questions");
  readonly variables = this.#lazy("variables");
  readonly callers = this.#lazy("callers");
  readonly vault: Vault = this.#lazy("vault");
  /** Beside runs in memory they are in the SQLite file, where `codemode callers remove` can put them. */
  readonly removals: RemovalsPart;
  /** For exceptions and pins. They must outlast the gateway, so beside runs in memory they are in the SQLite file. */
  readonly lastingVault: Vault;
  readonly #file: RunStore | undefined;
  readonly #open: () => Promise<Parts>;
  readonly #log: Log;
  #opening: Promise<Parts> | undefined;
  #opened: Parts | undefined;
  #marked: Promise<void> = Promise.resolve();

  /** `address` is as in the "store" setting. Without one, it is the SQLite file in the state folder. */
  constructor(address: string | undefined, settings: () => Settings, log: Log = () => {}) {
    const kind = address === undefined ? "file" : address === "memory" ? "memory" : "remote";
    const where = address ?? sqliteFile();
    this.kind = kind;
    this.#log = log;
    this.#file = kind === "memory" ? new RunStore(undefined, settings, log) : undefined;
    this.lastingVault = kind === "remote" ? this.vault : emptyUntilMade((this.#file ?? this).vault);
    this.removals = this.#file ? noneUntilMade(this.#file.removals) : this.#lazy("removals");
    this.#open = async () => (await import("./sql/parts.ts")).openParts(kind, where, settings, log);
  }

  /** Calls `onChange` when another gateway may have changed the job, and every few seconds anyway. */
  watch(job: string, onChange: () => void): () => void {
    const watching = this.#parts().then(
      ({ connection }) => connection.watch(job, onChange),
      () => undefined,
    );
    return () => void watching.then((unwatch) => unwatch?.());
  }

  /**
   * Call it when a reply is about to tell of a job's writes. The mark follows the reply, so that a kill between the two
   * costs a needless question and never a second write.
   */
  markToldSoon(job: string): void {
    const marking = nextTurn().then(() => this.jobs.markTold(job));
    this.#marked = Promise.allSettled([this.#marked, marking]).then(() => {});
  }

  /** As `jobs.untold`. A quick host sends its next request before the last reply's mark is stored, so this waits. */
  async untold(caller: string | undefined, ...requests: string[]): Promise<string[]> {
    await this.#marked;
    return this.jobs.untold(caller, ...requests);
  }

  /** What the user has not yet been told about the store, such as a damaged file that was set aside. */
  takeNotices(): string[] {
    const notices = this.#opened?.connection.database.notices.splice(0) ?? [];
    for (const notice of notices) this.#log("warning", notice);
    return notices;
  }

  /** What keeps the store from working, each with its next step. */
  async problems(): Promise<string[]> {
    const { connection } = await this.#parts();
    return connection
      .use("write", async () => connection.database.problems?.() ?? [])
      .catch((error: unknown) => [messageOf(error)]);
  }

  async close(): Promise<void> {
    await this.#marked;
    const parts = await this.#opening?.catch(() => undefined);
    await Promise.all([parts?.connection.close(), this.#file?.close()]);
  }

  #parts(): Promise<Parts> {
    return (this.#opening ??= this.#open().then((parts) => (this.#opened = parts)));
  }

  /** Stands in for a part, all of whose methods give promises. */
  #lazy<Name extends Exclude<keyof Parts, "connection">>(name: Name): Parts[Name] {
    return new Proxy({} as Parts[Name], {
      get:
        (_part, method) =>
        async (...args: unknown[]) => {
          const part = (this.#opened ?? (await this.#parts()))[name];
          return Reflect.apply(Reflect.get(part as object, method), part, args);
        },
    });
  }
}

/** A file that is not there holds nothing. Reading must not make it, which would fail on a read-only disk. */
function emptyUntilMade(vault: Vault): Vault {
  return {
    read: async (key) => (existsSync(sqliteFile()) ? vault.read(key) : undefined),
    keys: async (prefix) => (existsSync(sqliteFile()) ? vault.keys(prefix) : []),
    entries: async (prefix) => (existsSync(sqliteFile()) ? vault.entries(prefix) : []),
    write: (...args) => vault.write(...args),
    take: (key) => vault.take(key),
    exclusively: (key, work) => vault.exclusively(key, work),
  };
}

/** Likewise for removals. A gateway whose store is in memory does not make the file just to follow them. */
function noneUntilMade(removals: RemovalsPart): RemovalsPart {
  const isMade = (): boolean => existsSync(sqliteFile());
  return {
    read: async () => (isMade() ? removals.read() : { text: "", now: Date.now() }),
    confirm: async (...args) => (isMade() ? removals.confirm(...args) : undefined),
    leave: async (follower) => (isMade() ? removals.leave(follower) : undefined),
    confirmed: () => removals.confirmed(),
    change: (edit) => removals.change(edit),
    async watch(onChange) {
      if (isMade()) return removals.watch(onChange);
      const timer = setInterval(onChange, RENEW_MS).unref();
      return () => clearInterval(timer);
    },
  };
}
