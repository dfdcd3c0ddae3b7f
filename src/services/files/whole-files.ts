import { posix } from "node:path";
import { CodemodeError } from "../../core/errors.ts";
import { FIXED_LIMITS, MB } from "../../core/limits.ts";
import type { Files } from "../../core/workspace.ts";
import { refusal, withGuestPath } from "./errors.ts";
import type { FileSystem } from "./file-system.ts";
import { normalize } from "./guest-paths.ts";

/** What tools in the gateway need of a file system. */
export function wholeFiles(files: FileSystem): Files {
  function makeFolders(path: string): void {
    try {
      files.stat(path, "follow");
    } catch (error) {
      if (!(error instanceof CodemodeError) || error.details.errno !== "ENOENT") throw error;
      makeFolders(posix.dirname(path));
      files.makeFolder(path);
    }
  }

  function writePieces(path: string, pieces: Iterable<Uint8Array>): void {
    files.withFile(path, { write: true, create: true }, (file) => {
      let size = 0;
      for (const piece of pieces) size = file.write(size, piece);
      // Cut afterwards, so that a write which is refused leaves the old content.
      file.set({ size });
    });
  }

  return {
    stat: atPath((path) => files.stat(path, "follow")),
    list: atPath((path) => files.list(path)),
    readFile: atPath((path) =>
      files.withFile(path, {}, (file) => {
        const { size } = file.stat();
        checkSize(path, size);
        return file.read(0, size);
      }),
    ),
    readPart: atPath((path, position: number, maxBytes: number) =>
      files.withFile(path, {}, (file) => {
        const left = Math.max(0, file.stat().size - position);
        return file.read(position, Math.min(maxBytes, left));
      }),
    ),
    writeFile: atPath((path, content: Uint8Array) => {
      checkSize(path, content.length);
      makeFolders(posix.dirname(normalize(path)));
      writePieces(path, [content]);
    }),
    writePieces: atPath(writePieces),
    makeFolders: atPath((path) => makeFolders(normalize(path))),
    remove: atPath((path) => files.remove(path)),
  };
}

function checkSize(path: string, bytes: number): void {
  const maxMb = FIXED_LIMITS.builtinFileBytes / MB;
  if (bytes > maxMb * MB) {
    throw refusal("EFBIG", `${path} is too large: the limit is ${maxMb} MB. Use open(), which has none.`);
  }
}

function atPath<Rest extends unknown[], T>(
  action: (path: string, ...rest: Rest) => T,
): (path: string, ...rest: Rest) => T {
  return (path, ...rest) => {
    try {
      return action(path, ...rest);
    } catch (error) {
      throw withGuestPath(error, path);
    }
  };
}
