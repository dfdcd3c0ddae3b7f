import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { userFolders } from "../../../src/platform/paths.ts";
import { tempFolder } from "../../support/folders.ts";

/** An `XDG_CACHE_HOME` with no other test's listings, which still has the sandbox's snapshot. */
export function ownCache(): string {
  const [home, snapshots] = [tempFolder(), join(userFolders().cache, "snapshots")];
  mkdirSync(snapshots, { recursive: true });
  mkdirSync(join(home, "codemode"));
  symlinkSync(snapshots, join(home, "codemode/snapshots"), "junction");
  return home;
}
