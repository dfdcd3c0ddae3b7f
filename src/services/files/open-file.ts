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
import type { How, Tally } from "./tally.ts";
import type { WritableBackend } from "./backend.ts";
import { guestPathOf, type Place, placeIn } from "./volume.ts";

const { O_APPEND, O_CREAT, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_RDWR } = constants;
/** Windows cannot truncate a file that is open for appending. `write` finds the end without this flag too. */
const APPEND = process.platform === "win32" ? 0 : O_APPEND;

/** A regular file that is open in the gateway. Without a `writer` it can only be read. */
export class OpenFile {
  /** Follows the file when it is renamed. */
  place: Place;
  /** Set once it has no name, as a temporary file has none. Its changes then concern nobody else. */
  isUnlinked = false;
  readonly isWritable: boolean;
  readonly #tally: Tally;
  #flags: OpenFlags;
  #descriptor = -1;
  #release: ((wasChanged: boolean) => void) | undefined;
  #wasChanged = false;

  constructor(place: Place, flags: OpenFlags, tally: Tally, writer?: WritableBackend) {
    this.place = place;
    this.#tally = tally;
    this.#flags = flags;
    this.isWritable = writer !== undefined;
    this.open(place, writer);
    // Opening it again must neither empty it nor bring back a file that only its earlier writes would fill.
    this.#flags = { ...flags, truncate: false, create: flags.append };
  }

  /** Opens the file at `place`, instead of the one that was open. */
  open(place: Place, writer: WritableBackend | undefined): void {
    const { volume, info, path } = place;
    if (!path || info?.stats.isDirectory()) throw osError("EISDIR", guestPathOf(place));
    if (info && !info.stats.isFile()) {
      throw refusal("EPERM", `${guestPathOf(place)} is a pipe, socket or device, which scripts cannot open.`);
    }
    if (info && volume.isSealed(volume.backend.realPath(path), info)) {
      const why = "codemode takes its config or credentials from it, so scripts cannot read it";
      throw refusal("EACCES", `${guestPathOf(place)} is protected: ${why}. Leave it out.`);
    }
    if (!info && !(writer && this.#flags.create)) throw osError("ENOENT", guestPathOf(place));
    this.close();
    this.place = place;
    this.#descriptor = writer ? this.#openToWrite(writer) : openRegular(info!.hostPath, O_RDONLY);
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
  write(position: number, given: Uint8Array): number {
    const { size } = this.stat();
    const { append } = this.#flags;
    const start = append ? size : position;
    const bytes =
      (append && this.isWritable && this.#tally.attempt?.retry?.fresh(this.place, given)) || given;
    // A hole costs as much as its bytes: whoever copies the file will write them.
    this.#change(Math.max(0, start - size) + bytes.length, append ? "append" : "edit", () => {
      for (let done = 0; done < bytes.length;) {
        done += writeSync(this.#descriptor, bytes, done, bytes.length - done, start + done);
      }
    });
    return start + bytes.length;
  }

  set({ size, mode, modifiedMs }: Attributes): void {
    this.#change(Math.max(0, (size ?? 0) - this.stat().size), "edit", () => {
      if (size !== undefined) ftruncateSync(this.#descriptor, size);
      // The owner keeps reading and writing, so that a script cannot lock the user or itself out.
      if (mode !== undefined) fchmodSync(this.#descriptor, (mode & 0o755) | 0o600);
      if (modifiedMs === undefined) return;
      futimesSync(this.#descriptor, new Date(), new Date(modifiedMs));
      this.place.volume.retimed?.add(this.place.path);
    });
  }

  close(): void {
    if (this.#descriptor < 0) return;
    closeSync(this.#descriptor);
    this.#descriptor = -1;
    this.#release?.(this.#wasChanged);
  }

  #openToWrite(writer: WritableBackend): number {
    const { info, path } = this.place;
    const { append, truncate, mode = 0o666 } = this.#flags;
    this.#tally.charge(truncate ? 0 : writer.copyBytes(path), info ? 0 : 1);
    const flags = O_RDWR | (append ? APPEND : 0) | (info ? 0 : O_CREAT | O_EXCL);
    const open = (): number =>
      writer.edit(path, truncate ? "drop" : "keep", (hostPath) => {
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
    const descriptor =
      truncate || !info ? this.#change(0, append && !truncate ? "append" : "replace", open) : open();
    // Look again, so that a later run's write through this handle is reported as a change to an existing file.
    this.place = placeIn(this.place.volume, path);
    return descriptor;
  }

  #change<T>(bytes: number, how: How, action: () => T): T {
    if (!this.isWritable) throw osError("EBADF", guestPathOf(this.place));
    this.#tally.charge(bytes);
    this.#wasChanged = true;
    return this.#tally.change(this.isUnlinked ? [] : [this.place], how, action);
  }
}

/** Follows no link and waits on no FIFO, in case another process has replaced the file since we checked it. */
function openRegular(hostPath: string, flags: number, mode?: number): number {
  return openSync(hostPath, flags | O_NOFOLLOW | O_NONBLOCK, mode);
}
