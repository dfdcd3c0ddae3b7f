// The tables, and what the store needs of a database. Text that a user chose is stored as JSON, since PostgreSQL
// takes no NUL. Times are milliseconds since 1970, by the database's clock wherever gateways compare them.
import type { Kysely, RawBuilder } from "kysely";
import type { CallState, RunStatus } from "../../core/records.ts";

export interface Tables {
  codemode_version: { version: number };
  codemode_runs: {
    id: string;
    journal: string;
    attempt: number;
    caller: string;
    status: RunStatus;
    /** The gateway that runs it. It is null once another has declared the run interrupted. */
    owner: string | null;
    started_at: number;
    saved_at: number;
    is_cancelled: number;
    request: string | null;
    call_bytes: number;
    bytes: number;
    record: string;
  };
  codemode_calls: {
    journal: string;
    id: number;
    is_write: number;
    state: CallState;
    record: string;
    result: string | null;
  };
  codemode_questions: {
    token: string;
    journal: string;
    key: string | null;
    expires_at: number;
    record: string;
    answer: string | null;
  };
  codemode_variables: {
    key: string;
    expected: string;
    run: string | null;
    saved_at: number;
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
  readonly isRemote: boolean;
  readonly notices: string[];
  now(): RawBuilder<number>;
  /** Opens the database if need be. `work` may be run more than once. */
  use<T>(access: Access, work: (query: Query) => Promise<T>): Promise<T>;
  /** Tells the other gateways of a change, when the transaction ends. */
  announce(query: Query, journal: string): Promise<unknown>;
  /** Hears of changes, until the result is called. Without a journal, any may have changed. */
  listen(onChange: (journal?: string) => void): () => void;
  problems(): string[];
  close(): Promise<void>;
}
