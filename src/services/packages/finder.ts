import { CodemodeError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import { ALLOWLIST } from "./allowlist.ts";
import { WheelCompiler } from "./compiler.ts";
import { PackageFetcher, type Wanted } from "./fetcher.ts";
import type { PackageOptions } from "./options.ts";
import { packageName, type Wheel } from "./wheel.ts";

/** The wheels to unpack, or else what to tell whoever wrote the import. */
export interface Found {
  wheels: { name: string; sha256: string; isLibrary: boolean }[];
  advice?: string;
}

/** How a requirement fared: its wheels with its own first, or none and the reason. */
interface Outcome {
  wheels: Wheel[];
  problem?: string;
}

/**
 * Answers imports. A script can ask for any module, so what is fetched always comes from the settings,
 * Pyodide's list or the allowlist, never from the request.
 */
export class PackageFinder {
  readonly #options: PackageOptions;
  readonly #fetcher: PackageFetcher;
  readonly #compiler: WheelCompiler;
  /** The only files that a script can read: the cache also holds what other configs have fetched. */
  readonly #offered = new Map<string, Wheel>();
  /** Shared, so that a flood of requests for a wheel holds one copy of it. */
  readonly #reading = new Map<string, Promise<Uint8Array>>();
  #configured: Promise<Outcome[]> | undefined;
  #hasFailures = false;

  constructor(options: PackageOptions) {
    this.#options = options;
    this.#fetcher = new PackageFetcher(options);
    this.#compiler = new WheelCompiler(this.#fetcher.cache, options);
  }

  /** Without `fromScript`, a library is probing for an optional module: no reason to fetch more. */
  async find(module: string, fromScript: boolean): Promise<Found> {
    const mayRetry = fromScript && this.#hasFailures;
    let outcomes = await (this.#configured ??= this.#fetchConfigured());
    if (mayRetry && wheelsFor(module, outcomes).length === 0) {
      outcomes = await (this.#configured = this.#fetchConfigured());
    }
    if (fromScript && wheelsFor(module, outcomes).length === 0) {
      const wanted = this.#autoLoaded(module);
      if (wanted) outcomes = [await this.#fetch({ ...wanted, constraints: this.#constraints(outcomes) })];
    }
    const wheels = wheelsFor(module, outcomes);
    if (wheels.length === 0) return { wheels: [], advice: this.#advice(module, outcomes) };
    for (const wheel of wheels) this.#offered.set(wheel.sha256, wheel);
    return {
      wheels: wheels.map(({ name, sha256, url }) => ({ name, sha256, isLibrary: url.endsWith(".zip") })),
    };
  }

  read(sha256: string): Promise<Uint8Array> {
    const wheel = this.#offered.get(sha256);
    if (!wheel) throw new CodemodeError("policy", "No import has led to that wheel.");
    const reading =
      this.#reading.get(sha256) ?? this.#compiler.read(wheel).finally(() => this.#reading.delete(sha256));
    this.#reading.set(sha256, reading);
    return reading;
  }

  /** One by one, so that a bad requirement fails alone. Each keeps the versions that those before it chose. */
  async #fetchConfigured(): Promise<Outcome[]> {
    this.#hasFailures = false;
    const outcomes: Outcome[] = [];
    for (const requirement of this.#options.settings.packages) {
      outcomes.push(
        await this.#fetch({ requirement, constraints: this.#constraints(outcomes), trustsIndex: true }),
      );
    }
    this.#hasFailures = outcomes.some(({ problem }) => problem);
    return outcomes;
  }

  async #fetch(wanted: Wanted): Promise<Outcome> {
    try {
      return { wheels: await this.#fetcher.fetch(wanted) };
    } catch (error) {
      const problem = `The package "${wanted.requirement}" could not be installed. ${messageOf(error)}`;
      if (!this.#options.signal.aborted) this.#options.log("warning", problem);
      return { wheels: [], problem };
    }
  }

  #constraints(earlier: Outcome[]): string[] {
    const asked = this.#options.settings.packages.filter((requirement) => /[<=>]/.test(requirement));
    const chosen = earlier.flatMap(({ wheels }) => wheels.map(({ name, version }) => `${name}==${version}`));
    return [...new Set([...asked, ...chosen])];
  }

  #autoLoaded(module: string): Omit<Wanted, "constraints"> | undefined {
    const { autoLoadPackages, packages } = this.#options.settings;
    if (autoLoadPackages === false) return undefined;
    const known = this.#knownPackage(module);
    const provides = (requirement: string): boolean =>
      [known, packageName(module)].includes(packageName(requirement));
    // The package is in the settings and failed to install, so that failure is reported instead.
    if (packages.some(provides)) return undefined;
    const listed = autoLoadPackages === true ? undefined : autoLoadPackages.find(provides);
    const requirement = listed ?? known;
    // Not every name on Pyodide's list belongs to the same project on an index.
    return requirement
      ? { requirement, trustsIndex: listed !== undefined || ALLOWLIST.has(module) }
      : undefined;
  }

  #knownPackage(module: string): string | undefined {
    const builds = this.#fetcher.builds.filter(({ modules }) => modules.includes(module));
    return (
      ALLOWLIST.get(module) ?? (builds.find(({ name }) => name === packageName(module)) ?? builds[0])?.name
    );
  }

  #advice(module: string, outcomes: Outcome[]): string {
    const problems = outcomes.flatMap(({ problem }) => problem ?? []);
    if (problems.length > 0) return problems.join("\n");
    const known = this.#knownPackage(module);
    const line = `"packages": [${[...this.#options.settings.packages, known ?? "NAME"].map((name) => JSON.stringify(name)).join(", ")}]`;
    const what = known ? `"${known}"` : "its package";
    return (
      `Scripts cannot install packages. Do without ${module}, or ask the user to add ${what} to the "packages" setting. ` +
      `The line for their config is: "codemode": { ${line} }`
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
