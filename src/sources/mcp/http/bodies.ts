import { EDGE_BYTES, LineReader, replyIdOf } from "../lines.ts";

/**
 * Takes the messages out of an event stream, each within the limit. Its other lines and events pass through.
 * `take` gets the JSON of one message, and gives what stands in its place in the stream.
 */
export function eventFilter(
  maxBytes: () => number,
  take: (json: string) => string,
  onOversized: (id: number) => void,
): TransformStream<Uint8Array, Uint8Array> {
  let lines: LineReader;
  // A message may span several data lines, and is whole at the next blank line.
  let data: string | undefined;
  let chars = 0;
  let isMessage = true;

  function hold(part: string): void {
    chars += part.length;
    data = (data ?? "") + part;
    if (chars > maxBytes() && data.length > 2 * EDGE_BYTES)
      data = data.slice(0, EDGE_BYTES) + data.slice(-EDGE_BYTES);
  }

  function release(): string {
    if (data === undefined) return "";
    const isOversized = chars > maxBytes() || chars > data.length;
    if (!isOversized) return `data:${isMessage ? take(data) : data}\n`;
    const id = replyIdOf(data);
    if (id !== undefined) onOversized(id);
    return "";
  }

  return new TransformStream({
    start(output) {
      lines = new LineReader(maxBytes, {
        onOversized,
        onLine(text) {
          const line = text.endsWith("\r") ? text.slice(0, -1) : text;
          if (line.startsWith("data:")) return hold(line.slice("data:".length));
          if (line.startsWith("event:")) isMessage = /^event: ?(message)?$/.test(line);
          output.enqueue(Buffer.from(`${line === "" ? release() : line}\n`));
          if (line === "") [data, chars, isMessage] = [undefined, 0, true];
        },
      });
    },
    transform: (chunk) => lines.push(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length)),
  });
}
