// What the tables hold of named callers, for listing and deleting it.
import { Part } from "./connection.ts";
import { sql } from "./kysely.ts";
import { callerText } from "./rows.ts";

export class SqlCallers extends Part {
  /** Every job, with the time of its last save. */
  async jobs(): Promise<{ job: string; caller: string; at: number }[]> {
    const rows = await this.select((query) =>
      query
        .selectFrom("codemode_runs")
        .select(["job", "caller", sql<number>`max(saved_at)`.as("at")])
        .where("caller", "!=", callerText(undefined))
        .groupBy(["job", "caller"]),
    );
    return rows.map(({ job, caller, at }) => ({ job, caller: JSON.parse(caller), at: Number(at) }));
  }

  /** Their calls and questions go with them. */
  async removeJobs(caller: string): Promise<void> {
    await this.connection.use("durably", async (query) => {
      const jobs = query.selectFrom("codemode_runs").select("job").where("caller", "=", callerText(caller));
      for (const table of ["codemode_questions", "codemode_calls", "codemode_runs"] as const)
        await query.deleteFrom(table).where("job", "in", jobs).execute();
    });
  }

  /** Every saved set of variables: a session's, or those that a failed run had started with. */
  async variables(): Promise<{ key: string; caller: string }[]> {
    const rows = await this.select((query) =>
      query
        .selectFrom("codemode_variables")
        .select(["key", "caller"])
        .where("caller", "!=", callerText(undefined)),
    );
    return rows.map(({ key, caller }) => ({ key, caller: JSON.parse(caller) }));
  }

  async removeVariables(key: string): Promise<void> {
    await this.modify((query) => query.deleteFrom("codemode_variables").where("key", "=", key), "durably");
  }
}
