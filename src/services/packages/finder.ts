import { CodemodeError } from "../../core/errors.ts";
import type { GuestRequest, Service } from "../../core/sandbox.ts";
import { messageOf } from "../../platform/errors.ts";
import { entryOf } from "../../platform/maps.ts";
import { ALLOWLIST } from "./allowlist.ts";
import { packageFetcher, type PackageOptions, runTask, type Wanted } from "./fetcher.ts";
import { packageName, pyodideVersion, type Wheel } from "./builds.ts";
import type { PackageCache } from "./cache.ts";

/** A smaller wheel compiles about as fast as a sandbox starts. */
const WORTHWHILE_BYTES = 100_000;

/** How a requirement fared: its wheels with its own first, or none and the reason. */
interface Outcome {
  wheels: Wheel[];
  problem?: string;
}

/**
 * Answers imports. A script can ask for any module, so what is fetched always comes from the settings,
 * Pyodide's list or the allowlist, never from the request.
 */
export function finderService(options: PackageOptions): Service {
  const { packages, autoLoadPackages } = options.settings;
  const fetcher = packageFetcher(options);
  const readWheel = wheelReader(fetcher.cache, options);
  /** The only files that a script can read: the cache also holds what other configs have fetched. */
  const offered = new Map<string, Wheel>();
  /** Shared, so that a flood of requests for a wheel holds one copy of it. */
  const reading = new Map<string, Promise<Uint8Array>>();
  let configured: Promise<Outcome[]> | undefined;
  let hasFailures = false;

  return {
    /** Gives the wheels to unpack, or else what to tell whoever wrote the import. */
    async "packages.find"({
      params: { module, fromScript },
    }: GuestRequest<{ module: string; fromScript: boolean }>) {
      const outcomes = await outcomesFor(module, fromScript);
      const found = wheelsFor(module, outcomes);
      if (found.length === 0) return { result: { wheels: [], advice: adviceFor(module, outcomes) } };
      for (const wheel of found) offered.set(wheel.sha256, wheel);
      const wheels = found.map(({ name, sha256, url }) => ({
        name,
        sha256,
        isLibrary: url.endsWith(".zip"),
      }));
      return { result: { wheels } };
    },
    async "packages.read"({ params: { sha256 } }: GuestRequest<{ sha256: string }>) {
      const wheel = offered.get(sha256);
      if (!wheel) throw new CodemodeError("policy", "No import has led to that wheel.");
      return {
        body: await entryOf(reading, sha256, () => readWheel(wheel).finally(() => reading.delete(sha256))),
      };
    },
  };

  /** Without `fromScript`, a library is probing for an optional module: no reason to fetch more. */
  async function outcomesFor(module: string, fromScript: boolean): Promise<Outcome[]> {
    const mayRetry = hasFailures;
    let outcomes = await (configured ??= fetchConfigured());
    const needsMore = (): boolean => fromScript && wheelsFor(module, outcomes).length === 0;
    if (mayRetry && needsMore()) outcomes = await (configured = fetchConfigured());
    const wanted = needsMore() && autoLoaded(module);
    return wanted ? [await fetchAfter(outcomes, wanted)] : outcomes;
  }

  /** One by one, so that a bad requirement fails alone. */
  async function fetchConfigured(): Promise<Outcome[]> {
    hasFailures = false;
    const outcomes: Outcome[] = [];
    for (const requirement of packages)
      outcomes.push(await fetchAfter(outcomes, { requirement, trustsIndex: true }));
    hasFailures = outcomes.some(({ problem }) => problem);
    return outcomes;
  }

  /** It keeps the versions that the `earlier` requirements chose. */
  async function fetchAfter(earlier: Outcome[], wanted: Wanted): Promise<Outcome> {
    const asked = packages.filter((requirement) => /[<=>]/.test(requirement));
    const chosen = earlier.flatMap(({ wheels }) => wheels.map(({ name, version }) => `${name}==${version}`));
    try {
      return { wheels: await fetcher.fetch(wanted, [...new Set([...asked, ...chosen])]) };
    } catch (error) {
      const problem = `The package "${wanted.requirement}" could not be installed. ${messageOf(error)}`;
      if (!options.signal.aborted) options.log("warning", problem);
      return { wheels: [], problem };
    }
  }

  function autoLoaded(module: string): Wanted | undefined {
    const known = knownPackage(module);
    const provides = (requirement: string): boolean =>
      [known, packageName(module)].includes(packageName(requirement));
    // A package that is in the settings has failed to install, so that failure is reported instead.
    if (autoLoadPackages === false || packages.some(provides)) return undefined;
    const listed = autoLoadPackages === true ? undefined : autoLoadPackages.find(provides);
    if (listed) return { requirement: listed, trustsIndex: true };
    // Not every name on Pyodide's list belongs to the same project on an index.
    return known ? { requirement: known, trustsIndex: ALLOWLIST.has(module) } : undefined;
  }

  function knownPackage(module: string): string | undefined {
    const builds = fetcher.builds.filter(({ modules }) => modules.includes(module));
    const build = builds.find(({ name }) => name === packageName(module)) ?? builds[0];
    return ALLOWLIST.get(module) ?? build?.name;
  }

  function adviceFor(module: string, outcomes: Outcome[]): string {
    const problems = outcomes.flatMap(({ problem }) => problem ?? []);
    if (problems.length > 0) return problems.join("\n");
    const known = knownPackage(module);
    const names = [...packages, known ?? "NAME"].map((name) => JSON.stringify(name));
    const what = known ? `"${known}"` : "its package";
    return (
      `Scripts cannot install packages. Do without ${module}, or ask the user to add ${what} to the "packages" setting. ` +
      `The line for their config is: "codemode": { "packages": [${names.join(", ")}] }`
    );
  }
}

/** Several packages may share a namespace. A dependency comes with the first package that needs it. */
function wheelsFor(module: string, outcomes: Outcome[]): Wheel[] {
  const holds = (wheel?: Wheel): boolean => wheel?.modules.includes(module) ?? false;
  const owners = outcomes.filter(({ wheels }) => holds(wheels[0]));
  const users = outcomes.filter(({ wheels }) => wheels.some(holds)).slice(0, 1);
  return (owners.length > 0 ? owners : users).flatMap(({ wheels }) => wheels);
}

/**
 * Reads a wheel uncompressed and with its bytecode where that is ready, else as it is. Most of a first import is
 * decompressing and compiling, so that is done once, in the background, for later sessions.
 */
function wheelReader(cache: PackageCache, options: PackageOptions): (wheel: Wheel) => Promise<Uint8Array> {
  const started = new Set<string>();
  let queue: Promise<unknown> = Promise.resolve();

  return async (wheel) => {
    const key = `${pyodideVersion}-${wheel.sha256}`;
    const compiled = await cache.compiled(key);
    if (compiled) return compiled;
    const source = await cache.wheel(wheel);
    if (source.length < WORTHWHILE_BYTES || started.has(key)) return source;
    started.add(key);
    const service: Service = {
      "packages.source": () => ({ body: source }),
      "packages.compiled": ({ body }: GuestRequest<never>) => cache.saveCompiled(key, body),
    };
    queue = queue
      .then(() => runTask({ compile: true }, service, options))
      .catch((error: unknown) => options.log("debug", `${wheel.name} was not compiled: ${messageOf(error)}`));
    return source;
  };
}
