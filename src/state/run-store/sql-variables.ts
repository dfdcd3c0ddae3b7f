import type { LastingStore, Urgency, Variables } from "../../core/run-store.ts";
import type { Connection } from "./connection.ts";
import type { Query } from "./database.ts";
import { sql } from "./kysely.ts";

export class SqlVariables {
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  async expect(key: string, run: string): Promise<void> {
    const now = { expected: run, saved_at: this.#connection.database.now() };
    await this.#connection.use("write", (query) =>
      query
        .insertInto("codemode_variables")
        .values({ key, ...now })
        .onConflict((conflict) => conflict.column("key").doUpdateSet(now))
        .execute(),
    );
  }

  /** Variables that other gateways wait for are saved "now". They are dropped if a later run has been announced. */
  async save(key: string, { run, bytes }: Variables, urgency: Urgency): Promise<void> {
    const now = { expected: run, run, bytes, saved_at: this.#connection.database.now() };
    const write = (query: Query): Promise<unknown> =>
      query
        .insertInto("codemode_variables")
        .values({ key, ...now })
        .onConflict((conflict) => {
          const update = conflict.column("key").doUpdateSet({ ...now, bytes: sql`excluded.bytes` });
          return urgency === "soon" ? update : update.where("codemode_variables.expected", "=", run);
        })
        .execute();
    this.#connection.noteWritten(bytes.length);
    if (urgency === "soon") this.#connection.later(key, write);
    else await this.#connection.use("write", write);
  }

  async read(key: string, known = ""): ReturnType<LastingStore["variables"]> {
    const bytes = sql<Uint8Array | null>`case when run = ${known} then null else bytes end`.as("bytes");
    const row = await this.#connection.use("read", (query) =>
      query
        .selectFrom("codemode_variables")
        .select(["expected", "run", bytes])
        .where("key", "=", key)
        .executeTakeFirst(),
    );
    return row && { expected: row.expected, run: row.run ?? undefined, bytes: row.bytes ?? undefined };
  }
}
