// The tables, and what the store needs of a database. Text that a user chose is stored as JSON, since PostgreSQL
// takes no NUL. Times are milliseconds since 1970, by the database's clock wherever gateways compare them.
import type { Kysely, RawBuilder } from "kysely";
import type { RunStatus } from "../../core/records.ts";
import type { CallState } from "../../core/calls.ts";

/** Written with each save, from the settings of the gateway that saves. */
export interface Stamp {
  saved_at: number;
  expires_at: number;
  /** Rows that were saved under the same retention and size share that size. No other gateway's size counts them. */
  quota: string;
}

export interface Tables {
  codemode_version: { version: number };
  codemode_runs: Stamp & {
    id: string;
    job: string;
    attempt: number;
    caller: string;
    status: RunStatus;
    /** The gateway that runs it. It is null once another has declared the run interrupted. */
    owner: string | null;
    started_at: number;
    is_cancelled: number;
    request: string | null;
    /** Whether a reply has told the host of the job's writes. */
    is_told: number;
    call_bytes: number;
    bytes: number;
    record: string;
    /** The record with its secrets masked, if it has any. */
    shown: string | null;
    /** What a search looks through. */
    words: string;
  };
  codemode_calls: {
    job: string;
    id: number;
    run: string;
    tool: string;
    is_write: number;
    state: CallState;
    record: string;
    arguments: string | null;
    /** The arguments, error and diffs with their secrets masked, if they have any. */
    shown: string | null;
    result: string | null;
  };
  codemode_questions: {
    token: string;
    job: string;
    expires_at: number;
    is_shown: number;
    record: string;
    answer: string | null;
  };
  codemode_variables: Stamp & {
    key: string;
    caller: string;
    expected: string;
    run: string | null;
    bytes: Uint8Array | null;
  };
  codemode_vault: { key: string; text: string; expires_at: number };
}

export type Query = Kysely<Tables>;

/** "read" is no transaction. "durably" is one that is on the disk when it ends. */
export type Access = "read" | "write" | "durably";

export interface Database {
  /** For messages. It holds no password. */
  readonly name: string;
  readonly advice: string;
  readonly notices: string[];
  now(): RawBuilder<number>;
  /** Opens the database if need be. `work` may be run more than once. */
  use<T>(access: Access, work: (query: Query) => Promise<T>): Promise<T>;
  /** Tells the other gateways of a change, when the transaction ends. */
  announce(query: Query, job: string): Promise<unknown>;
  /** Has one listener hear of changes, until the result is called. Without a job, any may have changed. */
  listen(onChange: (job?: string) => void): () => void;
  problems?(): string[];
  close(): Promise<void>;
}
