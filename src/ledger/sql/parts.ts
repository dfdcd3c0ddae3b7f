import { FIXED_LIMITS } from "../../core/limits.ts";
import type { Log } from "../../core/log.ts";
import { SqlCallers } from "./callers.ts";
import { Connection } from "./connection.ts";
import { SqlJobs } from "./jobs.ts";
import { SqlQuestions } from "./questions.ts";
import { SqlRemovals } from "./removals.ts";
import { SqlRuns } from "./runs.ts";
import type { Retention } from "./sweep.ts";
import { SqlVariables } from "./variables.ts";
import { SqlVault } from "./vault.ts";

export interface Parts {
  connection: Connection;
  runs: SqlRuns;
  jobs: SqlJobs;
  questions: SqlQuestions;
  variables: SqlVariables;
  callers: SqlCallers;
  vault: SqlVault;
  removals: SqlRemovals;
}

/** `where` is a PostgreSQL URL or a SQLite file. Only that driver is loaded. */
export async function openParts(
  kind: "memory" | "file" | "remote",
  where: string,
  settings: () => Retention,
  log: Log,
): Promise<Parts> {
  const retention = (): Retention => {
    const { runRetention, maxStoreSize } = settings();
    const most = kind === "memory" ? FIXED_LIMITS.memoryStoreMb : Infinity;
    return { runRetention, maxStoreSize: Math.min(maxStoreSize, most) };
  };
  const database =
    kind === "remote"
      ? new (await import("./postgres.ts")).Postgres(where, retention)
      : new (await import("./sqlite.ts")).Sqlite(kind === "file" ? where : undefined, retention);
  const connection = new Connection(database, retention, log);
  return {
    connection,
    runs: new SqlRuns(connection),
    jobs: new SqlJobs(connection),
    questions: new SqlQuestions(connection),
    variables: new SqlVariables(connection),
    callers: new SqlCallers(connection),
    vault: new SqlVault(connection),
    removals: new SqlRemovals(connection),
  };
}
