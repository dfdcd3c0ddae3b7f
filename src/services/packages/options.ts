import type { Log } from "../../core/log.ts";
import type { OwnTask, SandboxPool, Service } from "../../core/sandbox.ts";
import type { Settings } from "../../core/settings.ts";
import { DEFAULT_LIMITS } from "../../core/limits.ts";
import { askPython } from "../../sandbox/task.ts";

export interface PackageOptions {
  settings: Pick<
    Settings,
    "packages" | "autoLoadPackages" | "pyodideMirror" | "packageIndex" | "maxResultSize"
  >;
  /** The resolver runs in a sandbox of its own. */
  pool: SandboxPool;
  log: Log;
  /** Ends all fetching. Fetching goes on after a run ends, so that a slow first install is ready for the next run. */
  signal: AbortSignal;
}

/** Generous, since it includes downloads. It keeps one stuck package from holding up all others. */
const TASK_MS = 600_000;

export function runTask(task: OwnTask, service: Service, { pool, signal }: PackageOptions): Promise<unknown> {
  const stop = AbortSignal.any([signal, AbortSignal.timeout(TASK_MS)]);
  return askPython(pool, DEFAULT_LIMITS, task, service, stop);
}
