import { existsSync } from "node:fs";
import { usageError } from "../../core/errors.ts";
import { type HostName, HOSTS } from "../hosts/table.ts";
import { hostPlaces } from "../places.ts";

export const SETUP_HOSTS = Object.keys(HOSTS) as SetupHost[];

export type SetupHost = HostName;

/** The only host that has a config here. */
export function soleHost(cwd: string): SetupHost {
  const found = SETUP_HOSTS.filter((host) =>
    hostPlaces(HOSTS[host], cwd).some(({ path }) => existsSync(path)),
  );
  const [host, other] = found;
  if (host && !other) return host;
  const cause = host ? "Several hosts have a config here" : "No host has a config here";
  throw usageError(`${cause}. Choose one with --host: ${(host ? found : SETUP_HOSTS).join(", ")}.`);
}
