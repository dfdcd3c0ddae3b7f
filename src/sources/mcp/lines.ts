import { roomFor } from "../../platform/buffers.ts";
import { type Json, objectOf, parseExactJson } from "../../platform/json.ts";

const NEWLINE = 0x0a;
const NOTHING = Buffer.alloc(0);
/** How much of each end of an oversized line is kept, to find its id in. */
export const EDGE_BYTES = 128;

// A reply has three keys (jsonrpc, id, and result or error), so its id is near one end of the line.
const VERSION = String.raw`(?:"jsonrpc"\s*:\s*"2\.0"\s*,?\s*)?`;
const ID = String.raw`"id"\s*:\s*"?(\d+)"?\s*,?\s*`;
const LEADING_ID = new RegExp(String.raw`^[^{]*\{\s*${VERSION}${ID}${VERSION}"(?:result|error)"`);
const TRAILING_ID = new RegExp(String.raw`${ID}${VERSION}\}\s*$`);

/** The id of the request that a message answers, found without parsing it. */
export function replyIdOf(text: string): number | undefined {
  const match = LEADING_ID.exec(text.slice(0, EDGE_BYTES)) ?? TRAILING_ID.exec(text.slice(-EDGE_BYTES));
  return match ? Number(match[1]) : undefined;
}

export function parseMessage(text: string): Json {
  return parseExactJson(text, isOnlyText);
}

/** Most replies are, and the large ones would be slow to search for digits and keys that they cannot have. */
function isOnlyText(message: Json): boolean {
  const { content, structuredContent } = objectOf(objectOf(message).result);
  const isText = (block: Json): boolean => objectOf(block).type === "text";
  return Array.isArray(content) && content.every(isText) && (structuredContent ?? null) === null;
}

export interface LineEvents {
  onLine(line: string): void;
  /** A line past the limit was the reply to request `id`. */
  onOversized?(id: number): void;
  /** A line past the limit has ended. These are its two ends. */
  onDropped?(start: string, end: string): void;
}

/**
 * Splits a stream of JSON-RPC messages into lines, in linear time and holding at most `maxBytes()`. A longer line
 * fails only the call that it answers. The SDK's `ReadBuffer` and split2 cannot say which call that is.
 */
export class LineReader {
  readonly #maxBytes: () => number;
  readonly #events: LineEvents;
  #held: Buffer = NOTHING;
  #bytes = 0;
  /** The start of an oversized line. It stays set if the limit is raised, since part of the line has been dropped. */
  #start: string | undefined;

  constructor(maxBytes: () => number, events: LineEvents) {
    this.#maxBytes = maxBytes;
    this.#events = events;
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      if (this.#bytes === 0 && end - start <= this.#maxBytes()) {
        this.#events.onLine(chunk.toString("utf8", start, end));
      } else {
        this.#hold(chunk.subarray(start, end));
        this.flush();
      }
      start = end + 1;
    }
    if (start < chunk.length) this.#hold(chunk.subarray(start));
  }

  /** Ends the line that is being read. */
  flush(): void {
    const text = this.#held.toString("utf8", 0, this.#bytes);
    if (this.#start !== undefined) {
      this.#report(TRAILING_ID.exec(text));
      this.#events.onDropped?.(this.#start, text);
    } else if (text !== "") {
      this.#events.onLine(text);
    }
    this.#held = NOTHING;
    this.#bytes = 0;
    this.#start = undefined;
  }

  #hold(part: Buffer): void {
    const bytes = this.#bytes + part.length;
    if (bytes > this.#held.length) {
      const larger = roomFor(2 * bytes);
      this.#held.copy(larger, 0, 0, this.#bytes);
      this.#held = larger;
    }
    this.#bytes += part.copy(this.#held, this.#bytes);
    if (this.#start === undefined) {
      if (bytes <= this.#maxBytes()) return;
      this.#start = this.#held.toString("utf8", 0, Math.min(bytes, EDGE_BYTES));
      this.#report(LEADING_ID.exec(this.#start));
    }
    this.#held = Buffer.from(this.#held.subarray(Math.max(0, bytes - EDGE_BYTES), bytes));
    this.#bytes = this.#held.length;
  }

  #report(match: RegExpExecArray | null): void {
    if (match) this.#events.onOversized?.(Number(match[1]));
  }
}
