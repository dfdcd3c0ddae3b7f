import { CodemodeError, messageOf } from "../core/errors.ts";
import type { Log } from "../core/log.ts";
import { type Build, pyodideBuilds, pyodideVersion } from "./builds.ts";
import { PackageCache } from "./cache.ts";
import { Downloader } from "./downloader.ts";
import { micropipWheel } from "./micropip.ts";
import type { PackageOptions } from "./options.ts";
import { DEFAULT_INDEX, pipIndexes } from "./pip-config.ts";
import { resolve, type ResolverParts, type Task } from "./resolver.ts";
import type { Wheel } from "./wheel.ts";

export interface Wanted {
  requirement: string;
  constraints: string[];
  /** Whether an index's package of this name may stand in where Pyodide's build cannot be had. */
  trustsIndex: boolean;
}

/** Brings a requirement and all that it needs into the cache. */
export class PackageFetcher {
  readonly builds: Build[];
  readonly cache: PackageCache;
  readonly #settings: PackageOptions["settings"];
  readonly #parts: ResolverParts;
  readonly #log: Log;
  /** Each waits for those before it: one resolver runs at a time, however often scripts ask. */
  readonly #pending = new Map<string, Promise<Wheel[]>>();

  constructor({ settings, pool, log, signal }: PackageOptions) {
    const downloader = new Downloader(settings.maxResultSize, signal);
    const mirror = settings.pyodideMirror;
    this.builds = pyodideBuilds(mirror === undefined ? mirror : downloader.adopt(mirror, '"pyodideMirror"'));
    this.cache = new PackageCache(downloader);
    this.#settings = settings;
    const sources = { downloader, cache: this.cache, signal };
    const build = this.builds.find(({ name }) => name === "micropip")!;
    this.#parts = {
      ...sources,
      pool,
      micropip: () => micropipWheel({ ...sources, build, indexes: this.#indexes() }),
    };
    this.#log = log;
  }

  async fetch({ requirement, constraints, trustsIndex }: Wanted): Promise<Wheel[]> {
    const task = { requirement, constraints, indexes: this.#indexes(), builds: this.builds };
    const inputs = [pyodideVersion, this.builds[0]?.url, task.indexes, requirement, constraints, trustsIndex];
    const key = JSON.stringify(inputs);
    const known = this.#pending.get(key) ?? this.cache.resolution(key);
    if (known) return known;
    const fetching = Promise.allSettled(this.#pending.values())
      .then(async () => {
        const wheels = await this.#download(task, trustsIndex);
        this.cache.saveResolution(key, wheels);
        return wheels;
      })
      .finally(() => this.#pending.delete(key));
    this.#pending.set(key, fetching);
    return fetching;
  }

  async #download(task: Task, trustsIndex: boolean): Promise<Wheel[]> {
    this.#log("info", `Fetching the package ${task.requirement}.`);
    const wheels = await resolve(task, this.#parts);
    try {
      await Promise.all(wheels.map((wheel) => this.cache.wheel(wheel)));
      return wheels;
    } catch (error) {
      if (!(error instanceof CodemodeError && error.code === "os")) throw error;
      const problem = `Pyodide's own builds could not be fetched: ${error.message} The "pyodideMirror" setting names another source for them.`;
      if (!trustsIndex) throw new CodemodeError("os", problem);
      this.#log("warning", `${problem} Trying the package index for ${task.requirement}.`);
      return resolve({ ...task, builds: [] }, this.#parts).catch((indexError: unknown) => {
        throw new CodemodeError("os", `${problem} The package index was tried too: ${messageOf(indexError)}`);
      });
    }
  }

  #indexes(): string[] {
    const { packageIndex } = this.#settings;
    const { downloader } = this.#parts;
    if (packageIndex !== undefined) return [downloader.adopt(packageIndex, '"packageIndex"')];
    const source = `Unless "packageIndex" is set, each index in pip's set-up`;
    return pipIndexes().map((index) => (index === DEFAULT_INDEX ? index : downloader.adopt(index, source)));
  }
}
