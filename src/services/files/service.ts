import type { GuestReply, GuestRequest, Handler, Service } from "../../core/sandbox.ts";
import type { Attributes, FileLock, OpenFlags } from "../../core/files.ts";
import { osError, withGuestPath } from "./errors.ts";
import type { FileSystem } from "./file-system.ts";
import type { Tally } from "./tally.ts";
import type { OpenFile } from "./open-file.ts";
import { whenUnlocked } from "./overlay/locks.ts";

const LOCK_WAIT_MS = 200;
/** SQLite locks this byte at the start of each transaction. */
const SQLITE_PENDING_BYTE = 2 ** 30;

type ByPath = { path: string };
type ByHandle = { handle: number };

/** The `fs.*` methods of schemas/sandbox/fs.json. */
export function fileService(files: FileSystem, tally: Tally): Service {
  const handles = new Map<number, OpenFile>();
  /** Failures of writes that the sandbox did not wait for, kept for the next message that it does wait for. */
  const lateErrors = new Map<number, unknown>();
  let lastHandle = 0;

  function fileOf(handle: number): OpenFile {
    const file = handles.get(handle);
    if (!file) throw osError("EBADF", `File ${handle}`);
    files.follow(file);
    return file;
  }

  function throwLateError(handle: number): void {
    const error = lateErrors.get(handle);
    if (lateErrors.delete(handle)) throw error;
  }

  function method<Params extends object>(
    answer: (params: Params, body: Uint8Array) => GuestReply | void,
  ): Handler {
    return (request: GuestRequest<Params>) => {
      const { params, body } = request;
      const fail = (error: unknown): never => {
        tally.note(error);
        throw withGuestPath(error, "path" in params ? String(params.path) : "The file");
      };
      try {
        // The sandbox waits for the reply to every method that takes the lock, so nothing overtakes a retry.
        const attempt = (): GuestReply | void => tally.refundIfLocked(() => answer(params, body));
        const reply = whenUnlocked(attempt, Date.now() + LOCK_WAIT_MS, request);
        return reply instanceof Promise ? reply.catch(fail) : reply;
      } catch (error) {
        return fail(error);
      }
    };
  }

  return {
    "fs.stat": method(({ path }: ByPath) => ({ result: files.stat(path, "keep") })),
    "fs.host_path": method(({ path }: ByPath) => ({ result: files.hostPath(path) })),
    "fs.is_writable": method(({ path }: ByPath) => ({ result: files.isWritable(path) })),
    "fs.list": method(({ path }: ByPath) => ({ result: files.list(path) })),
    "fs.read_link": method(({ path }: ByPath) => ({ result: files.readLink(path) })),
    "fs.set": method(({ path, ...attributes }: ByPath & Attributes) => files.set(path, attributes)),
    "fs.make_folder": method(({ path }: ByPath) => files.makeFolder(path)),
    "fs.remove": method(({ path }: ByPath) => files.remove(path)),
    "fs.rename": method(({ path, to }: ByPath & { to: string }) => files.rename(path, to)),
    "fs.open": method(({ path, ...flags }: ByPath & OpenFlags) => {
      handles.set(++lastHandle, files.open(path, flags));
      return { result: lastHandle };
    }),
    "fs.stat_open": method(({ handle }: ByHandle) => ({
      result: files.statOpen(fileOf(handle)),
    })),
    "fs.set_open": method(({ handle, ...attributes }: ByHandle & Attributes) =>
      fileOf(handle).set(attributes),
    ),
    "fs.read": method(({ handle, position, length }: ByHandle & { position: number; length: number }) => ({
      body: fileOf(handle).read(position, length),
    })),
    "fs.write": method(({ handle, position }: ByHandle & { position: number }, body) => {
      throwLateError(handle);
      return { result: fileOf(handle).write(position, body) };
    }),
    "fs.write_later": method(({ handle, position }: ByHandle & { position: number }, body) => {
      // After a failed write, later ones are dropped, since they would leave a gap in the file.
      if (lateErrors.has(handle) || !handles.has(handle)) return;
      try {
        fileOf(handle).write(position, body);
      } catch (error) {
        tally.note(error);
        lateErrors.set(handle, error);
      }
    }),
    "fs.lock": method(({ handle, waits, ...lock }: ByHandle & FileLock & { waits: boolean }) => {
      if (lock.kind === "read" && lock.start === SQLITE_PENDING_BYTE) files.refuseReplaced(fileOf(handle));
      tally.locks.set(files, fileOf(handle), lock, waits);
    }),
    "fs.test_lock": method(({ handle, ...lock }: ByHandle & FileLock) => ({
      result: tally.locks.test(files, fileOf(handle), lock),
    })),
    "fs.flush": method(({ handle }: ByHandle) => throwLateError(handle)),
    "fs.close": method(({ handle }: ByHandle) => {
      const file = handles.get(handle) ?? fileOf(handle);
      handles.delete(handle);
      files.close(file);
      throwLateError(handle);
    }),
  };
}
