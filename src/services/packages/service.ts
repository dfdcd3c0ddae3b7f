import { readFileSync } from "node:fs";
import { distFile } from "../../platform/paths.ts";
import type { GuestRequest, Service } from "../../core/sandbox.ts";
import type { PackageFinder } from "./finder.ts";
import type { PackageOptions } from "./options.ts";

/** Packages and time zones for scripts. Nothing is loaded or fetched before an import needs it. */
export function packageService(options: PackageOptions): Service {
  let loading: Promise<PackageFinder> | undefined;
  const finder = (): Promise<PackageFinder> =>
    (loading ??= import("./finder.ts").then(({ PackageFinder }) => new PackageFinder(options)));
  return {
    "packages.find": async ({ params }: GuestRequest<{ module: string; fromScript: boolean }>) => ({
      result: await (await finder()).find(params.module, params.fromScript),
    }),
    "packages.read": async ({ params }: GuestRequest<{ sha256: string }>) => ({
      body: await (await finder()).read(params.sha256),
    }),
    "packages.zones": () => ({ body: readFileSync(distFile("tzdata.zip")) }),
  };
}
