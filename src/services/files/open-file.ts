import {
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  ftruncateSync,
  futimesSync,
  openSync,
  readSync,
  type Stats,
  writeSync,
} from "node:fs";
import type { Attributes, OpenFlags } from "../../core/files.ts";
import { osError, refusal } from "./errors.ts";
import type { Ledger } from "./ledger.ts";
import type { WritableBackend } from "./backend.ts";
import { guestPathOf, type Place } from "./volume.ts";

const { O_APPEND, O_CREAT, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_RDWR } = constants;
/** Windows cannot truncate a file that is open for appending. `write` finds the end without this flag too. */
const APPEND = process.platform === "win32" ? 0 : O_APPEND;

/** A regular file that is open in the gateway. Without a `writer` it can only be read. */
export class OpenFile {
  /** Follows the file when it is renamed. */
  place: Place;
  readonly #ledger: Ledger;
  readonly #flags: OpenFlags;
  readonly #descriptor: number;
  readonly #isWritable: boolean;
  #release: ((wasChanged: boolean) => void) | undefined;
  #wasChanged = false;

  constructor(place: Place, flags: OpenFlags, ledger: Ledger, writer?: WritableBackend) {
    this.place = place;
    this.#ledger = ledger;
    this.#flags = flags;
    this.#isWritable = writer !== undefined;
    const { info, path } = place;
    if (!path || info?.stats.isDirectory()) throw osError("EISDIR", guestPathOf(place));
    if (info && !info.stats.isFile()) {
      throw refusal("EPERM", `${guestPathOf(place)} is a pipe, socket or device, which scripts cannot open.`);
    }
    if (writer) {
      this.#descriptor = this.#openToWrite(writer);
    } else if (info) {
      this.#descriptor = openRegular(info.hostPath, O_RDONLY);
    } else {
      throw osError("ENOENT", guestPathOf(place));
    }
  }

  stat(): Stats {
    return fstatSync(this.#descriptor);
  }

  inode(): bigint {
    return fstatSync(this.#descriptor, { bigint: true }).ino;
  }

  read(position: number, length: number): Uint8Array {
    // Not from Node's shared pool, all of which would be copied when the bytes go to another thread.
    const buffer = Buffer.allocUnsafeSlow(length);
    return buffer.subarray(0, readSync(this.#descriptor, buffer, 0, length, position));
  }

  /** Gives the position after the write. */
  write(position: number, bytes: Uint8Array): number {
    const { size } = this.stat();
    const start = this.#flags.append ? size : position;
    // A hole costs as much as its bytes: whoever copies the file will write them.
    this.#change(Math.max(0, start - size) + bytes.length);
    for (let done = 0; done < bytes.length;) {
      done += writeSync(this.#descriptor, bytes, done, bytes.length - done, start + done);
    }
    return start + bytes.length;
  }

  set({ size, mode, modifiedMs }: Attributes): void {
    this.#change(Math.max(0, (size ?? 0) - this.stat().size));
    if (size !== undefined) ftruncateSync(this.#descriptor, size);
    // The owner keeps reading and writing, so that a script cannot lock the user or itself out.
    if (mode !== undefined) fchmodSync(this.#descriptor, (mode & 0o755) | 0o600);
    if (modifiedMs !== undefined) futimesSync(this.#descriptor, new Date(), new Date(modifiedMs));
  }

  close(): void {
    closeSync(this.#descriptor);
    this.#release?.(this.#wasChanged);
  }

  #openToWrite(writer: WritableBackend): number {
    const { info, path } = this.place;
    const { append, truncate, create, mode = 0o666 } = this.#flags;
    if (!info && !create) throw osError("ENOENT", guestPathOf(this.place));
    this.#ledger.charge(truncate ? 0 : writer.copyBytes(path), info ? 0 : 1);
    const flags = O_RDWR | (append ? APPEND : 0) | (info ? 0 : O_CREAT | O_EXCL);
    const descriptor = writer.edit(path, truncate ? "drop" : "keep", (hostPath) => {
      const opened = openRegular(hostPath, flags, (mode & 0o777) | 0o600);
      try {
        // Windows refuses O_TRUNC without O_CREAT.
        if (truncate && info) ftruncateSync(opened);
        this.#release = writer.hold?.(path, fstatSync(opened, { bigint: true }).ino);
      } catch (error) {
        closeSync(opened);
        throw error;
      }
      return opened;
    });
    if (truncate || !info) this.#change(0);
    // Look again, so that a later run's write through this handle is reported as a change to an existing file.
    this.place = this.place.volume.place(path);
    return descriptor;
  }

  #change(bytes: number): void {
    if (!this.#isWritable) throw osError("EBADF", guestPathOf(this.place));
    this.#ledger.charge(bytes);
    this.#ledger.touch(this.place);
    this.#wasChanged = true;
  }
}

/** Follows no link and waits on no FIFO, in case another process has replaced the file since we checked it. */
function openRegular(hostPath: string, flags: number, mode?: number): number {
  return openSync(hostPath, flags | O_NOFOLLOW | O_NONBLOCK, mode);
}
