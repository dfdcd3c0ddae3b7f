import { createHash } from "node:crypto";
import { isObject, type Json, type JsonObject, stringifyJson } from "../../platform/json.ts";
import { type CallRecord, type CallState, isWrite } from "../../core/records.ts";
import { fullName, type ToolResult } from "../../core/source.ts";

/** What a record costs even when it is empty, so that many small calls count too. */
const RECORD_BYTES = 200;

const LARGE_BYTES = 64 * 1024;

interface Recording {
  id: string;
  calls: CallRecord[];
  unsaved: Set<CallRecord>;
}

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

  /** New calls must come after those of a journal that another gateway numbered. */
  continueAfter(calls: readonly CallRecord[]): void {
    this.#lastId = Math.max(this.#lastId, calls.at(-1)?.id ?? 0);
  }

  open(run: Recording, tool: CallRecord["tool"], args: JsonObject, earlier?: CallRecord): CallRecord {
    const id = ++this.#lastId;
    const record: CallRecord = {
      id,
      run: run.id,
      tool,
      state: "sent",
      arguments: args,
      result: undefined,
      replaces: earlier?.id,
    };
    run.calls.push(record);
    run.unsaved.add(record);
    return record;
  }

  /** Gives the size of `result`. An "unknown" call may be settled again, by a reply that comes late. */
  settle(run: Recording, record: CallRecord, state: CallState, result?: ToolResult): number {
    this.release(record);
    const resultBytes = sizeOf(result);
    const bytes = RECORD_BYTES + sizeOf(record.arguments) + resultBytes;
    record.state = state;
    record.result = result;
    run.unsaved.add(record);
    this.#bytes += bytes;
    this.#shelfOf(record).set(record, bytes);
    // One huge result must not push out all the others.
    if (bytes > this.#capBytes()) this.#evict(record);
    if (this.#bytes > this.#capBytes()) this.#makeRoom();
    return resultBytes;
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

/** Equal for calls of the same tool with the same arguments, in whichever order their keys stand. */
export function callKey(tool: CallRecord["tool"], args: JsonObject): string {
  return createHash("sha256")
    .update(stringifyJson([fullName(tool), sorted(args)]))
    .digest("base64");
}

export function keyOf(record: CallRecord): string | undefined {
  if (record.arguments) record.key ??= callKey(record.tool, record.arguments);
  return record.key;
}

function sorted(value: Json): Json {
  if (Array.isArray(value)) return value.map(sorted);
  if (!isObject(value)) return value;
  const entries = Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, item]) => [key, sorted(item)]));
}

/** Near the length of the value as JSON, without the cost of writing it. */
function sizeOf(root: unknown): number {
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
