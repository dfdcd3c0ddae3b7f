import type { Urgency, Variables } from "../../core/store.ts";
import { Part } from "./connection.ts";
import type { Query } from "./database.ts";
import { sql } from "./kysely.ts";
import { callerText } from "./rows.ts";

export class SqlVariables extends Part {
  /** Notes that the variables under `key` are out of date until those of `run` are saved. */
  async expect(key: string, run: string, caller?: string): Promise<void> {
    const now = { caller: callerText(caller), expected: run, ...this.connection.stamp() };
    await this.modify((query) =>
      query
        .insertInto("codemode_variables")
        .values({ key, ...now })
        .onConflict((conflict) => conflict.column("key").doUpdateSet(now)),
    );
  }

  /** Variables that other gateways wait for are saved "now". They are dropped if a later run has been announced. */
  async save(key: string, { run, bytes }: Variables, urgency: Urgency, caller?: string): Promise<void> {
    const now = { caller: callerText(caller), expected: run, run, bytes, ...this.connection.stamp() };
    const write = (query: Query): Promise<unknown> =>
      query
        .insertInto("codemode_variables")
        .values({ key, ...now })
        .onConflict((conflict) => {
          const update = conflict.column("key").doUpdateSet({ ...now, bytes: sql`excluded.bytes` });
          return urgency === "soon" ? update : update.where("codemode_variables.expected", "=", run);
        })
        .execute();
    this.connection.noteWritten(bytes.length);
    if (urgency === "soon") this.connection.later(key, write);
    else await this.connection.use("write", write);
  }

  async copy(key: string, to: string): Promise<void> {
    const { saved_at, expires_at, quota } = this.connection.stamp();
    await this.connection.use("write", (query) =>
      sql`insert into codemode_variables (key, caller, expected, run, bytes, saved_at, expires_at, quota)
        select ${to}, caller, expected, run, bytes, ${saved_at}, ${expires_at}, ${quota} from codemode_variables
        where key = ${key} on conflict do nothing`.execute(query),
    );
  }

  /** `bytes` are left out if they are those of run `known`. */
  async read(key: string, known = ""): Promise<(Partial<Variables> & { expected: string }) | undefined> {
    const bytes = sql<Uint8Array | null>`case when run = ${known} then null else bytes end`.as("bytes");
    const [row] = await this.select((query) =>
      query.selectFrom("codemode_variables").select(["expected", "run", bytes]).where("key", "=", key),
    );
    return row && { expected: row.expected, run: row.run ?? undefined, bytes: row.bytes ?? undefined };
  }
}
