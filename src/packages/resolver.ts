import type { GuestRequest, SandboxPool, Service } from "../core/sandbox.ts";
import type { Build } from "./builds.ts";
import type { PackageCache } from "./cache.ts";
import type { Downloader } from "./downloader.ts";
import { runProgram } from "./program.ts";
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

const PAGE_TYPES = "application/vnd.pypi.simple.v1+json, text/html;q=0.1";

/**
 * The wheels that a requirement needs, its own first, as micropip chooses them. Those from an index are in
 * the cache afterwards. Only this sandbox may name URLs for the gateway to fetch.
 */
export async function resolve(
  task: Task,
  { pool, downloader, cache, micropip, signal }: ResolverParts,
): Promise<Wheel[]> {
  let wheels: Wheel[] = [];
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
  };
  await runProgram("_packages_main", service, { pool, signal });
  return wheels;
}
