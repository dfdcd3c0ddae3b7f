import type { FileKind, FileStats, OpenFlags } from "../../core/files.ts";
import {
  bytesAt,
  emscripten,
  fileError,
  type FsAttributes,
  type FsNode,
  type FsStream,
} from "./emscripten.ts";
import { ask, attributesOf, RemoteFile, statOf } from "./gateway.ts";

export const O_APPEND = 0o2000;
const SEEK_CUR = 1;
const SEEK_END = 2;

export type FileStream = FsStream & { file: RemoteFile };

/** Emscripten's operations on an open file. `opening` gives the flags of the `open` that is under way. */
export function fileStreamOps(opening: () => OpenFlags): object {
  const stat = ({ file: { handle } }: FileStream): FileStats =>
    ask<FileStats>("stat_open", { handle }).result;
  return {
    open: closingOnFailure((stream) => {
      stream.file = new RemoteFile(stream.path, opening());
      // The gateway appends. Emscripten would ask it for the file's size before each write.
      stream.flags &= ~O_APPEND;
    }),
    dup: ({ file }: FileStream) => file.users++,
    close: ({ file }: FileStream) => file.close(),
    fsync: ({ file }: FileStream) => void ask("flush", { handle: file.handle }),
    getattr: (stream: FileStream) => statOf(stat(stream)),
    setattr({ file }: FileStream, wanted: FsAttributes): void {
      const attributes = attributesOf(wanted);
      if (attributes) ask("set_open", { handle: file.handle, ...attributes });
    },
    llseek(stream: FileStream, offset: number, whence: number): number {
      const position = whence === SEEK_END ? stat(stream).size + offset : seek(stream, offset, whence);
      if (position < 0) throw fileError("EINVAL");
      return position;
    },
    read: ({ file }: FileStream, heap: Int8Array, offset: number, length: number, position: number) =>
      file.read(bytesAt(heap, offset, length), position),
    write(stream: FileStream, heap: Int8Array, offset: number, length: number, position: number): number {
      if (length === 0) return 0;
      const end = stream.file.write(bytesAt(heap, offset, length), position);
      // An append lands at the file's end. Emscripten adds `length` to this.
      if (end !== position + length) stream.position = end - length;
      return length;
    },
    mmap({ file }: FileStream, length: number, position: number): object {
      const ptr = emscripten.mmapAlloc(length);
      if (!ptr) throw fileError("ENOMEM");
      file.read(bytesAt(emscripten.HEAPU8, ptr >>> 0, length), position);
      return { ptr, allocated: true };
    },
    msync({ file }: FileStream, bytes: Uint8Array, position: number, length: number): void {
      file.write(bytes.subarray(0, length), position);
    },
  };
}

/** Emscripten's operations on an open folder. */
export const FOLDER_OPS = {
  open: closingOnFailure((stream) => {
    // Emscripten looks up each name that it lists. On this copy of the node, that costs no round trip.
    const listing = listingOf(stream.path);
    const copy: FsNode = Object.assign(Object.create(stream.node), { listing, stats: undefined });
    // A root is known by being its own parent.
    if (copy.parent === stream.node) copy.parent = copy;
    stream.node = copy;
    stream.getdents = [".", "..", ...listing.keys()];
  }),
  llseek: seek,
};

export function listingOf(path: string): Map<string, FileKind> {
  return new Map(ask<[string, FileKind][]>("list", { path }).result);
}

function seek(stream: FsStream, offset: number, whence: number): number {
  return whence === SEEK_CUR ? stream.position + offset : offset;
}

/** Emscripten has given out a descriptor before it calls `open`, and would leak it. */
function closingOnFailure(open: (stream: FileStream) => void): (stream: FileStream) => void {
  return (stream) => {
    try {
      open(stream);
    } catch (error) {
      emscripten.FS.closeStream(stream.fd);
      throw error;
    }
  };
}
