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
import type { Attributes, OpenFlags } from "../core/files.ts";
import { osError, refusal } from "./errors.ts";
import type { Ledger } from "./ledger.ts";
import type { WritableStore } from "./store.ts";
import { guestPathOf, type Place } from "./volume.ts";

const { O_APPEND, O_CREAT, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_RDWR, O_TRUNC } = constants;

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

  constructor(place: Place, flags: OpenFlags, ledger: Ledger, writer?: WritableStore) {
    this.place = place;
    this.#ledger = ledger;
    this.#flags = flags;
    this.#isWritable = writer !== undefined;
    const { entry, path } = place;
    if (!path || entry?.stats.isDirectory()) throw osError("EISDIR", guestPathOf(place));
    if (entry && !entry.stats.isFile()) {
      throw refusal("EPERM", `${guestPathOf(place)} is a pipe, socket or device, which scripts cannot open.`);
    }
    if (writer) {
      this.#descriptor = this.#openToWrite(writer);
    } else if (entry) {
      this.#descriptor = openRegular(entry.hostPath, O_RDONLY);
    } else {
      throw osError("ENOENT", guestPathOf(place));
    }
  }

  stat(): Stats {
    return fstatSync(this.#descriptor);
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

  #openToWrite(writer: WritableStore): number {
    const { entry, path } = this.place;
    const { append, truncate, create, mode = 0o666 } = this.#flags;
    if (!entry && !create) throw osError("ENOENT", guestPathOf(this.place));
    this.#ledger.charge(truncate ? 0 : writer.copyBytes(path), entry ? 0 : 1);
    const flags =
      O_RDWR | (append ? O_APPEND : 0) | (truncate ? O_TRUNC : 0) | (entry ? 0 : O_CREAT | O_EXCL);
    const descriptor = writer.edit(path, truncate ? "drop" : "keep", (hostPath) => {
      const opened = openRegular(hostPath, flags, (mode & 0o777) | 0o600);
      this.#release = writer.hold?.(path, fstatSync(opened).ino);
      return opened;
    });
    if (truncate || !entry) this.#change(0);
    // Later runs that write through this handle find the file there.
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

/** Should another process swap the file after our look at it, this follows no link and waits on no FIFO. */
function openRegular(hostPath: string, flags: number, mode?: number): number {
  return openSync(hostPath, flags | O_NOFOLLOW | O_NONBLOCK, mode);
}
