const NEWLINE = 0x0a;
/** How much of each end of an oversized line is kept, to find its id in. */
const EDGE_BYTES = 128;

// A reply has three keys, so its id stands either before or after the large one.
const VERSION = String.raw`(?:"jsonrpc"\s*:\s*"2\.0"\s*,?\s*)?`;
const ID = String.raw`"id"\s*:\s*(\d+)\s*,?\s*`;
const LEADING_ID = new RegExp(String.raw`^[^{]*\{\s*${VERSION}${ID}${VERSION}"(?:result|error)"`);
const TRAILING_ID = new RegExp(String.raw`${ID}${VERSION}\}\s*$`);

export interface LineEvents {
  onLine(line: string): void;
  /** A line past the limit was the reply to request `id`. */
  onOversized(id: number): void;
}

/** Splits a stream of JSON-RPC messages into lines, in linear time and holding at most `maxBytes`. */
export class LineReader {
  readonly #maxBytes: number;
  readonly #events: LineEvents;
  #parts: Buffer[] = [];
  #bytes = 0;

  constructor(maxBytes: number, events: LineEvents) {
    this.#maxBytes = maxBytes;
    this.#events = events;
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      if (this.#bytes === 0 && end - start <= this.#maxBytes) {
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
    const isOversized = this.#bytes > this.#maxBytes;
    const text = Buffer.concat(this.#parts).toString();
    this.#parts = [];
    this.#bytes = 0;
    if (isOversized) this.#report(TRAILING_ID.exec(text));
    else if (text !== "") this.#events.onLine(text);
  }

  #hold(part: Buffer): void {
    const wasOversized = this.#bytes > this.#maxBytes;
    this.#parts.push(part);
    this.#bytes += part.length;
    if (this.#bytes <= this.#maxBytes) return;
    if (!wasOversized) this.#report(LEADING_ID.exec(Buffer.concat(this.#parts, EDGE_BYTES).toString()));
    this.#parts = [Buffer.concat(this.#parts.slice(-EDGE_BYTES)).subarray(-EDGE_BYTES)];
  }

  #report(match: RegExpExecArray | null): void {
    if (match) this.#events.onOversized(Number(match[1]));
  }
}
