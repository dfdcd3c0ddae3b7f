import { CodemodeError } from "../../core/errors.ts";
import type { Query } from "./database.ts";
import { sql } from "./kysely.ts";

/** Each takes the tables from one version to the next. One that was released is never edited. */
const MIGRATIONS: ((binary: string) => string[])[] = [
  (binary) => [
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
  ],
];

/** Call it in a transaction that no other gateway can be in, so that two that start at once migrate only once. */
export async function migrate(query: Query, binary: "blob" | "bytea"): Promise<void> {
  await sql`create table if not exists codemode_version (version integer not null)`.execute(query);
  const { version = 0 } = (await query.selectFrom("codemode_version").selectAll().executeTakeFirst()) ?? {};
  if (version === MIGRATIONS.length) return;
  if (version > MIGRATIONS.length) {
    const message = "The run store was written by a newer version of codemode, and is left as it is.";
    throw new CodemodeError("store", `${message} Upgrade codemode, or set "store" to "memory".`);
  }
  for (const statement of MIGRATIONS.slice(version).flatMap((migration) => migration(binary))) {
    await sql.raw(statement).execute(query);
  }
  await query.deleteFrom("codemode_version").execute();
  await query.insertInto("codemode_version").values({ version: MIGRATIONS.length }).execute();
}
