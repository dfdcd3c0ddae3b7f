// The gateway's `fs.*` methods, failing as Emscripten expects.
import { NO_BYTES } from "../../core/frames.ts";
import type { Attributes, FileKind, FileStats } from "../../core/files.ts";
import { notify, type Reply, request } from "../pipe.ts";
import { fileError, type FsAttributes } from "./emscripten.ts";

// The gateway kills a sandbox whose message breaks the schema, so values that a script chooses are checked here first.
const MAX_PATH_CHARS = 4096;
const MAX_TIME_MS = 8e12;

export const KIND_BITS: Record<FileKind, number> = { file: 0o100000, folder: 0o40000, link: 0o120000 };
const LOOKING = new Set(["read", "stat", "stat_open", "list", "read_link"]);

/** Counts this sandbox's other messages. Any of them may have changed a file that is being read ahead. */
export let changeCount = 0;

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
  if (!LOOKING.has(method)) changeCount++;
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
