import { causedBy, CodemodeError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import type { GuestRequest, OwnTask, SandboxPool, Service } from "../../core/sandbox.ts";
import { type Build, pyodideBuilds, pyodideVersion, type Wheel } from "./builds.ts";
import { PackageCache } from "./cache.ts";
import { Downloader } from "./downloader.ts";
import { micropipWheel } from "./micropip.ts";
import { DEFAULT_INDEX, pipIndexes } from "./pip-config.ts";
import type { Log } from "../../core/log.ts";
import type { Settings } from "../../core/settings.ts";
import { DEFAULT_LIMITS } from "../../core/limits.ts";
import { askPython } from "../../sandbox/task.ts";

export interface Wanted {
  requirement: string;
  /** Whether an index's package of this name may stand in where Pyodide's build cannot be had. */
  trustsIndex: boolean;
}

export interface Task {
  requirement: string;
  /** Requirements that bind a package's version, should it be needed. */
  constraints: string[];
  /** Preferred to what the indexes have. */
  builds: Build[];
  indexes: string[];
}

const PAGE_TYPES = "application/vnd.pypi.simple.v1+json, text/html;q=0.1";
/** Generous, since it includes downloads. It keeps one stuck package from holding up all others. */
const TASK_MS = 600_000;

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

interface PackageFetcher {
  builds: Build[];
  cache: PackageCache;
  /** Brings a requirement and all that it needs into the cache. */
  fetch(wanted: Wanted, constraints: string[]): Promise<Wheel[]>;
}

export function packageFetcher(options: PackageOptions): PackageFetcher {
  const { maxResultSize, packageIndex, pyodideMirror: mirror } = options.settings;
  const downloader = new Downloader(maxResultSize, options.signal);
  const builds = pyodideBuilds(mirror === undefined ? mirror : downloader.adopt(mirror, '"pyodideMirror"'));
  const cache = new PackageCache(downloader);
  /** Each waits for those before it: one resolver runs at a time, however often scripts ask. */
  const pending = new Map<string, Promise<Wheel[]>>();

  async function fetch({ requirement, trustsIndex }: Wanted, constraints: string[]): Promise<Wheel[]> {
    const task = { requirement, constraints, indexes: indexes(), builds };
    const inputs = [pyodideVersion, builds[0]?.url, task.indexes, requirement, constraints, trustsIndex];
    const key = JSON.stringify(inputs);
    const known = pending.get(key) ?? cache.resolution(key);
    if (known) return known;
    const fetching = Promise.allSettled(pending.values())
      .then(async () => {
        const wheels = await download(task, trustsIndex);
        cache.saveResolution(key, wheels);
        return wheels;
      })
      .finally(() => pending.delete(key));
    pending.set(key, fetching);
    return fetching;
  }

  async function download(task: Task, trustsIndex: boolean): Promise<Wheel[]> {
    options.log("info", `Fetching the package ${task.requirement}.`);
    const wheels = await resolve(task);
    try {
      await Promise.all(wheels.map((wheel) => cache.wheel(wheel)));
      return wheels;
    } catch (error) {
      if (!(error instanceof CodemodeError && error.code === "os")) throw error;
      const problem = `Pyodide's own builds could not be fetched: ${error.message} The "pyodideMirror" setting names another source for them.`;
      if (!trustsIndex) throw causedBy(error, "os", problem);
      options.log("warning", `${problem} Trying the package index for ${task.requirement}.`);
      return resolve({ ...task, builds: [] }).catch((cause: unknown) => {
        throw causedBy(cause, "os", `${problem} The package index was tried too: ${messageOf(cause)}`);
      });
    }
  }

  /**
   * The wheels that a requirement needs, its own first, as micropip chooses them. Those from an index are in
   * the cache afterwards. Only this sandbox may name URLs for the gateway to fetch.
   */
  async function resolve(task: Task): Promise<Wheel[]> {
    const build = builds.find(({ name }) => name === "micropip")!;
    const sources = { build, downloader, cache, indexes: task.indexes, signal: options.signal };
    let wheels: Wheel[] = [];
    const service: Service = {
      "packages.micropip": async () => ({ body: await micropipWheel(sources) }),
      "packages.page": async ({ params }: GuestRequest<{ url: string }>) => {
        const { bytes, ...page } = await downloader.get(params.url, PAGE_TYPES);
        return { result: page, body: bytes };
      },
      "packages.download": async ({ params }: GuestRequest<Wheel>) => ({
        body: await cache.wheel(params),
      }),
      "packages.resolved": ({ params }: GuestRequest<{ wheels: Wheel[] }>) => void (wheels = params.wheels),
    };
    await runTask({ resolve: task }, service, options);
    return wheels;
  }

  function indexes(): string[] {
    if (packageIndex !== undefined) return [downloader.adopt(packageIndex, '"packageIndex"')];
    const source = `Unless "packageIndex" is set, each index in pip's set-up`;
    return pipIndexes().map((index) => (index === DEFAULT_INDEX ? index : downloader.adopt(index, source)));
  }

  return { builds, cache, fetch };
}

export function runTask(task: OwnTask, service: Service, { pool, signal }: PackageOptions): Promise<unknown> {
  const stop = AbortSignal.any([signal, AbortSignal.timeout(TASK_MS)]);
  return askPython(pool, DEFAULT_LIMITS, task, service, stop);
}
