// The gateway's `fs.*` methods, failing as Emscripten expects.
import { NO_BYTES } from "../../core/frames.ts";
import type { Attributes, FileKind, FileStats, LockKind, OpenFlags } from "../../core/files.ts";
import { notify, type Reply, request } from "../pipe.ts";
import { fileError, type FsAttributes } from "./emscripten.ts";

// The gateway kills a sandbox whose message breaks the schema, so values that a script chooses are checked here first.
const MAX_PATH_CHARS = 4096;
const MAX_TIME_MS = 8e12;

const MAX_CHUNK_BYTES = 1024 * 1024;
/** Writes up to this size need not wait for their reply. */
const SMALL_WRITE_BYTES = 64 * 1024;
/** How late a script may learn that a write failed. */
const MAX_UNANSWERED_WRITES = 64;

export const KIND_BITS: Record<FileKind, number> = { file: 0o100000, folder: 0o40000, link: 0o120000 };
const LOOKING = new Set(["read", "stat", "stat_open", "list", "read_link", "is_writable"]);
const CHANGING = new Set(["set", "make_folder", "rename", "remove"]);

/** Counts this sandbox's other messages. Any of them may have changed a file that is being read ahead. */
let changeCount = 0;
export let openForWriting = 0;
let areChangesForbidden = false;

/** For the trial run of `codemode.save`. A file that is already open can still be written, so it loses nothing. */
export function forbidChanges(isForbidden: boolean): void {
  areChangesForbidden = isForbidden;
}

export function ask<Result>(method: string, params: object, body = NO_BYTES): Reply<Result> {
  beforeSending(method, params);
  const reply = request<Result>(`fs.${method}`, params, body);
  if (reply.error) throw fileError(reply.error.details.errno);
  return reply;
}

/** Does not wait. The gateway takes messages in order, so whatever follows sees its effect. */
export function tell(method: string, params: object, body = NO_BYTES): void {
  beforeSending(method, params);
  notify(`fs.${method}`, params, body);
}

function beforeSending(method: string, params: object): void {
  for (const value of Object.values(params)) {
    if (typeof value === "string" && value.length > MAX_PATH_CHARS) throw fileError("ENAMETOOLONG");
    if (typeof value === "number" && !Number.isSafeInteger(value)) throw fileError("EINVAL");
  }
  if (areChangesForbidden && isChange(method, params)) throw fileError("EROFS");
  if (!LOOKING.has(method)) changeCount++;
}

function isChange(method: string, { write, create, truncate }: OpenFlags): boolean {
  return method === "open" ? Boolean(write || create || truncate) : CHANGING.has(method);
}

/** Undefined where only the owner or the access time would change, which the gateway does not keep. */
export function attributesOf({ mode, size, mtime }: FsAttributes): Attributes | undefined {
  if (size !== undefined) return { size };
  if (mode !== undefined) return { mode: mode & 0o777 };
  return typeof mtime === "number"
    ? { modifiedMs: Math.min(Math.max(0, Math.round(mtime)), MAX_TIME_MS) }
    : undefined;
}

/** What `stat` gives C. */
export function statOf({ kind, mode, size, modifiedMs, device, inode }: FileStats): object {
  const time = new Date(modifiedMs);
  const times = { atime: time, mtime: time, ctime: time };
  const blocks = Math.ceil(size / 512);
  return { dev: device, ino: inode, mode: KIND_BITS[kind] | mode, nlink: 1, size, blocks, ...times };
}

/** A file that the gateway holds open, with fewer round trips than system calls. */
export class RemoteFile {
  readonly handle: number;
  readonly #flags: OpenFlags;
  /** How many descriptors lead to it. */
  users = 1;
  /** What `flock` holds on it. */
  flock: LockKind = "none";
  /** The bytes that follow the last read. Each is given out once, so a second look sees the host's edits. */
  #ahead = NO_BYTES;
  #readEnd = -1;
  #readInOrder = 0;
  #changeCountAtRead = 0;
  #writeEnd = 0;
  /** The first write waits, since it is the likeliest to fail. */
  #unansweredWrites = MAX_UNANSWERED_WRITES;

  constructor(path: string, flags: OpenFlags) {
    this.#flags = flags;
    this.handle = ask<number>("open", { path, ...flags }).result;
    if (flags.write) openForWriting++;
  }

  get isWritable(): boolean {
    return this.#flags.write === true;
  }

  /** Fills `target`, unless the file ends first. Gives the number of bytes. */
  read(target: Uint8Array, position: number): number {
    if (position !== this.#readEnd || this.#changeCountAtRead !== changeCount) {
      this.#ahead = NO_BYTES;
      this.#readInOrder = 0;
      this.#changeCountAtRead = changeCount;
    }
    let filled = this.#takeAhead(target);
    for (let hasMore = true; hasMore && filled < target.length;) {
      // The longer a file is read in order, the more is fetched at once.
      const length = Math.min(Math.max(target.length - filled, this.#readInOrder), MAX_CHUNK_BYTES);
      this.#ahead = ask("read", { handle: this.handle, position: position + filled, length }).body;
      hasMore = this.#ahead.length === length;
      filled += this.#takeAhead(target.subarray(filled));
    }
    this.#readEnd = position + filled;
    this.#readInOrder += filled;
    return filled;
  }

  /** Gives the position after the write, which in append mode only the gateway knows. */
  write(bytes: Uint8Array, position: number): number {
    const handle = this.handle;
    if (bytes.length <= SMALL_WRITE_BYTES && this.#unansweredWrites++ < MAX_UNANSWERED_WRITES) {
      tell("write_later", { handle, position }, bytes);
      this.#writeEnd = (this.#flags.append ? this.#writeEnd : position) + bytes.length;
      return this.#writeEnd;
    }
    // After a failure here, the next write waits as well.
    this.#unansweredWrites = MAX_UNANSWERED_WRITES;
    for (let sent = 0; sent < bytes.length; sent += MAX_CHUNK_BYTES) {
      const chunk = bytes.subarray(sent, sent + MAX_CHUNK_BYTES);
      this.#writeEnd = ask<number>("write", { handle, position: position + sent }, chunk).result;
    }
    this.#unansweredWrites = 0;
    return this.#writeEnd;
  }

  close(): void {
    if (--this.users > 0) return;
    if (!this.#flags.write) return tell("close", { handle: this.handle });
    openForWriting--;
    ask("close", { handle: this.handle });
  }

  #takeAhead(target: Uint8Array): number {
    const taken = this.#ahead.subarray(0, target.length);
    target.set(taken);
    this.#ahead = this.#ahead.subarray(taken.length);
    return taken.length;
  }
}
