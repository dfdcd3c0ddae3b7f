// What was compiled from a description is kept on disk, so that a later start neither parses nor fetches it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { ApiConfig } from "../../core/config.ts";
import { userFolders, version } from "../../platform/paths.ts";
import { sha256 } from "../../platform/digest.ts";
import { markUsed, writeCached } from "../cache-files.ts";
import type { Stamp } from "./reader.ts";

const VERSION = 2;

export interface Compilation {
  stamps: Stamp[];
  compiled: unknown;
}

/** Credentials are part of the key, since a server may describe itself differently to each account. */
function pathOf({ name, kind, description, transport, security, account }: ApiConfig): string {
  const whose = account ? [transport.url, account.id] : transport;
  const key = sha256(JSON.stringify([version, name, kind, description, whose, Object.keys(security)]));
  return join(userFolders().cache, "apis", `${key}.json`);
}

/** Gives undefined if the file is missing, damaged or of another version. */
export function readCompilation(api: ApiConfig): Compilation | undefined {
  const path = pathOf(api);
  markUsed(path);
  try {
    const stored = JSON.parse(readFileSync(path, "latin1"));
    return stored.version === VERSION && Array.isArray(stored.stamps) ? stored : undefined;
  } catch {
    return undefined;
  }
}

/** The file is plain ASCII, which takes half the memory as a string and is quicker to read. */
export function writeCompilation(api: ApiConfig, compilation: Compilation): void {
  const text = JSON.stringify({ version: VERSION, ...compilation });
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  writeCached(pathOf(api), text.replaceAll(/[^ -~]/g, escape));
}
