// The parts of Emscripten that we use, most of them in its file layer. Pyodide's own typings leave them out.
import type { FileKind, FileStats, OpenFlags } from "../../core/files.ts";

const O_ACCMODE = 0o3;
const O_CREAT = 0o100;
const O_EXCL = 0o200;
const O_TRUNC = 0o1000;
export const O_APPEND = 0o2000;
export const SEEK_CUR = 1;
export const SEEK_END = 2;
export const KIND_BITS: Record<FileKind, number> = { file: 0o100000, folder: 0o40000, link: 0o120000 };

export interface FsNode {
  name: string;
  mode: number;
  parent: FsNode;
  node_ops: object;
  stream_ops: object;
  /** Added by us: the gateway's answer to the lookup that made this node. */
  stats?: FileStats;
  /** Added by us: the names in a folder that is open. */
  listing?: Map<string, FileKind>;
}

export interface FsStream {
  fd: number;
  node: FsNode;
  path: string;
  flags: number;
  position: number;
  getdents?: string[];
}

export interface FsAttributes {
  mode?: number;
  size?: number;
  mtime?: number | null;
}

interface Fs {
  ErrnoError: new (errno: number) => Error;
  createNode(parent: FsNode | null, name: string, mode: number): FsNode;
  getPath(node: FsNode): string;
  isDir(mode: number): boolean;
  closeStream(fd: number): void;
  mkdirTree(path: string): void;
  mount(type: { mount(): FsNode }, options: object, path: string): void;
  chdir(path: string): void;
  hashAddNode: (node: FsNode) => void;
  lookupPath: (path: string, options?: object) => unknown;
  open: (path: string | FsNode, flags: number | string, mode?: number) => FsStream;
}

interface Emscripten {
  FS: Fs;
  HEAPU8: Uint8Array;
  ERRNO_CODES: Record<string, number>;
  mmapAlloc(bytes: number): number;
  HEAPU32: Uint32Array;
  /** The addresses of the C library's variables for the time zone, and the function that fills them. */
  _timezone: number;
  _daylight: number;
  _tzname: number;
  __tzset_js(timezone: number, daylight: number, standardName: number, summerName: number): void;
}

/** This process's one instance. */
export let emscripten: Emscripten;

export function useEmscriptenOf(pyodide: object): void {
  emscripten = Reflect.get(pyodide, "_module");
}

/** Any other exception from a file operation would be fatal to Python. */
export function fileError(errno = "EIO"): Error {
  const { FS, ERRNO_CODES } = emscripten;
  return new FS.ErrnoError(ERRNO_CODES[errno] ?? ERRNO_CODES.EIO ?? 0);
}

export function bytesAt(heap: Int8Array | Uint8Array, offset: number, length: number): Uint8Array {
  return new Uint8Array(heap.buffer, heap.byteOffset + offset, length);
}

/** What `stat` gives C. */
export function statOf({ kind, mode, size, modifiedMs, device, inode }: FileStats): object {
  const time = new Date(modifiedMs);
  const times = { atime: time, mtime: time, ctime: time };
  const blocks = Math.ceil(size / 512);
  return { dev: device, ino: inode, mode: KIND_BITS[kind] | mode, nlink: 1, size, blocks, ...times };
}

/** `flags` are C's bits, or a mode such as "w+" from JavaScript. */
export function openFlagsOf(flags: number | string, mode: number): OpenFlags {
  if (typeof flags === "string") {
    return {
      write: flags !== "r",
      create: flags[0] !== "r",
      truncate: flags[0] === "w",
      append: flags[0] === "a",
    };
  }
  const has = (bits: number): true | undefined => (flags & bits) !== 0 || undefined;
  return {
    write: has(O_ACCMODE),
    create: has(O_CREAT),
    exclusive: has(O_CREAT) && has(O_EXCL),
    truncate: has(O_TRUNC),
    append: has(O_APPEND),
    mode: mode & 0o777,
  };
}
