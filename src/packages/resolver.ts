// Runs micropip in a sandbox of its own. That sandbox reads wheels' metadata, imports nothing from
// them and never meets a script, so it alone may name URLs for the gateway to fetch.
import { CodemodeError } from "../core/errors.ts";
import { DEFAULT_LIMITS } from "../core/limits.ts";
import type { GuestRequest, SandboxPool, Script, Service, SessionSetup } from "../core/sandbox.ts";
import type { Build } from "./builds.ts";
import type { PackageCache } from "./cache.ts";
import type { Downloader } from "./downloader.ts";
import type { Wheel } from "./wheel.ts";

export interface Task {
  requirement: string;
  /** Requirements that bind a package's version, should it be needed. */
  constraints: string[];
  /** Preferred to what the indexes have. */
  builds: Build[];
  indexes: string[];
}

export interface ResolverParts {
  pool: SandboxPool;
  downloader: Downloader;
  cache: PackageCache;
  micropip: () => Promise<Uint8Array>;
  signal: AbortSignal;
}

const SETUP: SessionSetup = {
  globals: {},
  env: {},
  recursionLimit: DEFAULT_LIMITS.recursionLimit,
  maxNesting: DEFAULT_LIMITS.maxNesting,
  folders: [],
  packages: [],
  autoLoadPackages: false,
};

/** The module does its work on being imported, as a program does. */
const SCRIPT: Script = {
  code: "import codemode._packages_main",
  bindings: [],
  maxValueChars: 0,
  wantsData: false,
};

/** Generous, since it includes downloads. It keeps one stuck package from holding up all others. */
const RESOLVE_MS = 600_000;

const PAGE_TYPES = "application/vnd.pypi.simple.v1+json, text/html;q=0.1";

/** The wheels that a requirement needs, its own first. Those from an index are in the cache afterwards. */
export async function resolve(
  task: Task,
  { pool, downloader, cache, micropip, signal }: ResolverParts,
): Promise<Wheel[]> {
  let wheels: Wheel[] | undefined;
  const service: Service = {
    "packages.micropip": async () => ({ body: await micropip() }),
    "packages.task": () => ({ result: task }),
    async "packages.page"({ params }: GuestRequest<{ url: string }>) {
      const { bytes, ...page } = await downloader.get(params.url, PAGE_TYPES);
      return { result: page, body: bytes };
    },
    async "packages.download"({ params }: GuestRequest<Pick<Wheel, "url" | "sha256">>) {
      return { body: await cache.wheel(params) };
    },
    "packages.resolved"({ params }: GuestRequest<{ wheels: Wheel[] }>) {
      wheels = params.wheels;
    },
    "run.output": () => {},
  };
  signal.throwIfAborted();
  const sandbox = await pool.take(SETUP);
  try {
    const { error } = await sandbox.run(
      SCRIPT,
      service,
      AbortSignal.any([signal, AbortSignal.timeout(RESOLVE_MS)]),
    );
    if (!wheels) throw new CodemodeError("config", error?.message ?? "The resolver gave no answer.");
    return wheels;
  } finally {
    await sandbox.close();
  }
}
