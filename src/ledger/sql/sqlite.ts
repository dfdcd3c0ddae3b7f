import { closeSync, existsSync, mkdirSync, openSync, readdirSync, renameSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { DatabaseSync, type DatabaseSyncInstance } from "@photostructure/sqlite";
import type { RawBuilder, SqliteDatabase, SqliteStatement } from "kysely";
import { messageOf } from "../../platform/errors.ts";
import { backOff, withLock } from "../../platform/lock.ts";
import { entryOf } from "../../platform/maps.ts";
import { mayBeOnNetworkDrive } from "../../platform/network-drive.ts";
import type { Access, Database, Query, Tables } from "./database.ts";
import { Kysely, sql, SqliteDialect } from "./kysely.ts";
import { migrate } from "./migrations.ts";
import type { Retention } from "./sweep.ts";

/** SQLite waits for a lock by blocking the whole gateway. So it waits only briefly, and `use` tries again. */
const BLOCKING_WAIT_MS = 20;
const LOCK_WAIT_MS = 10_000;
const POLL_MS = 100;
const KEPT_STATEMENTS = 200;
const IN_MEMORY = ":memory:";
// These are SQLite's own words. The driver gives no error code where a statement that returns rows fails.
const LOCKED = /^database (table |schema )?is locked/;
const DAMAGED = /^(database disk image is malformed|malformed database schema|file is not a database)/;

interface Opened {
  native: DatabaseSyncInstance;
  query: Query;
  hasWal: boolean;
  inode: bigint | undefined;
}

/** A file that all of one user's gateways share, or without a file, a database in this gateway's memory. */
export class Sqlite implements Database {
  readonly name: string;
  readonly advice = 'Make room on its disk and check that you can write there, or set "store" to "memory".';
  readonly notices: string[] = [];
  readonly #retention: () => Retention;
  #opened: Opened | undefined;
  #last: Promise<unknown> = Promise.resolve();

  constructor(file: string | undefined, retention: () => Retention) {
    this.name = file ?? IN_MEMORY;
    this.#retention = retention;
  }

  now(): RawBuilder<number> {
    return sql`${Date.now()}`;
  }

  use<T>(access: Access, work: (query: Query) => Promise<T>): Promise<T> {
    const result = this.#last.then(() => this.#attempt(access, work, performance.now() + LOCK_WAIT_MS));
    this.#last = result.catch(() => {});
    return result;
  }

  async announce(): Promise<void> {}

  /** SQLite has no notifications, but it counts the commits of other connections. */
  listen(onChange: () => void): () => void {
    let seen: unknown;
    const timer = setInterval(() => {
      const check = async (query: Query): Promise<void> => {
        const version = JSON.stringify((await sql`pragma data_version`.execute(query)).rows);
        if (version !== seen) onChange();
        seen = version;
      };
      this.use("read", check).catch(() => {});
    }, POLL_MS).unref();
    return () => clearInterval(timer);
  }

  problems(): string[] {
    if (this.name === IN_MEMORY) return [];
    const aside = readdirSync(dirname(this.name)).filter((name) => /\.damaged-\d+$/.test(name));
    return aside.map((name) => damageText(join(dirname(this.name), name)));
  }

  async close(): Promise<void> {
    await this.#last;
    // The log holds results that have been dropped since. If another gateway is busy, it empties the log later.
    if (this.#opened) await sql`pragma wal_checkpoint(truncate)`.execute(this.#opened.query).catch(() => {});
    this.#close();
  }

  async #attempt<T>(access: Access, work: (query: Query) => Promise<T>, untilMs: number): Promise<T> {
    for (let hasSetAside = false; ; await backOff(undefined)) {
      const inode = this.#inode();
      try {
        // Another gateway may have set the file aside, or the user may have removed it.
        if (this.#opened?.inode !== inode) this.#close();
        const { native, query, hasWal } = this.#opened ?? (await this.#open());
        if (access === "read") return await work(query);
        // Only with WAL is the file safe from a power cut that comes before a sync.
        native.exec(`pragma synchronous = ${access === "durably" || !hasWal ? "full" : "normal"}`);
        return await inTransaction(native, () => work(query));
      } catch (error) {
        const reason = messageOf(error);
        if (DAMAGED.test(reason) && !hasSetAside) {
          await this.#setAside(inode);
          hasSetAside = true;
        } else if (!LOCKED.test(reason) || performance.now() > untilMs) throw error;
      }
    }
  }

  async #open(): Promise<Opened> {
    // SQLite gives its other files the mode of this one. Closing a file drops the process's locks on it.
    if (this.name !== IN_MEMORY && !existsSync(this.name)) {
      mkdirSync(dirname(this.name), { recursive: true, mode: 0o700 });
      closeSync(openSync(this.name, "a", 0o600));
    }
    const native = new DatabaseSync(this.name, { timeout: BLOCKING_WAIT_MS });
    try {
      const hasWal = chooseJournal(native, this.name);
      native.exec("pragma journal_size_limit = 8000000; pragma secure_delete = on");
      const query = new Kysely<Tables>({ dialect: new SqliteDialect({ database: forKysely(native) }) });
      await inTransaction(native, () => migrate(query, "blob", this.#retention()));
      return (this.#opened = { native, query, hasWal, inode: this.#inode() });
    } catch (error) {
      native.close();
      throw error;
    }
  }

  async #setAside(inode: bigint | undefined): Promise<void> {
    this.#close();
    await withLock(join(dirname(this.name), "lock"), undefined, async () => {
      if (this.#inode() !== inode) return;
      const aside = `${this.name}.damaged-${Date.now()}`;
      for (const end of ["-wal", "-shm", "-journal", ""])
        if (existsSync(this.name + end)) renameSync(this.name + end, aside + end);
      this.notices.push(damageText(aside));
    });
  }

  #inode(): bigint | undefined {
    if (this.name === IN_MEMORY) return undefined;
    return statSync(this.name, { throwIfNoEntry: false, bigint: true })?.ino;
  }

  #close(): void {
    this.#opened?.native.close();
    this.#opened = undefined;
  }
}

/** WAL keeps its index in shared memory, which two machines do not share. Gives whether the file uses WAL. */
function chooseJournal(native: DatabaseSyncInstance, file: string): boolean {
  const pragma = (text: string): unknown => Object.values(native.prepare(`pragma ${text}`).get() ?? {})[0];
  if (file !== IN_MEMORY && mayBeOnNetworkDrive(file)) {
    // With an exclusive lock, a file that has a WAL from before is read without that memory.
    native.exec(
      "pragma locking_mode = exclusive; pragma journal_mode = truncate; pragma locking_mode = normal",
    );
    return false;
  }
  // The machine that serves the drive sees a local disk, and must not bring WAL back.
  if (pragma("page_count") === 0) pragma("journal_mode = wal");
  if (pragma("journal_mode") === "wal") return true;
  pragma("journal_mode = truncate");
  return false;
}

/** "immediate" takes the lock at once. A transaction that took it later could fail halfway. */
async function inTransaction<T>(native: DatabaseSyncInstance, work: () => Promise<T>): Promise<T> {
  native.exec("begin immediate");
  try {
    const result = await work();
    native.exec("commit");
    return result;
  } finally {
    if (native.isTransaction) native.exec("rollback");
  }
}

function forKysely(native: DatabaseSyncInstance): SqliteDatabase {
  const statements = new Map<string, SqliteStatement>();
  const prepare = (text: string): SqliteStatement => {
    const statement = native.prepare(text);
    return {
      reader: /^(select|pragma)| returning /.test(text),
      all: (values) => statement.all(...(values as never[])),
      run: (values) => statement.run(...(values as never[])),
      iterate: (values) => statement.iterate(...(values as never[])),
    };
  };
  return {
    close: () => native.close(),
    prepare(text) {
      if (statements.size > KEPT_STATEMENTS) statements.clear();
      return entryOf(statements, text, prepare);
    },
  };
}

function damageText(file: string): string {
  return (
    `The run store was damaged, so its runs cannot be resumed. It was set aside as ${basename(file)} in ` +
    `${dirname(file)}, and a new one was begun. Delete that file when you no longer need it.`
  );
}
