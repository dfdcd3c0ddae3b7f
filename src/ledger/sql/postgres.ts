import type { RawBuilder } from "kysely";
import pg from "pg";
import { CodemodeError } from "../../core/errors.ts";
import type { Access, Database, Query, Tables } from "./database.ts";
import { Kysely, PostgresDialect, sql } from "./kysely.ts";
import { migrate } from "./migrations.ts";
import { PostgresPool } from "./postgres-pool.ts";
import type { Retention } from "./sweep.ts";

const CHANNEL = "codemode";
const CONNECT_MS = 3000;
/** Well under the lease, so that a paused gateway's locks are gone by the time that its run can be taken. */
const STALL_MS = 5000;
/** A database that has just failed to answer is not waited for again at once. */
const PAUSE_MS = 1000;
const DEADLOCK = "40P01";

/** A database that the replicas of a team gateway share. */
export class Postgres implements Database {
  readonly name: string;
  readonly advice = 'Check that it is running, and the "store" setting.';
  readonly notices: string[] = [];
  readonly #retention: () => Retention;
  readonly #pool: PostgresPool;
  readonly #query: Query;
  #listener: ((job?: string) => void) | undefined;
  #migrating: Promise<void> | undefined;
  #listening: pg.Client | undefined;
  #failure: { error: unknown; atMs: number } | undefined;

  constructor(url: string, retention: () => Retention) {
    this.#retention = retention;
    this.name = URL.canParse(url) ? `PostgreSQL at ${new URL(url).host}` : "PostgreSQL";
    this.#pool = new PostgresPool(url, {
      connectionTimeoutMillis: CONNECT_MS,
      query_timeout: 2 * STALL_MS,
      keepAlive: true,
    });
    this.#query = new Kysely<Tables>({ dialect: new PostgresDialect({ pool: this.#pool }) });
  }

  now(): RawBuilder<number> {
    return sql`(extract(epoch from clock_timestamp()) * 1000)::double precision`;
  }

  async use<T>(access: Access, work: (query: Query) => Promise<T>): Promise<T> {
    if (this.#failure && performance.now() - this.#failure.atMs < PAUSE_MS) throw this.#failure.error;
    for (let isRepeat = false; ; isRepeat = true) {
      const startMs = performance.now();
      try {
        await (this.#migrating ??= this.#migrate());
        this.#listen();
        return await (access === "read" ? work(this.#query) : this.#transact(work));
      } catch (error) {
        const isAnswer =
          error instanceof CodemodeError ||
          (error instanceof pg.DatabaseError && error.severity === "ERROR" && error.code !== DEADLOCK);
        const isSlow = performance.now() - startMs >= CONNECT_MS;
        if (!isAnswer && isSlow) this.#failure = { error, atMs: performance.now() };
        // After a restart of the database, the first query may find a connection from before it.
        if (isAnswer || isRepeat || isSlow) throw error;
      }
    }
  }

  announce(query: Query, job: string): Promise<unknown> {
    return sql`select pg_notify(${CHANNEL}, ${job})`.execute(query);
  }

  listen(onChange: (job?: string) => void): () => void {
    this.#listener = onChange;
    return () => (this.#listener = undefined);
  }

  async close(): Promise<void> {
    this.#listener = undefined;
    await Promise.allSettled([this.#pool.end(), this.#listening?.end()]);
  }

  #transact<T>(work: (query: Query) => Promise<T>): Promise<T> {
    return this.#query.transaction().execute(async (query) => {
      await sql.raw(`set local idle_in_transaction_session_timeout = ${STALL_MS}`).execute(query);
      return work(query);
    });
  }

  #migrate(): Promise<void> {
    const migrating = this.#transact(async (query) => {
      await sql`select pg_advisory_xact_lock(hashtext(${CHANNEL}))`.execute(query);
      await migrate(query, "bytea", this.#retention());
    });
    migrating.catch(() => (this.#migrating = undefined));
    return migrating;
  }

  /** A notification that is missed costs only time, since watchers also look every few seconds. */
  #listen(): void {
    if (this.#listening || !this.#listener) return;
    const client = (this.#listening = this.#pool.separateClient());
    const drop = (): void => {
      if (this.#listening === client) this.#listening = undefined;
      client.end().catch(() => {});
    };
    client.on("error", drop).on("notification", ({ payload }) => this.#listener?.(payload));
    client
      .connect()
      .then(() => client.query(`listen ${CHANNEL}`))
      .then(() => this.#listener?.(), drop);
  }
}
