import { usageError } from "../core/errors.ts";
import type { Limits } from "../core/limits.ts";
import { bareSetup, type OwnTask, type SandboxPool, type Service } from "../core/sandbox.ts";
import { type Json, parseJson } from "../platform/json.ts";

const TIMEOUT_MS = 60_000;

/**
 * Has our own Python do a task, in a new sandbox that can reach only `service`. That sandbox runs no script and no
 * package's code, so what it makes may be cached.
 */
export async function askPython(
  pool: SandboxPool,
  limits: Limits,
  task: OwnTask,
  service: Service = {},
  signal = AbortSignal.timeout(TIMEOUT_MS),
): Promise<Json> {
  signal.throwIfAborted();
  const sandbox = await pool.take(bareSetup(limits));
  try {
    const script = { code: "", maxValueChars: 0, wantsData: false, task };
    const { value, error } = await sandbox.run(script, { ...service, "run.output": () => {} }, signal);
    if (error) throw usageError(error.message || error.type);
    return parseJson(value?.text ?? "null");
  } finally {
    void sandbox.close();
  }
}
