import { NO_BYTES } from "../../core/frames.ts";
import type { Attributes, FileStats, OpenFlags } from "../../core/files.ts";
import type { Gateway } from "./gateway.ts";

const MAX_CHUNK_BYTES = 1024 * 1024;
/** Writes up to this size need not wait for their reply. */
const SMALL_WRITE_BYTES = 64 * 1024;
/** How late a script may learn that a write failed. */
const MAX_UNANSWERED_WRITES = 64;

/** Counts this sandbox's writes. Any of them may have been to a file that is being read ahead. */
let writeCount = 0;

export function noteWrite(): void {
  writeCount++;
}

let openForWriting = 0;

export function countOpenForWriting(): number {
  return openForWriting;
}

/** A file that the gateway holds open, with fewer round trips than system calls. */
export class RemoteFile {
  readonly #gateway: Gateway;
  readonly #handle: number;
  readonly #flags: OpenFlags;
  #users = 1;
  /** The bytes that follow the last read. Each is given out once, so a second look sees the host's edits. */
  #ahead = NO_BYTES;
  #readEnd = -1;
  #readInOrder = 0;
  #writeCountAtRead = 0;
  #writeEnd = 0;
  /** The first write waits, since it is the likeliest to fail. */
  #unansweredWrites = MAX_UNANSWERED_WRITES;

  constructor(gateway: Gateway, path: string, flags: OpenFlags) {
    this.#gateway = gateway;
    this.#flags = flags;
    this.#handle = gateway.ask<number>("open", { path, ...flags }).result;
    if (flags.truncate) noteWrite();
    if (flags.write) openForWriting++;
  }

  stat(): FileStats {
    return this.#gateway.ask<FileStats>("stat_open", { handle: this.#handle }).result;
  }

  set(attributes: Attributes): void {
    noteWrite();
    this.#gateway.ask("set_open", { handle: this.#handle, ...attributes });
  }

  /** Fills `target`, unless the file ends first. Gives the number of bytes. */
  read(target: Uint8Array, position: number): number {
    if (position !== this.#readEnd || this.#writeCountAtRead !== writeCount) {
      this.#ahead = NO_BYTES;
      this.#readInOrder = 0;
      this.#writeCountAtRead = writeCount;
    }
    let filled = this.#takeAhead(target);
    for (let hasMore = true; hasMore && filled < target.length;) {
      // The longer a file is read in order, the more is fetched at once.
      const length = Math.min(Math.max(target.length - filled, this.#readInOrder), MAX_CHUNK_BYTES);
      this.#ahead = this.#gateway.ask("read", {
        handle: this.#handle,
        position: position + filled,
        length,
      }).body;
      hasMore = this.#ahead.length === length;
      filled += this.#takeAhead(target.subarray(filled));
    }
    this.#readEnd = position + filled;
    this.#readInOrder += filled;
    return filled;
  }

  /** Gives the position after the write, which in append mode only the gateway knows. */
  write(bytes: Uint8Array, position: number): number {
    noteWrite();
    const handle = this.#handle;
    if (bytes.length <= SMALL_WRITE_BYTES && this.#unansweredWrites++ < MAX_UNANSWERED_WRITES) {
      this.#gateway.tell("write_later", { handle, position }, bytes);
      this.#writeEnd = (this.#flags.append ? this.#writeEnd : position) + bytes.length;
      return this.#writeEnd;
    }
    // After a failure here, the next write waits as well.
    this.#unansweredWrites = MAX_UNANSWERED_WRITES;
    for (let sent = 0; sent < bytes.length; sent += MAX_CHUNK_BYTES) {
      const chunk = bytes.subarray(sent, sent + MAX_CHUNK_BYTES);
      this.#writeEnd = this.#gateway.ask<number>(
        "write",
        { handle, position: position + sent },
        chunk,
      ).result;
    }
    this.#unansweredWrites = 0;
    return this.#writeEnd;
  }

  flush(): void {
    this.#gateway.ask("flush", { handle: this.#handle });
  }

  /** For a second descriptor of the same file. */
  share(): void {
    this.#users++;
  }

  close(): void {
    if (--this.#users > 0) return;
    if (!this.#flags.write) return this.#gateway.tell("close", { handle: this.#handle });
    openForWriting--;
    this.#gateway.ask("close", { handle: this.#handle });
  }

  #takeAhead(target: Uint8Array): number {
    const taken = this.#ahead.subarray(0, target.length);
    target.set(taken);
    this.#ahead = this.#ahead.subarray(taken.length);
    return taken.length;
  }
}
