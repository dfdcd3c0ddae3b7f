import { causedBy, CodemodeError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import { MB } from "../../core/limits.ts";
import type { Log } from "../../core/log.ts";
import type { RawBuilder } from "kysely";
import { sql } from "./kysely.ts";
import type { Access, Database, Query, Stamp } from "./database.ts";
import { Leases } from "./leases.ts";
import { quotaOf, type Retention, sweep } from "./sweep.ts";

const SOON_MS = 100;
const MAX_WAITING = 500;
const LOOK_MS = 2000;
const SWEEP_MS = 600_000;

type Work<T> = (query: Query) => Promise<T>;
type Statement<T> = (query: Query) => { execute(): Promise<T> };

/** One gateway's use of a database: its errors, the writes that can wait, the watchers, and the sweeps. */
export class Connection {
  readonly database: Database;
  readonly leases: Leases;
  readonly #retention: () => Retention;
  readonly #log: Log;
  readonly #waiting = new Map<string, Work<unknown>>();
  readonly #watchers = new Set<{ job: string; onChange: () => void; timer: NodeJS.Timeout }>();
  #flushing: Promise<unknown> = Promise.resolve();
  #soon: NodeJS.Timeout | undefined;
  #unlisten: (() => void) | undefined;
  #sweeping: Promise<void> | undefined;
  #swept = { atMs: -Infinity, bytesSince: 0 };
  #isClosed = false;

  constructor(database: Database, retention: () => Retention, log: Log) {
    this.database = database;
    this.leases = new Leases(database);
    this.#retention = retention;
    this.#log = log;
  }

  /** Writes that were put off come first, so that `work` sees them. */
  async use<T>(access: Access, work: Work<T>): Promise<T> {
    await this.#flush();
    try {
      if (this.#isClosed) throw new Error("it has been closed");
      return await this.database.use(access, work);
    } catch (error) {
      if (error instanceof CodemodeError) throw error;
      const { name, advice } = this.database;
      const reason = messageOf(error instanceof AggregateError ? error.errors[0] : error);
      throw causedBy(error, "store", `The run store (${name}) cannot be used: ${reason}. ${advice}`);
    }
  }

  /** A write that the job's watchers hear of, in this gateway and in the others. */
  async change<T>(job: string, access: Access, work: Work<T>): Promise<T> {
    const result = await this.use(access, async (query) => {
      await this.database.announce(query, job);
      return work(query);
    });
    this.#tell(job);
    return result;
  }

  /** Puts a write off for a moment, to share one transaction with others. It replaces one of the same name. */
  later(name: string, work: Work<unknown>): void {
    this.#waiting.set(name, work);
    if (this.#waiting.size >= MAX_WAITING) void this.#flush();
    else this.#soon ??= setTimeout(() => void this.#flush(), SOON_MS);
  }

  stamp(): { [Column in keyof Stamp]: RawBuilder<Stamp[Column]> } {
    const retention = this.#retention();
    const now = this.database.now();
    const expiry = sql<number>`${now} + ${retention.runRetention * 1000}`;
    return { saved_at: now, expires_at: expiry, quota: sql.val(quotaOf(retention)) };
  }

  /** Sweeps when enough time has passed, or enough has been written. */
  noteWritten(bytes: number): void {
    const isFilling = (this.#swept.bytesSince += bytes) > (this.#retention().maxStoreSize * MB) / 10;
    const isDue =
      performance.now() - this.#swept.atMs > Math.min(SWEEP_MS, this.#retention().runRetention * 1000);
    if (this.#sweeping || this.#isClosed || !(isFilling || isDue)) return;
    this.#swept = { atMs: performance.now(), bytesSince: 0 };
    this.#sweeping = sweep(this.database, this.#retention())
      .catch((error: unknown) => this.#log("debug", `The run store was not swept: ${messageOf(error)}`))
      .finally(() => (this.#sweeping = undefined));
  }

  watch(job: string, onChange: () => void): () => void {
    const watcher = { job, onChange, timer: setInterval(onChange, LOOK_MS) };
    this.#watchers.add(watcher);
    this.#unlisten ??= this.database.listen((changed) => this.#tell(changed));
    return () => {
      clearInterval(watcher.timer);
      this.#watchers.delete(watcher);
      if (this.#watchers.size > 0) return;
      this.#unlisten?.();
      this.#unlisten = undefined;
    };
  }

  #tell(job: string | undefined): void {
    for (const watcher of this.#watchers) if ((job ?? watcher.job) === watcher.job) watcher.onChange();
  }

  async close(): Promise<void> {
    await this.#flush();
    await this.#sweeping;
    this.#isClosed = true;
    for (const { timer } of this.#watchers) clearInterval(timer);
    this.#unlisten?.();
    await this.database.close();
  }

  #flush(): Promise<unknown> {
    clearTimeout(this.#soon);
    this.#soon = undefined;
    const batch = [...this.#waiting.values()];
    this.#waiting.clear();
    if (batch.length === 0 || this.#isClosed) return this.#flushing;
    const writeAll = async (query: Query): Promise<void> => {
      for (const work of batch) await work(query);
    };
    return (this.#flushing = this.#flushing
      .then(() => this.database.use("write", writeAll))
      .catch((error: unknown) => this.#log("debug", `Some runs were not stored: ${messageOf(error)}`)));
  }
}

/** A part of the store, such as its questions. `select` and `modify` each execute one statement. */
export class Part {
  protected readonly connection: Connection;

  constructor(connection: Connection) {
    this.connection = connection;
  }

  protected select<T>(statement: Statement<T>): Promise<T> {
    return this.connection.use("read", (query) => statement(query).execute());
  }

  protected modify<T>(statement: Statement<T>, access: Access = "write"): Promise<T> {
    return this.connection.use(access, (query) => statement(query).execute());
  }
}
