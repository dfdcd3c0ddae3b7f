// A server's last offer is kept on disk, so that its tools are known before it is started.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { readRecord } from "../../platform/atomic-file.ts";
import type { ServerConfig } from "../../core/config.ts";
import { stringifyJson } from "../../platform/json.ts";
import { userFolders } from "../../platform/paths.ts";
import { sha256 } from "../../platform/digest.ts";
import { ownSchema } from "../../validation/own-schemas.ts";
import { markUsed, writeCached } from "../cache-files.ts";
import type { Offer } from "./connection.ts";

const VERSION = 1;

export function cachePathOf({ name, file, transport }: ServerConfig): string {
  return join(userFolders().cache, "listings", `${sha256(stringifyJson({ name, file, transport }))}.json`);
}

/** Gives undefined if the file is missing, damaged, incomplete or of another version. */
export function readOffer(path: string): Offer | undefined {
  markUsed(path);
  const stored: unknown = readRecord(path);
  return ownSchema("stored/offer.json")(stored).length === 0 ? (stored as { offer: Offer }).offer : undefined;
}

export function writeOffer(path: string, offer: Offer, mask: (text: string) => string): void {
  const text = stringifyJson({ version: VERSION, offer });
  // Masking could change a default that is later sent, so an offer that quotes a secret is not kept.
  if (mask(text) === text) writeCached(path, text);
  else rmSync(path, { force: true });
}
