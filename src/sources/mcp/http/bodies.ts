import { isObject, jsonIn, stringifyJson } from "../../../platform/json.ts";
import { OversizedReply } from "../wire.ts";
import { EDGE_BYTES, LineReader, replyIdOf } from "../lines.ts";

interface BodyRules {
  maxBytes: () => number;
  /** Applied to the JSON of each message. */
  rewrite: (json: string) => string;
  onOversized: (id: number) => void;
}

/** The response, with each message in it bounded and rewritten. */
export async function guardBody(response: Response, rules: BodyRules): Promise<Response> {
  if (!response.body) return response;
  if (isEventStream(response)) {
    return new Response(response.body.pipeThrough(eventGuard(rules)), response);
  }
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body) {
    bytes += chunk.length;
    if (bytes > rules.maxBytes()) throw new OversizedReply();
    chunks.push(chunk);
  }
  return new Response(rules.rewrite(Buffer.concat(chunks).toString()), response);
}

export function isEventStream({ headers }: Response): boolean {
  return /^text\/event-stream/i.test(headers.get("content-type") ?? "");
}

function eventGuard({ maxBytes, rewrite, onOversized }: BodyRules): TransformStream<Uint8Array, Uint8Array> {
  let lines: LineReader;
  // A message may span several data lines, and is whole at the next blank line.
  let data: string | undefined;
  let chars = 0;

  function hold(part: string): void {
    chars += part.length;
    data = (data ?? "") + part;
    if (chars > maxBytes() && data.length > 2 * EDGE_BYTES)
      data = data.slice(0, EDGE_BYTES) + data.slice(-EDGE_BYTES);
  }

  function release(): string {
    const [message, isOversized] = [data, chars > maxBytes() || chars > (data?.length ?? 0)];
    [data, chars] = [undefined, 0];
    if (message === undefined) return "";
    if (!isOversized) return `data:${rewrite(message)}\n`;
    const id = replyIdOf(message);
    if (id !== undefined) onOversized(id);
    return "";
  }

  return new TransformStream({
    start(output) {
      lines = new LineReader(maxBytes, {
        onOversized,
        onLine(text) {
          const line = text.endsWith("\r") ? text.slice(0, -1) : text;
          if (line.startsWith("data:")) hold(line.slice("data:".length));
          else output.enqueue(Buffer.from(`${line === "" ? release() : line}\n`));
        },
      });
    },
    transform: (chunk) => lines.push(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length)),
  });
}

/** Some servers send both "result" and "error", one of them null. The SDK's transports refuse such a reply. */
export function withoutNullOutcome(json: string): string {
  const edges = json.slice(0, EDGE_BYTES) + json.slice(-EDGE_BYTES);
  const reply = /"(?:error|result)"\s*:\s*null/.test(edges) ? jsonIn(json) : undefined;
  if (!isObject(reply) || !("result" in reply && "error" in reply)) return json;
  if (reply.error === null) delete reply.error;
  else if (reply.result === null) delete reply.result;
  return stringifyJson(reply);
}
