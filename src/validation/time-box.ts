import { type Context, createContext, Script } from "node:vm";

const CALL = new Script("task()");
let context: Context | undefined;

/** What `task` gives, or undefined if it was still working after `limitMs`. Only `vm` can stop a regular expression. */
export function timeBoxed<Result>(task: () => Result, limitMs: number): Result | undefined {
  context ??= createContext();
  context.task = task;
  const before = process.cpuUsage();
  try {
    // The timeout is by the clock. On a busy machine the task may hardly have run, and gets another turn.
    while (process.cpuUsage(before).user < limitMs * 500) {
      try {
        return CALL.runInContext(context, { timeout: limitMs });
      } catch (error) {
        if (Object(error).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
      }
    }
    return undefined;
  } finally {
    context.task = undefined;
  }
}
