import { type CallRecord, isWrite, keyOf } from "../../core/calls.ts";
import { isObject } from "../../platform/json.ts";

/** What a row costs even when it is empty, so that many small calls count too. */
const ROW_BYTES = 200;

const LARGE_BYTES = 64 * 1024;

/** Numbers one caller's calls and bounds their memory. Past its cap it drops the oldest contents, reads first. */
export class Journal {
  #lastId = 0;
  #bytes = 0;
  /** The records that hold contents, with their sizes. */
  readonly #reads = new Map<CallRecord, number>();
  readonly #writes = new Map<CallRecord, number>();
  readonly #capBytes: () => number;

  constructor(capBytes: () => number) {
    this.#capBytes = capBytes;
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** New calls must come after those of a job that another gateway numbered. */
  continueAfter(calls: readonly CallRecord[]): void {
    this.#lastId = Math.max(this.#lastId, calls.at(-1)?.id ?? 0);
  }

  nextId(): number {
    return ++this.#lastId;
  }

  /** Counts the arguments and the result of a call that has ended. */
  hold(record: CallRecord): void {
    const bytes = ROW_BYTES + sizeOf(record.arguments) + (record.result ? (record.bytes ?? 0) : 0);
    this.#bytes += bytes - (this.#shelfOf(record).get(record) ?? 0);
    this.#shelfOf(record).set(record, bytes);
    // One huge result must not push out all the others.
    if (bytes > this.#capBytes()) this.#evict(record);
    if (this.#bytes > this.#capBytes()) this.#makeRoom();
  }

  /** Drops a result that nothing can ask for any more, so that what is no longer counted is no longer held. */
  release(record: CallRecord): void {
    this.#bytes -= this.#shelfOf(record).get(record) ?? 0;
    this.#shelfOf(record).delete(record);
    record.result = undefined;
  }

  /** Drops the large results of reads, for a caller who has gone quiet. The store has those that a retry needs. */
  shrink(): void {
    for (const [record, bytes] of this.#reads) if (bytes > LARGE_BYTES) this.#evict(record);
  }

  #shelfOf(record: CallRecord): Map<CallRecord, number> {
    return isWrite(record) ? this.#writes : this.#reads;
  }

  #makeRoom(): void {
    // It frees a tenth more than is needed, so that a full journal does not do this on every call.
    const targetBytes = this.#capBytes() * 0.9;
    for (const shelf of [this.#reads, this.#writes]) {
      for (const record of shelf.keys()) {
        if (this.#bytes <= targetBytes) return;
        this.#evict(record);
      }
    }
  }

  #evict(record: CallRecord): void {
    if (isWrite(record)) keyOf(record);
    this.release(record);
    record.arguments = undefined;
  }
}

/** Near the length of the value as JSON, without the cost of writing it. */
export function sizeOf(root: unknown): number {
  let bytes = 0;
  const pending = root === undefined ? [] : [root];
  while (pending.length > 0) {
    const value = pending.pop();
    bytes += typeof value === "string" ? value.length + 3 : 4;
    if (Array.isArray(value)) {
      for (const item of value) pending.push(item);
    } else if (isObject(value)) {
      for (const key in value) {
        bytes += key.length + 3;
        pending.push(value[key] ?? null);
      }
    }
  }
  return bytes;
}
