import { CodemodeError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import type { ScriptEnd } from "../../core/sandbox.ts";
import type { RunError, RunStatus } from "../../core/records.ts";
import type { Generation } from "../runtime.ts";

/** A failure that the gateway saw for itself. */
export function failure(error: unknown): RunError {
  const message = messageOf(error);
  if (!(error instanceof CodemodeError)) return { code: "sandbox", message, text: message };
  const setting = typeof error.details.setting === "string" ? error.details.setting : undefined;
  return { code: error.code, message, text: message, setting, details: error.details };
}

/** The script's own account of its end, corrected by what the gateway knows. `stop` is why the run was stopped. */
export function errorOf(
  { error }: ScriptEnd,
  stop: unknown,
  fileRefusal: CodemodeError | undefined,
): RunError | undefined {
  if (stop) {
    // The traceback still shows where the script was.
    const frames = error?.text.trimEnd().split("\n").slice(0, -1) ?? [];
    const stopped = failure(stop);
    return { ...stopped, text: [...frames, stopped.text].join("\n") };
  }
  if (!error) return undefined;
  const own = { ...error, code: (error.code ?? "script") as RunError["code"] };
  if (!fileRefusal || error.text.includes(fileRefusal.message)) return own;
  // Python is told only an errno.
  const cause = fileRefusal.code === "limit" ? failure(fileRefusal) : own;
  return { ...own, ...cause, text: `${error.text.trimEnd()}\n${fileRefusal.message}` };
}

/** `servers` are those that the script has called. */
export function timedOut(
  { timeoutSeconds: seconds, code }: { timeoutSeconds: number; code: string },
  servers: Set<string>,
  { settings: { maxTimeout }, registry }: Generation,
): CodemodeError {
  // The check before a run, and `describe`, also wait for a server that the script names.
  const words = new Set(code.match(/\w+/g));
  const isNeeded = (name: string): boolean => servers.has(name) || words.has(registry.serverText(name));
  const setting = seconds < maxTimeout ? "timeout" : "maxTimeout";
  const starting = registry.sources
    .filter((source) => source.status().state === "starting" && isNeeded(source.name))
    .map(({ name }) => name);
  const advice =
    starting.length > 0
      ? `It was waiting for ${starting.join(" and ")}, which had not finished starting. ` +
        "Try again shortly. If that does not help, the user can find the cause with `codemode doctor`."
      : seconds < maxTimeout
        ? `Pass a larger "timeout" (up to ${maxTimeout}), or do less in one run.`
        : `That is the "maxTimeout" setting: do less in one run.`;
  return new CodemodeError("timeout", `Timed out after ${seconds} s. ${advice}`, { setting });
}

/** Whether a run was stopped only because its gateway ended, so that another can go on with it. */
export function isInterruption(reason: Pick<RunError, "details"> | undefined): boolean {
  return reason?.details?.interrupted === true;
}

export function statusAfter(error: RunError | undefined): RunStatus {
  if (!error) return "done";
  if (isInterruption(error)) return "interrupted";
  return error.details?.isUnapproved ? "unapproved" : "failed";
}

/** For logs: the run's status, or where that is "failed", the code of its error. */
export function outcomeWord(error: RunError | undefined): string {
  const status = statusAfter(error);
  return error && status === "failed" ? error.code : status;
}
