// The parts of Emscripten that we use, most of them in its file layer. Pyodide's own typings leave them out.
import type { FileKind, FileStats } from "../../core/files.ts";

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
  stream_ops: {
    llseek(stream: FsStream, offset: number, whence: number): number;
    fsync?(stream: FsStream): void;
  };
}

export interface FsAttributes {
  mode?: number;
  size?: number;
  mtime?: number | null;
}

interface Fs {
  ErrnoError: new (errno: number) => Error & { errno: number };
  createNode(parent: FsNode | null, name: string, mode: number): FsNode;
  getPath(node: FsNode): string;
  isDir(mode: number): boolean;
  getStream(fd: number): FsStream | undefined;
  closeStream(fd: number): void;
  mkdirTree(path: string): void;
  mount(type: { mount(): FsNode }, options: object, path: string): void;
  chdir(path: string): void;
  /** Gives an errno, or 0. `wanted` is made of the letters r, w and x. */
  nodePermissions: (node: FsNode, wanted: string) => number;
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
  /** The address of C's two pointers to the names of standard and daylight time. */
  _tzname: number;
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

export function hasErrno(error: unknown, errno: string): boolean {
  return error instanceof emscripten.FS.ErrnoError && error.errno === emscripten.ERRNO_CODES[errno];
}

/** Gives what a system call would: 0, or the negative errno of a `fileError`. */
export function asSystemCall(action: () => void): number {
  try {
    action();
    return 0;
  } catch (error) {
    if (error instanceof emscripten.FS.ErrnoError) return -error.errno;
    throw error;
  }
}

export function bytesAt(heap: Int8Array | Uint8Array, offset: number, length: number): Uint8Array {
  return new Uint8Array(heap.buffer, heap.byteOffset + offset, length);
}
