// Runs and jobs as plain data, which is how the store takes and gives them.
import type { Json, JsonObject } from "../platform/json.ts";
import type { CallRecord } from "./calls.ts";
import { CodemodeError, type ErrorCode } from "./errors.ts";
import type { Target } from "./target.ts";
import type { FileChange } from "./workspace.ts";

export interface Image {
  mimeType: string;
  data: Uint8Array;
}

export interface RunError {
  code: ErrorCode;
  /** The Python exception's class, where the script raised one. */
  type?: string;
  message: string;
  /** The message with its traceback and hints. */
  text: string;
  /** The setting behind a limit or a timeout. */
  setting?: string;
  details?: JsonObject;
}

/** Why a run is stopped, in the words that its caller gets. `by` is set where someone else stops it. */
export type Stop = { message: string; by?: string };

/** The stop of someone else's run. `how` names the route, as in "in the console". */
export function stopBy(by: string, how: string): Stop {
  return { message: `${by} stopped this run ${how}. Ask the user before you try again.`, by };
}

export function stopError({ message, by }: Stop): CodemodeError {
  return new CodemodeError("cancelled", message, by === undefined ? {} : { by });
}

/** What a run has to tell, apart from its calls. */
export interface Account {
  printed: string;
  value?: { text: string; data?: Json };
  error?: RunError;
  images: Image[];
  files: FileChange[];
  notes: string[];
}

/** docs/runs.md explains each. */
export const RUN_STATUSES = ["running", "parked", "done", "failed", "unapproved", "interrupted"] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];

/** "plan" collects every write and asks about them together. "dry" collects them and sends none. */
export type WriteMode = "plan" | "dry";

export interface RunRecord {
  id: string;
  caller: string | undefined;
  /** A digest of what let a named caller in. Version 0.1.0 did not record it. */
  credential?: string;
  session: string;
  /** A run and its retries are one job, which has the first run's id. */
  job: string;
  /** 1 for the first run of a job, 2 for its retry, and so on. */
  attempt: number;
  /** In milliseconds since 1970. A run whose gateway was killed has no end on record. */
  startedAt: number;
  endedAt?: number;
  code: string;
  timeoutSeconds: number;
  status: RunStatus;
  account: Account;
  /** Whether a reply went out before its end, so that the host may come back for the rest. */
  wasLeft: boolean;
  mode?: WriteMode;
  /** Set for a dry run of a retry: the job that it looked at. It is a job of its own, and leaves that one as it is. */
  previews?: string;
  /** The parts of each target that its calls name, so that a retry can say which has changed. A folder's go by its path. */
  targets?: Record<string, Target["parts"]>;
  /** The first file whose change has no row, and might be doubled if the script ran again. */
  changedFile?: string;
  /** For each server that has asked for the host's roots, a digest of those. They are part of where its calls go. */
  roots?: Record<string, string>;
  /** Where its session's variables are stored, and the run that the session had run before it. */
  variables?: { key: string; after?: string };
  /** A digest of the request, once the job has written, where its host may send the request again. */
  request?: string;
  /** Set once someone has asked the store to stop the run. Its gateway may not have heard yet. */
  stop?: Stop;
}

/** A run and its retries, as they stand now. */
export interface Job {
  /** The first try is first. */
  tries: RunRecord[];
  last: RunRecord;
  /** In order of id. */
  calls: CallRecord[];
}

export function hasEnded({ status }: Pick<RunRecord, "status">): boolean {
  return status !== "running" && status !== "parked";
}
