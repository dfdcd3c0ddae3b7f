import { CodemodeError } from "../../core/errors.ts";
import type { Query } from "./database.ts";
import { sql } from "./kysely.ts";
import type { Retention } from "./sweep.ts";
import { convertRecords } from "./version-1.ts";
import { DEFAULT_LIMITS } from "../../core/limits.ts";

/** Each takes the tables from one version to the next. One that was released is never edited. */
const MIGRATIONS: ((query: Query, binary: string, retention: Retention) => Promise<void>)[] = [
  (query, binary) =>
    execute(query, [
      `create table codemode_runs (
      id text primary key, journal text not null, attempt integer not null, caller text not null,
      status text not null, owner text, started_at double precision not null, saved_at double precision not null,
      is_cancelled integer not null, request text, call_bytes double precision not null,
      bytes double precision not null, record text not null, unique (journal, attempt))`,
      "create index codemode_runs_by_time on codemode_runs (started_at)",
      "create index codemode_runs_by_caller on codemode_runs (caller, started_at)",
      "create index codemode_runs_by_status on codemode_runs (status, started_at)",
      "create index codemode_runs_by_request on codemode_runs (request) where request is not null",
      `create table codemode_calls (
      journal text not null, id integer not null, is_write integer not null, state text not null,
      record text not null, result text, primary key (journal, id))`,
      `create table codemode_questions (
      token text primary key, journal text not null, key text, expires_at double precision not null,
      record text not null, answer text)`,
      `create table codemode_variables (
      key text primary key, expected text not null, run text, saved_at double precision not null, bytes ${binary})`,
      "create table codemode_vault (key text primary key, text text not null, expires_at double precision not null)",
    ]),
  async (query, _binary, retention) => {
    // Version 1 did not record whose retention a row was saved under, so each gets at least the default from now on.
    const expiresAt = Date.now() + Math.max(retention.runRetention, DEFAULT_LIMITS.runRetention) * 1000;
    const add = (table: string, ...columns: string[]): string[] =>
      columns.map((column) => `alter table codemode_${table} add column ${column}`);
    const stamp = [
      `expires_at double precision not null default ${expiresAt}`,
      "quota text not null default ''",
    ];
    await execute(query, [
      // The new name also stops a gateway of version 1 that is still running from adding rows in its own form.
      ...["runs", "calls", "questions"].map(
        (table) => `alter table codemode_${table} rename column journal to job`,
      ),
      ...add(
        "runs",
        ...stamp,
        "is_told integer not null default 1",
        "shown text",
        "words text not null default ''",
      ),
      ...add(
        "calls",
        "run text not null default ''",
        `tool text not null default '""'`,
        "arguments text",
        "shown text",
      ),
      ...add("questions", "is_shown integer not null default 1"),
      ...add("variables", ...stamp),
      "alter table codemode_questions drop column key",
      "drop index codemode_runs_by_request",
      "create index codemode_runs_untold on codemode_runs (request, is_told) where request is not null",
      "create index codemode_questions_by_job on codemode_questions (job)",
      "create index codemode_questions_waiting on codemode_questions (expires_at) where answer is null",
    ]);
    await convertRecords(query);
  },
  // A row's key is a digest, so its owner is taken from the runs that it names.
  (query) =>
    execute(query, [
      "alter table codemode_variables add column caller text not null default 'null'",
      `update codemode_variables set caller = coalesce((select max(caller) from codemode_runs
      where id in (expected, run, replace(key, 'start of ', ''))), 'null')`,
    ]),
];

async function execute(query: Query, statements: string[]): Promise<void> {
  for (const statement of statements) await sql.raw(statement).execute(query);
}

/** Call it in a transaction that no other gateway can be in, so that two that start at once migrate only once. */
export async function migrate(query: Query, binary: "blob" | "bytea", retention: Retention): Promise<void> {
  await sql`create table if not exists codemode_version (version integer not null)`.execute(query);
  const { version = 0 } = (await query.selectFrom("codemode_version").selectAll().executeTakeFirst()) ?? {};
  if (version === MIGRATIONS.length) return;
  if (version > MIGRATIONS.length) {
    const message = "The run store was written by a newer version of codemode, and is left as it is.";
    throw new CodemodeError("store", `${message} Upgrade codemode, or set "store" to "memory".`);
  }
  for (const migration of MIGRATIONS.slice(version)) await migration(query, binary, retention);
  await query.deleteFrom("codemode_version").execute();
  await query.insertInto("codemode_version").values({ version: MIGRATIONS.length }).execute();
}
