import { messageOf } from "../../platform/errors.ts";
import type { GuestRequest, Service } from "../../core/sandbox.ts";
import { pyodideVersion } from "./builds.ts";
import type { PackageCache } from "./cache.ts";
import { type PackageOptions, runTask } from "./options.ts";
import type { Wheel } from "./wheel.ts";

/** A smaller wheel compiles about as fast as a sandbox starts. */
const WORTHWHILE_BYTES = 100_000;

/** Most of a first import is decompressing and compiling. That is done once, in the background, for later sessions. */
export class WheelCompiler {
  readonly #cache: PackageCache;
  readonly #options: PackageOptions;
  readonly #started = new Set<string>();
  #queue = Promise.resolve();

  constructor(cache: PackageCache, options: PackageOptions) {
    this.#cache = cache;
    this.#options = options;
  }

  /** The wheel uncompressed and with its bytecode where that is ready, else as it is. */
  async read(wheel: Wheel): Promise<Uint8Array> {
    const key = `${pyodideVersion}-${wheel.sha256}`;
    const compiled = await this.#cache.compiled(key);
    if (compiled) return compiled;
    const source = await this.#cache.wheel(wheel);
    if (source.length >= WORTHWHILE_BYTES && !this.#started.has(key)) {
      this.#started.add(key);
      this.#queue = this.#queue
        .then(() => this.#compile(source, key))
        .catch((error: unknown) =>
          this.#options.log("debug", `${wheel.name} was not compiled: ${messageOf(error)}`),
        );
    }
    return source;
  }

  async #compile(source: Uint8Array, key: string): Promise<void> {
    const service: Service = {
      "packages.source": () => ({ body: source }),
      "packages.compiled": ({ body }: GuestRequest<never>) => this.#cache.saveCompiled(key, body),
    };
    await runTask({ compile: true }, service, this.#options);
  }
}
