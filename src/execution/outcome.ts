import type { ErrorCode } from "../core/errors.ts";
import type { Json, JsonObject } from "../core/json.ts";
import type { FileChange } from "../core/workspace.ts";
import type { JournalEntry } from "./journal.ts";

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

/** The facts of a run, at its end or so far. The front doors word them. */
export interface Outcome {
  id: string;
  session: string;
  status: "done" | "failed" | "running" | "parked";
  /** What was printed since the last outcome of this run. */
  printed: string;
  value?: { text: string; data?: Json };
  error?: RunError;
  /** What a parked run waits for. */
  waitingFor?: string;
  images: Image[];
  files: FileChange[];
  /** This run's calls, in the order in which they were sent or replayed. */
  calls: readonly JournalEntry[];
  /** Writes of the runs that this one retries, which it did not make again. */
  inherited: readonly JournalEntry[];
  /** Whether a retry with this run's id would spare or guard any call. */
  retryable: boolean;
  /** Whether the run wrote files or could reach the network: a retry repeats those. */
  hasOtherEffects: boolean;
  /** Earlier runs of the session whose replies never reached the host. */
  unseen: Outcome[];
  notes: string[];
}
