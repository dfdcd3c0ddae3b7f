import type { GuestReply, GuestRequest, Handler, Service } from "../core/sandbox.ts";
import type { Attributes, OpenFlags } from "../core/files.ts";
import { osError, withGuestPath } from "./errors.ts";
import { describe, type FileSystem } from "./file-system.ts";
import type { Ledger } from "./ledger.ts";
import type { OpenFile } from "./open-file.ts";

type ByPath = { path: string };
type ByHandle = { handle: number };

/** The `fs.*` methods of schemas/sandbox/fs.json. */
export function fileService(files: FileSystem, ledger: Ledger): Service {
  const handles = new Map<number, OpenFile>();
  /** Failures of writes that the sandbox did not wait for, kept for the next message that it does wait for. */
  const lateErrors = new Map<number, unknown>();
  let lastHandle = 0;

  function fileOf(handle: number): OpenFile {
    const file = handles.get(handle);
    if (!file) throw osError("EBADF", `File ${handle}`);
    return file;
  }

  function throwLateError(handle: number): void {
    const error = lateErrors.get(handle);
    if (lateErrors.delete(handle)) throw error;
  }

  function method<Params extends object>(
    answer: (params: Params, body: Uint8Array) => GuestReply | void,
  ): Handler {
    return ({ params, body }: GuestRequest<Params>) => {
      try {
        return answer(params, body);
      } catch (error) {
        ledger.note(error);
        throw withGuestPath(error, "path" in params ? String(params.path) : "The file");
      }
    };
  }

  return {
    "fs.stat": method(({ path }: ByPath) => ({ result: files.stat(path, "keep") })),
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
    "fs.stat_open": method(({ handle }: ByHandle) => ({ result: describe(fileOf(handle).stat()) })),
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
      // Nothing is written after a gap.
      if (lateErrors.has(handle) || !handles.has(handle)) return;
      try {
        fileOf(handle).write(position, body);
      } catch (error) {
        ledger.note(error);
        lateErrors.set(handle, error);
      }
    }),
    "fs.flush": method(({ handle }: ByHandle) => throwLateError(handle)),
    "fs.close": method(({ handle }: ByHandle) => {
      const file = fileOf(handle);
      handles.delete(handle);
      files.close(file);
      throwLateError(handle);
    }),
  };
}
