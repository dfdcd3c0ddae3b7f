// Most of a first import is decompressing and compiling. That is done once, in the background, for later sessions.
import { messageOf } from "../../platform/errors.ts";
import type { GuestRequest, Service } from "../../core/sandbox.ts";
import { pyodideVersion } from "./builds.ts";
import type { PackageCache } from "./cache.ts";
import { type PackageOptions, runTask } from "./options.ts";
import type { Wheel } from "./wheel.ts";

/** A smaller wheel compiles about as fast as a sandbox starts. */
const WORTHWHILE_BYTES = 100_000;

/** Reads a wheel uncompressed and with its bytecode where that is ready, else as it is. */
export function wheelReader(
  cache: PackageCache,
  options: PackageOptions,
): (wheel: Wheel) => Promise<Uint8Array> {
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
