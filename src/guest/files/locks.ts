// The lock commands of `fcntl`, which Emscripten answers with success and nothing else. The gateway keeps the locks.
import type { FileLock, LockKind } from "../../core/files.ts";
import { replaceImport } from "../imports.ts";
import { isInterrupted } from "../pipe.ts";
import { asSystemCall, emscripten, fileError, type FsStream, hasErrno } from "./emscripten.ts";
import { ask, tell } from "./gateway.ts";
import type { FileStream } from "./streams.ts";

type Action = "test" | "try" | "wait";

/** F_GETLK, F_SETLK and F_SETLKW, and then their forms for locks that belong to the open file. */
const COMMANDS: Record<number, [Action, isOfFile: boolean]> = {
  12: ["test", false],
  13: ["try", false],
  14: ["wait", false],
  36: ["test", true],
  37: ["try", true],
  38: ["wait", true],
};
/** F_RDLCK, F_WRLCK and F_UNLCK. */
const KINDS: LockKind[] = ["read", "write", "none"];
/** Where the fields of C's `struct flock` are. */
const FIELDS = { kind: 0, whence: 2, start: 8, length: 16 };

/** C's `flock` never leaves WebAssembly, so _flock.py sends it as this command. */
const FLOCK_COMMAND = 0x464c;
const [LOCK_SH, LOCK_EX, LOCK_NB, LOCK_UN] = [1, 2, 4, 8];
const FLOCK_KINDS: Record<number, LockKind> = { [LOCK_SH]: "read", [LOCK_EX]: "write", [LOCK_UN]: "none" };

/** `isServed` tells the gateway's files from those in memory, which no other session can see. */
export function serveLocks(isServed: (stream: FsStream) => boolean): void {
  const fcntl = replaceImport("__syscall_fcntl64", (descriptor: number, command: number, rest: number) => {
    const stream = emscripten.FS.getStream(descriptor);
    const isFlock = command === FLOCK_COMMAND;
    if (!stream || !(isFlock || command in COMMANDS)) return fcntl(descriptor, command, rest);
    if (!isServed(stream)) return isFlock ? 0 : fcntl(descriptor, command, rest);
    return asSystemCall(() => {
      if (!("file" in stream)) throw fileError("ENOLCK");
      const argument = emscripten.HEAPU32[rest >>> 2]!;
      if (isFlock) flock(stream as FileStream, argument);
      else lockBytes(stream as FileStream, command, new DataView(emscripten.HEAPU8.buffer, argument));
    });
  });
}

/** As on Linux, it is no rival of the locks on bytes, so it covers a place before the file's start. */
function flock(stream: FileStream, operation: number): void {
  const kind = FLOCK_KINDS[operation & ~LOCK_NB];
  if (!kind) throw fileError("EINVAL");
  const place = { start: -1, end: 0, isOfFile: true };
  // Two who both wait to turn a shared lock into an exclusive one would otherwise wait for ever.
  if (kind === "write" && stream.file.flock === "read") flock(stream, LOCK_UN);
  setLock(stream, { ...place, kind }, (operation & LOCK_NB) === 0);
  stream.file.flock = kind;
}

function lockBytes(stream: FileStream, command: number, struct: DataView): void {
  const [action, isOfFile] = COMMANDS[command]!;
  const kind = KINDS[struct.getInt16(FIELDS.kind, true)];
  if (!kind) throw fileError("EINVAL");
  const lock = { kind, isOfFile, ...rangeOf(stream, struct) };
  if (action === "test") {
    const { result } = ask<LockKind>("test_lock", { handle: stream.file.handle, ...lock });
    return struct.setInt16(FIELDS.kind, KINDS.indexOf(result), true);
  }
  if (kind === "write" && !stream.file.isWritable) throw fileError("EBADF");
  setLock(stream, lock, action === "wait");
}

function rangeOf(stream: FileStream, struct: DataView): Pick<FileLock, "start" | "end"> {
  const offset = Number(struct.getBigInt64(FIELDS.start, true));
  const from = stream.stream_ops.llseek(stream, offset, struct.getInt16(FIELDS.whence, true));
  const length = Number(struct.getBigInt64(FIELDS.length, true));
  // A length of 0 reaches past any end, and a negative one reaches backward.
  const to = Math.min(length === 0 ? Infinity : from + length, Number.MAX_SAFE_INTEGER);
  if (to < 0 || !Number.isSafeInteger(from)) throw fileError("EINVAL");
  return { start: Math.min(from, to), end: Math.max(from, to) };
}

function setLock({ file }: FileStream, lock: FileLock, waits: boolean): void {
  const params = { handle: file.handle, ...lock, waits };
  if (lock.kind === "none") return tell("lock", params);
  // The gateway waits a moment each time, and between two tries a script that is being stopped hears of it.
  for (;;) {
    try {
      return void ask("lock", params);
    } catch (error) {
      if (!waits || !hasErrno(error, "EAGAIN")) throw error;
      if (isInterrupted()) throw fileError("EINTR");
    }
  }
}
