// What files hold at one point of a run, as far as its reads and writes tell. A text in doubt is forgotten.
import { posix, win32 } from "node:path";
import type { CallRecord } from "../../../core/calls.ts";
import { isObject, isText, jsonIn, mapText, stringifyJson } from "../../../platform/json.ts";
import { entryOf } from "../../../platform/maps.ts";
import { bodyText, unwrap } from "../../dispatch/unwrap.ts";
import { editsIn } from "./edits.ts";

export const CONTENT = /^(contents?|text|body)$/;
const PATH = /^(path|file_?(path|name)?)$/i;
/** These arguments of a write do not say which file it is. */
const REMARK = /^(message|sha)$/;
const READS_FILE = /read|content|^cat$|get_?file$/i;
const READS_ABOUT_FILE = /info|meta|stat|list|dir|media/i;

/** `source` completes "against …". */
export type Known = { text: string; source: string; isWritten: boolean };

/** Two calls are about the same file if `path` and `place` are equal. They may be if `name` is. */
type File = { server: string; path: string; place: string; name: string; isAbsolute: boolean };
type Entry = { place: string; known: Known | CallRecord };

export class KnownTexts {
  /** By `shelfOf`, then by path. A read's result is decoded only when a write needs it. */
  readonly #shelves = new Map<string, Map<string, Entry>>();
  /** The servers through which a text has become known. */
  readonly #servers = new Set<string>();
  readonly #maxNesting: number;

  constructor(maxNesting: number) {
    this.#maxNesting = maxNesting;
  }

  get isEmpty(): boolean {
    return this.#shelves.size === 0;
  }

  noteRead(read: CallRecord): void {
    const { name } = read.tool;
    const file = READS_FILE.test(name) && !READS_ABOUT_FILE.test(name) ? fileOf(read) : undefined;
    if (file) this.#put(file, read);
  }

  of(write: CallRecord): Known | undefined {
    const file = fileOf(write);
    const entry = file && this.#shelves.get(shelfOf(file))?.get(file.path);
    if (!entry || entry.place !== file.place) return undefined;
    const found = entry.known;
    if ("text" in found) return found;
    const text = textIn(found, this.#maxNesting);
    return text === undefined ? undefined : { text, source: `what call #${found.id} read`, isWritten: false };
  }

  /** `text` is what the write leaves in its file, if that is known. */
  noteWrite(write: CallRecord, text: string | undefined): void {
    const file = fileOf(write);
    if (!file) return this.noteOther(write);
    // A relative path may lead to the same file as an absolute one.
    this.#shelves.delete(shelfOf({ ...file, isAbsolute: !file.isAbsolute }));
    if (text === undefined) this.#shelves.delete(shelfOf(file));
    else this.#put(file, { text, source: "the earlier write to that file", isWritten: true });
  }

  /** A write of another kind may move or remove any file of its server, and any file that it names. */
  noteOther({ tool, arguments: args }: CallRecord): void {
    if (this.#servers.has(tool.server)) return this.forgetAll();
    mapText(args, (text) => {
      for (const isAbsolute of [true, false])
        this.#shelves.delete(shelfOf({ name: nameOf(text), isAbsolute }));
    });
  }

  forgetAll(): void {
    this.#shelves.clear();
  }

  #put(file: File, known: Known | CallRecord): void {
    this.#servers.add(file.server);
    entryOf(this.#shelves, shelfOf(file), () => new Map()).set(file.path, { place: file.place, known });
  }
}

function nameOf(path: string): string {
  return win32.basename(path).toLowerCase();
}

function shelfOf({ name, isAbsolute }: Pick<File, "name" | "isAbsolute">): string {
  return `${isAbsolute} ${name}`;
}

/**
 * The call's other arguments make up the file's `place`. So a read of only the first lines, or of another branch,
 * never counts as a read of the file that a write changes.
 */
function fileOf({ tool, arguments: args = {} }: CallRecord): File | undefined {
  const pathKey = Object.keys(args).find((name) => PATH.test(name) && isText(args[name]));
  if (pathKey === undefined) return undefined;
  const path = posix.normalize((args[pathKey] as string).replaceAll("\\", "/"));
  const ofEdits = new Set(editsIn(args).flatMap(({ path: [name] }) => [name, `old${name!.slice(3)}`]));
  const place = Object.keys(args)
    .filter((name) => name !== pathKey && !CONTENT.test(name) && !REMARK.test(name) && !ofEdits.has(name))
    .toSorted()
    .map((name) => [name, args[name]]);
  return {
    server: tool.server,
    path,
    place: stringifyJson([tool.server, place]),
    name: nameOf(path),
    isAbsolute: /^([a-z]:)?\//i.test(path),
  };
}

function textIn({ tool, result }: CallRecord, maxNesting: number): string | undefined {
  if (!result) return undefined;
  const reply = unwrap(tool, result, maxNesting);
  if (reply.result.kind === "blocks" || reply.result.extras?.some((type) => type !== "text"))
    return undefined;
  const text = bodyText(reply);
  if (reply.result.kind === "text") return result.content.length === 1 ? text : undefined;
  // JSON that comes as text may be the file, or a record about it.
  if (result.structuredContent === undefined) return undefined;
  const data = jsonIn(text);
  const content = isObject(data) && !("encoding" in data) ? data.content : data;
  return isText(content) ? content : undefined;
}
