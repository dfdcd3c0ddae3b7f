import type { JsonObject } from "../platform/json.ts";

/** Every way in which codemode fails on purpose. */
export type ErrorCode =
  /** A flag or argument is wrong. */
  | "usage"
  /** A config file or setting is wrong. */
  | "config"
  /** No such server or tool, or an alias that fits several. */
  | "name"
  /** The arguments do not fit the tool's schema. The call was never sent. */
  | "validation"
  /** Policy or the user refused. The call was never sent. */
  | "policy"
  /** The tool ran and said no. */
  | "tool"
  /** The transport failed. `details.mayHaveRun` says whether the call may have taken effect. */
  | "upstream"
  /** A host function threw. `details.type` names the matching Python exception. */
  | "host"
  /** A file or network operation failed. `details.errno` is its POSIX name, such as "ENOENT". */
  | "os"
  /** A limit was reached. `details.setting` names it. */
  | "limit"
  | "timeout"
  | "cancelled"
  /** The sandbox could not start, or died. */
  | "sandbox"
  /** The script raised an exception. */
  | "script"
  /** The session is held by a run that is parked or in the background. */
  | "busy"
  /** The run store cannot be used. */
  | "store"
  /** A run cannot be resumed or retried as asked. */
  | "resume";

/** An expected failure. Its message names the cause and the next step, and is shown without a stack. */
export class CodemodeError extends Error {
  override readonly name = "CodemodeError";
  readonly code: ErrorCode;
  readonly details: JsonObject;

  constructor(code: ErrorCode, message: string, details: JsonObject = {}, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    this.details = details;
  }
}

/** An expected failure that `cause` led to. */
export function causedBy(cause: unknown, code: ErrorCode, message: string): CodemodeError {
  return new CodemodeError(code, message, {}, { cause });
}

export function configError(message: string): CodemodeError {
  return new CodemodeError("config", message);
}

export function usageError(message: string): CodemodeError {
  return new CodemodeError("usage", message);
}

/** `what` says what went past the limit, with the limit's value. */
export function limitError(setting: string, what: string): CodemodeError {
  return new CodemodeError("limit", `${what} (the "${setting}" setting).`, { setting });
}
