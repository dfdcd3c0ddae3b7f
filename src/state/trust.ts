import { existsSync, realpathSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { userFolders } from "../platform/paths.ts";
import { readRecord, writeRecord } from "./record.ts";
import { sha256 } from "../platform/digest.ts";

const VERSION = 1;

/** Each trusted file has its own record here, so that two commands at once cannot overwrite each other's. */
export function trustFolder(): string {
  return join(userFolders().state, "trust");
}

/** The fingerprint that `file` had when the user trusted it. */
export function trustedFingerprint(file: string): unknown {
  try {
    return readRecord(recordPath(file), VERSION)?.sha256;
  } catch {
    // A record that cannot be read trusts nothing. `codemode trust` reports what is wrong with it.
    return undefined;
  }
}

export function saveTrust(file: string, fingerprint: string): void {
  // Reading throws for a record that is damaged or from another version, which must not be overwritten.
  readRecord(recordPath(file), VERSION);
  writeRecord(recordPath(file), VERSION, { file, sha256: fingerprint });
}

/** Returns whether the file had been trusted. */
export function revokeTrust(file: string): boolean {
  const wasTrusted = existsSync(recordPath(file));
  rmSync(recordPath(file), { force: true });
  return wasTrusted;
}

function recordPath(file: string): string {
  // Trust is tied to the real folder, because the same command can start another program in another folder.
  const folder = existsSync(dirname(file)) ? realpathSync(dirname(file)) : dirname(file);
  return join(trustFolder(), `${sha256(join(folder, basename(file))).slice(0, 32)}.json`);
}
