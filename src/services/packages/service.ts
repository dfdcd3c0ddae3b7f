import { readFileSync } from "node:fs";
import { distFile } from "../../platform/paths.ts";
import type { Handler, Service } from "../../core/sandbox.ts";
import type { PackageOptions } from "./fetcher.ts";

/** Packages and time zones for scripts. Nothing is loaded or fetched before an import needs it. */
export function packageService(options: PackageOptions): Service {
  let finder: Promise<Service> | undefined;
  const onDemand =
    (method: string): Handler =>
    async (request) => {
      finder ??= import("./finder.ts").then(({ finderService }) => finderService(options));
      return (await finder)[method]!(request);
    };
  return {
    "packages.find": onDemand("packages.find"),
    "packages.read": onDemand("packages.read"),
    "packages.zones": () => ({ body: readFileSync(distFile("tzdata.zip")) }),
  };
}
