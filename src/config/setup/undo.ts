import { rmSync } from "node:fs";
import { stringifyJson } from "../../core/json.ts";
import { type Document, objectAt, readDocument } from "../document.ts";
import { HOSTS } from "../hosts/table.ts";
import { hostPlaces } from "../places.ts";
import { isOwnEntry } from "../servers/own-entry.ts";
import { encodeLike, readTextFile } from "../text-file.ts";
import { isAsLeft } from "./apply.ts";
import type { SetupHost } from "./hosts.ts";
import { textAt, withoutProperty, withProperty } from "./json-edit.ts";
import { ENTRY_NAME } from "./plan.ts";
import { backUp, readReceipt, type Receipt, removeReceipt, replaceHostFile } from "./receipt.ts";
import { readStore, STORE_KEY } from "./store.ts";

export interface Undo {
  receipt: Receipt;
  /** The file's next content. None where `init` made the file, and it is to go. */
  bytes: Uint8Array | undefined;
  /** Left out where the file is restored byte for byte. */
  merge?: { returning: string[]; clashing: string[] };
}

/** Reads, and writes nothing. */
export async function planUndo(host: SetupHost, cwd: string): Promise<Undo[]> {
  const files = new Set(hostPlaces(HOSTS[host], cwd).map((place) => place.path));
  return Promise.all([...files].flatMap((file) => readReceipt(file) ?? []).map(planFileUndo));
}

/** Gives the backups of the stores, which it removes. */
export function applyUndo({ receipt, bytes }: Undo): string[] {
  const current = readTextFile(receipt.file);
  if (current) backUp(receipt.file, current.bytes);
  if (bytes) replaceHostFile(receipt.file, bytes);
  else rmSync(receipt.file, { force: true });
  const backups = receipt.lists.flatMap(({ store }) => {
    const file = readTextFile(store);
    const backup = file ? [backUp(store, file.bytes)] : [];
    rmSync(store, { force: true });
    return backup;
  });
  removeReceipt(receipt.file);
  return backups;
}

async function planFileUndo(receipt: Receipt): Promise<Undo> {
  const document = await readDocument(receipt.file);
  if (document && isAsLeft(receipt, document.bytes)) {
    const bytes = receipt.backup === null ? undefined : readTextFile(receipt.backup)?.bytes;
    if (bytes || receipt.backup === null) return { receipt, bytes };
  }
  return merged(receipt, document);
}

async function merged(receipt: Receipt, document: Document | undefined): Promise<Undo> {
  let text = document?.text ?? "";
  const returning: string[] = [];
  const clashing: string[] = [];
  for (const { keys, store: path, earlier } of receipt.lists) {
    const listed = { ...objectAt(document?.content, keys) };
    if (isOwnEntry(listed[ENTRY_NAME])) {
      delete listed[ENTRY_NAME];
      text = withoutProperty(text, [...keys, ENTRY_NAME]);
      if (earlier) text = withProperty(text, [...keys, earlier.name], earlier.text);
    }
    const store = await readStore(path);
    for (const [name, entry] of Object.entries(store.servers)) {
      if (!Object.hasOwn(listed, name)) {
        returning.push(name);
        text = withProperty(
          text,
          [...keys, name],
          textAt(store.text, [STORE_KEY, name]) ?? stringifyJson(entry),
        );
      } else if (stringifyJson(listed[name]) !== stringifyJson(entry)) {
        clashing.push(name);
      }
    }
  }
  return {
    receipt,
    bytes: document ? encodeLike(document, text) : Buffer.from(text || "{}\n"),
    merge: { returning, clashing },
  };
}
