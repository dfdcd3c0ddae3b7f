import type { Log } from "../../core/log.ts";
import { Connection } from "./connection.ts";
import { SqlQuestions } from "./sql-questions.ts";
import { SqlRuns } from "./sql-runs.ts";
import { SqlVariables } from "./sql-variables.ts";
import { SqlVault } from "./sql-vault.ts";
import type { Retention } from "./sweep.ts";

export interface Parts {
  connection: Connection;
  runs: SqlRuns;
  questions: SqlQuestions;
  variables: SqlVariables;
  vault: SqlVault;
}

/** The parts of a store in PostgreSQL, or without a `url` in the SQLite `file`. Only that driver is loaded. */
export async function openParts(
  url: string | undefined,
  file: string,
  retention: () => Retention,
  log: Log,
): Promise<Parts> {
  const database = url
    ? new (await import("./postgres.ts")).Postgres(url)
    : new (await import("./sqlite.ts")).Sqlite(file);
  const connection = new Connection(database, retention, log);
  return {
    connection,
    runs: new SqlRuns(connection),
    questions: new SqlQuestions(connection),
    variables: new SqlVariables(connection),
    vault: new SqlVault(connection),
  };
}
