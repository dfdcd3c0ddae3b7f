import { createHash } from "node:crypto";
import { isObject, type Json, type JsonObject, stringifyJson } from "../core/json.ts";
import { fullName, type Tool, type ToolResult } from "../core/source.ts";

/** "unknown" means that the call may have taken effect; "failed", that it said no or never left. */
export type CallState = "sent" | "done" | "failed" | "unknown" | "replayed";

export interface JournalEntry {
  readonly id: number;
  readonly run: string;
  readonly tool: Tool;
  state: CallState;
  /** With `result`, dropped when the journal is full. */
  arguments: JsonObject | undefined;
  result: ToolResult | undefined;
  error?: string;
  /** Roughly what `arguments` and `result` hold. */
  bytes: number;
  /** See `keyOf`. It outlives the arguments. */
  key?: string;
  /** Set once a script has said that it took this write into account. */
  acknowledged?: boolean;
}

/** What an entry costs even when it is empty, so that many small calls count too. */
const ENTRY_BYTES = 200;

/** One caller's calls. Past its cap it drops the oldest contents, reads first, and keeps the facts. */
export class Journal {
  #lastId = 0;
  #bytes = 0;
  readonly #reads = new Set<JournalEntry>();
  readonly #writes = new Set<JournalEntry>();
  readonly #capBytes: () => number;

  constructor(capBytes: () => number) {
    this.#capBytes = capBytes;
  }

  open(run: string, tool: Tool, args: JsonObject): JournalEntry {
    return { id: ++this.#lastId, run, tool, state: "sent", arguments: args, result: undefined, bytes: 0 };
  }

  /** Gives the size of `result`. An "unknown" entry may be settled again, by a reply that comes late. */
  settle(entry: JournalEntry, state: CallState, result?: ToolResult): number {
    this.release(entry);
    const resultBytes = sizeOf(result);
    entry.state = state;
    entry.result = result;
    entry.bytes = ENTRY_BYTES + sizeOf(entry.arguments) + resultBytes;
    this.#bytes += entry.bytes;
    this.#shelfOf(entry).add(entry);
    // One huge result must not push out all the others.
    if (entry.bytes > this.#capBytes()) this.#evict(entry);
    if (this.#bytes > this.#capBytes()) this.#makeRoom();
    return resultBytes;
  }

  /** Stops counting an entry that nothing can ask for any more. */
  release(entry: JournalEntry): void {
    if (this.#shelfOf(entry).delete(entry)) this.#bytes -= entry.bytes;
  }

  #shelfOf(entry: JournalEntry): Set<JournalEntry> {
    return isWrite(entry) ? this.#writes : this.#reads;
  }

  #makeRoom(): void {
    // A tenth more than is needed, so that a full journal does not do this on every call.
    const targetBytes = this.#capBytes() * 0.9;
    for (const shelf of [this.#reads, this.#writes]) {
      for (const entry of shelf) {
        if (this.#bytes <= targetBytes) return;
        this.#evict(entry);
      }
    }
  }

  #evict(entry: JournalEntry): void {
    if (isWrite(entry)) keyOf(entry);
    this.release(entry);
    entry.arguments = entry.result = undefined;
  }
}

export function isWrite(entry: JournalEntry): boolean {
  return entry.tool.effect !== "read";
}

export function isFinished(entry: JournalEntry): boolean {
  return entry.state === "done" || entry.state === "replayed";
}

/** Equal for calls of the same tool with the same arguments, in whichever order their keys stand. */
export function callKey(tool: Tool, args: JsonObject): string {
  return createHash("sha256")
    .update(stringifyJson([fullName(tool), sorted(args)]))
    .digest("base64");
}

export function keyOf(entry: JournalEntry): string | undefined {
  if (entry.arguments) entry.key ??= callKey(entry.tool, entry.arguments);
  return entry.key;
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
