import { OversizedReply } from "../channel.ts";
import { LineReader } from "../lines.ts";

export interface BodyRules {
  maxBytes: number;
  /** Applied to the JSON of each message. */
  rewrite(json: string): string;
  onOversized(id: number): void;
}

/** The response, with each message in it bounded and rewritten. */
export async function guardBody(response: Response, rules: BodyRules): Promise<Response> {
  if (!response.body) return response;
  if (/^text\/event-stream/i.test(response.headers.get("content-type") ?? "")) {
    return new Response(response.body.pipeThrough(eventGuard(rules)), response);
  }
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body) {
    bytes += chunk.length;
    if (bytes > rules.maxBytes) throw new OversizedReply();
    chunks.push(chunk);
  }
  return new Response(rules.rewrite(Buffer.concat(chunks).toString()), response);
}

function eventGuard(rules: BodyRules): TransformStream<Uint8Array, Uint8Array> {
  let lines: LineReader;
  return new TransformStream({
    start(output) {
      lines = new LineReader(rules.maxBytes, {
        onOversized: (id) => rules.onOversized(id),
        onLine(line) {
          const rewritten = line.startsWith("data:")
            ? `data:${rules.rewrite(line.slice("data:".length))}`
            : line;
          output.enqueue(Buffer.from(`${rewritten}\n`));
        },
      });
    },
    transform: (chunk) => lines.push(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length)),
  });
}
