import { existsSync, realpathSync, rmSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { writeFileAtomic } from "../../core/atomic-file.ts";
import { CodemodeError, messageOf } from "../../core/errors.ts";
import { userFolders } from "../../core/paths.ts";
import { readRecord, sha256 } from "../record.ts";

const RECEIPT_VERSION = 1;

/** What `init` did to one host file, for `--undo`. */
export interface Receipt {
  file: string;
  /** The file before `init`. Null where there was none. */
  backup: string | null;
  /** Of the file as `init` left it. Null once the backup no longer holds all that the user has. */
  sha256: string | null;
  lists: {
    keys: string[];
    store: string;
    storeSha256: string;
    /** The user's own entry for codemode, which `init` replaced. */
    earlier?: { name: string; text: string };
  }[];
}

export function readReceipt(file: string): Receipt | undefined {
  return readRecord(receiptPath(file), RECEIPT_VERSION) as Receipt | undefined;
}

export function writeReceipt(receipt: Receipt): void {
  writeFileAtomic(
    receiptPath(receipt.file),
    JSON.stringify({ version: RECEIPT_VERSION, ...receipt }, undefined, 2),
  );
}

export function removeReceipt(file: string): void {
  rmSync(receiptPath(file), { force: true });
}

/** Keeps a private copy, which nothing deletes, and gives its path. */
export function backUp(file: string, bytes: Uint8Array): string {
  const path = join(userFolders().state, "backups", `${sha256(bytes).slice(0, 12)}-${basename(file)}`);
  writeFileAtomic(path, bytes);
  return path;
}

/** Keeps the file's mode, and a link to it, as dotfile managers make. */
export function replaceHostFile(file: string, bytes: Uint8Array): void {
  try {
    if (existsSync(file)) writeFileAtomic(realpathSync(file), bytes, statSync(file).mode & 0o777);
    else writeFileAtomic(file, bytes);
  } catch (error) {
    throw new CodemodeError("config", `Cannot write ${file}, which is unchanged: ${messageOf(error)}`);
  }
}

function receiptPath(file: string): string {
  return join(userFolders().state, "init", `${sha256(file).slice(0, 32)}.json`);
}
