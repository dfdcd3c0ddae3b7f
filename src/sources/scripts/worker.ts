import { usageError } from "../../core/errors.ts";
import { type Json, parseJson } from "../../platform/json.ts";
import { bareSetup, type SandboxPool, type SavedScriptTask } from "../../core/sandbox.ts";
import type { Settings } from "../../core/settings.ts";

const TIMEOUT_MS = 60_000;

/** Only Python can parse Python. A sandbox does it, with no files, no network and no tools. */
export async function askPython(pool: SandboxPool, settings: Settings, task: SavedScriptTask): Promise<Json> {
  const sandbox = await pool.take(bareSetup(settings));
  try {
    const script = { code: "", maxValueChars: 0, wantsData: false, task };
    const { value, error } = await sandbox.run(
      script,
      { "run.output": () => {} },
      AbortSignal.timeout(TIMEOUT_MS),
    );
    if (error) throw usageError(error.text);
    return parseJson(value?.text ?? "null");
  } finally {
    void sandbox.close();
  }
}
