import type { FileKind, OpenFlags } from "../../core/files.ts";
import {
  type Emscripten,
  type FsAttributes,
  type FsNode,
  type FsStream as BareStream,
  O_APPEND,
  SEEK_CUR,
  SEEK_END,
  statOf,
} from "./emscripten.ts";
import { attributesOf, type Gateway } from "./gateway.ts";
import { RemoteFile } from "./remote-file.ts";

type FsStream = BareStream & { file: RemoteFile };

/** Emscripten's operations on an open file. `opening` gives the flags of the `open` that is under way. */
export function fileStreamOps(emscripten: Emscripten, gateway: Gateway, opening: () => OpenFlags): object {
  return {
    open: closingOnFailure(emscripten, (stream) => {
      stream.file = new RemoteFile(gateway, stream.path, opening());
      // The gateway appends. Emscripten would ask it for the file's size before each write.
      stream.flags &= ~O_APPEND;
    }),
    dup: (stream: FsStream) => stream.file.share(),
    close: (stream: FsStream) => stream.file.close(),
    fsync: (stream: FsStream) => stream.file.flush(),
    getattr: (stream: FsStream) => statOf(stream.file.stat()),
    setattr(stream: FsStream, wanted: FsAttributes): void {
      const attributes = attributesOf(wanted);
      if (attributes) stream.file.set(attributes);
    },
    llseek(stream: FsStream, offset: number, whence: number): number {
      const position = whence === SEEK_END ? stream.file.stat().size + offset : seek(stream, offset, whence);
      if (position < 0) throw gateway.error("EINVAL");
      return position;
    },
    read: (stream: FsStream, heap: Int8Array, offset: number, length: number, position: number) =>
      stream.file.read(bytesOf(heap, offset, length), position),
    write(stream: FsStream, heap: Int8Array, offset: number, length: number, position: number): number {
      if (length === 0) return 0;
      const end = stream.file.write(bytesOf(heap, offset, length), position);
      // An append lands at the file's end. Emscripten adds `length` to this.
      if (end !== position + length) stream.position = end - length;
      return length;
    },
    mmap(stream: FsStream, length: number, position: number): object {
      const ptr = emscripten.mmapAlloc(length);
      if (!ptr) throw gateway.error("ENOMEM");
      stream.file.read(bytesOf(emscripten.HEAPU8, ptr >>> 0, length), position);
      return { ptr, allocated: true };
    },
    msync(stream: FsStream, bytes: Uint8Array, position: number, length: number): void {
      stream.file.write(bytes.subarray(0, length), position);
    },
  };
}

/** Emscripten's operations on an open folder. */
export function folderStreamOps(emscripten: Emscripten, gateway: Gateway): object {
  return {
    open: closingOnFailure(emscripten, (stream) => {
      // Emscripten looks up each name that it lists. On this copy of the node, that costs no round trip.
      const listing = new Map(gateway.ask<[string, FileKind][]>("list", { path: stream.path }).result);
      const copy: FsNode = Object.assign(Object.create(stream.node), { listing, stats: undefined });
      // A root is known by being its own parent.
      if (copy.parent === stream.node) copy.parent = copy;
      stream.node = copy;
      stream.getdents = [".", "..", ...listing.keys()];
    }),
    llseek: seek,
  };
}

function seek(stream: FsStream, offset: number, whence: number): number {
  return whence === SEEK_CUR ? stream.position + offset : offset;
}

/** Emscripten has given out a descriptor before it calls `open`, and would leak it. */
function closingOnFailure({ FS }: Emscripten, open: (stream: FsStream) => void): (stream: FsStream) => void {
  return (stream) => {
    try {
      open(stream);
    } catch (error) {
      FS.closeStream(stream.fd);
      throw error;
    }
  };
}

function bytesOf(heap: Int8Array | Uint8Array, offset: number, length: number): Uint8Array {
  return new Uint8Array(heap.buffer, heap.byteOffset + offset, length);
}
