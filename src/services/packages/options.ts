import type { Log } from "../../core/log.ts";
import type { SandboxPool } from "../../core/sandbox.ts";
import type { Settings } from "../../core/settings.ts";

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
