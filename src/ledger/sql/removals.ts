// Rows of the vault's table. All removals are one row, so that a gateway reads them with one look-up of a key. Each
// gateway that follows them has a row that expires, which says how far it has enforced them.
import { LEASE_MS } from "../../core/store.ts";
import { Part } from "./connection.ts";
import type { Query } from "./database.ts";
import { sql } from "./kysely.ts";

/** The key of the row, and the name under which its changes are announced. No job has such an id. */
const REMOVALS = "removals";
const FOLLOWER = "follower ";
const NEVER = 1e15;

/** The row's text, which is empty before the first removal, and the database's time. */
export interface Reading {
  text: string;
  now: number;
}

export class SqlRemovals extends Part {
  read(): Promise<Reading> {
    return this.connection.use("read", (query) => this.#read(query));
  }

  /** No other gateway changes the row between the reading that `edit` gets and the write of its result. */
  change(edit: (reading: Reading) => string): Promise<Reading> {
    return this.connection.change(REMOVALS, "durably", async (query) => {
      // This takes the row's lock, also where there was no row.
      await query
        .insertInto("codemode_vault")
        .values({ key: REMOVALS, text: "", expires_at: NEVER })
        .onConflict((conflict) => conflict.column("key").doUpdateSet({ expires_at: NEVER }))
        .execute();
      const reading = await this.#read(query);
      const text = edit(reading);
      await query.updateTable("codemode_vault").set({ text }).where("key", "=", REMOVALS).execute();
      return { ...reading, text };
    });
  }

  /** Calls `onChange` when the row may have changed, and every few seconds anyway, until the result is called. */
  async watch(onChange: () => void): Promise<() => void> {
    return this.connection.watch(REMOVALS, onChange);
  }

  /** A gateway has enforced all removals up to the time `at`. It must say so again within `LEASE_MS`. */
  async confirm(follower: string, at: number): Promise<void> {
    const row = {
      text: String(at),
      expires_at: sql<number>`${this.connection.database.now()} + ${LEASE_MS}`,
    };
    await this.modify((query) =>
      query
        .insertInto("codemode_vault")
        .values({ key: FOLLOWER + follower, ...row })
        .onConflict((conflict) => conflict.column("key").doUpdateSet(row)),
    );
  }

  async leave(follower: string): Promise<void> {
    await this.modify((query) => query.deleteFrom("codemode_vault").where("key", "=", FOLLOWER + follower));
  }

  /** What each gateway that still lives has confirmed. */
  async confirmed(): Promise<number[]> {
    const rows = await this.select((query) =>
      query
        .selectFrom("codemode_vault")
        .select("text")
        .where("key", "like", `${FOLLOWER}%`)
        .where("expires_at", ">", this.connection.database.now()),
    );
    return rows.map(({ text }) => Number(text));
  }

  async #read(query: Query): Promise<Reading> {
    const { rows } = await sql<{ text: string | null; now: number }>`select
      (select text from codemode_vault where key = ${REMOVALS}) as text,
      ${this.connection.database.now()} as now`.execute(query);
    return { text: rows[0]?.text ?? "", now: Number(rows[0]?.now) };
  }
}
