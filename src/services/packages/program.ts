import { CodemodeError } from "../../core/errors.ts";
import { DEFAULT_LIMITS } from "../../core/limits.ts";
import { bareSetup, type Service } from "../../core/sandbox.ts";
import type { PackageOptions } from "./options.ts";

/** Generous, since it includes downloads. It keeps one stuck package from holding up all others. */
const PROGRAM_MS = 600_000;

/**
 * Runs one of our Python modules, which does its work on being imported, in a sandbox of its own.
 * That sandbox runs no script and no package's code, so what it makes may go into the cache.
 */
export async function runProgram(
  module: "_packages_main" | "_packages_compile",
  service: Service,
  { pool, signal }: PackageOptions,
): Promise<void> {
  signal.throwIfAborted();
  const sandbox = await pool.take(bareSetup(DEFAULT_LIMITS));
  try {
    const { error } = await sandbox.run(
      { code: `import codemode.${module}`, bindings: [], maxValueChars: 0, wantsData: false },
      { ...service, "run.output": () => {} },
      AbortSignal.any([signal, AbortSignal.timeout(PROGRAM_MS)]),
    );
    if (error) throw new CodemodeError("config", error.message || error.type);
  } finally {
    await sandbox.close();
  }
}
