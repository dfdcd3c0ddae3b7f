import { CodemodeError, messageOf } from "../core/errors.ts";
import type { ScriptEnd } from "../core/sandbox.ts";
import type { RunError } from "./outcome.ts";

/** A failure that the gateway saw for itself. */
export function failure(error: unknown): RunError {
  const message = messageOf(error);
  if (!(error instanceof CodemodeError)) return { code: "sandbox", message, text: message };
  const setting = typeof error.details.setting === "string" ? error.details.setting : undefined;
  return { code: error.code, message, text: message, setting, details: error.details };
}

/** The script's own account of its end, corrected by what the gateway knows. */
export function errorOf(
  { error }: ScriptEnd,
  stop: AbortSignal,
  fileRefusal: CodemodeError | undefined,
): RunError | undefined {
  if (stop.aborted) {
    // The traceback still shows where the script was.
    const frames = error?.text.trimEnd().split("\n").slice(0, -1) ?? [];
    const stopped = failure(stop.reason);
    return { ...stopped, text: [...frames, stopped.text].join("\n") };
  }
  if (!error) return undefined;
  const own = { ...error, code: (error.code ?? "script") as RunError["code"] };
  if (!fileRefusal || error.text.includes(fileRefusal.message)) return own;
  // Python is told only an errno.
  const cause = fileRefusal.code === "limit" ? failure(fileRefusal) : own;
  return { ...own, ...cause, text: `${error.text.trimEnd()}\n${fileRefusal.message}` };
}
