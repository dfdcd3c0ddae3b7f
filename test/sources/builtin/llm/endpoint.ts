import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { afterAll } from "vitest";

/** A completion's text, or a raw HTTP answer. */
export type Planned = string | null | { status: number; body: unknown };

const closers: (() => void)[] = [];
afterAll(() => closers.forEach((close) => close()));

/** A chat-completions endpoint on loopback. It gives the `planned` answers in turn, and keeps the requests. */
export async function startEndpoint() {
  const planned: Planned[] = [];
  const requests: { url?: string; headers: Record<string, unknown>; body: any }[] = [];
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      requests.push({ url: request.url, headers: request.headers, body });
      const next = planned.shift() ?? null;
      const completion = {
        choices: [{ index: 0, finish_reason: "stop", message: { role: "assistant", content: next } }],
      };
      const answer = typeof next === "object" && next !== null ? next : { status: 200, body: completion };
      response.writeHead(answer.status, { "content-type": "application/json", "retry-after-ms": "1" });
      response.end(JSON.stringify(answer.body));
    });
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  closers.push(() => server.close().closeAllConnections());
  return {
    baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    plan(...answers: Planned[]) {
      planned.splice(0, Infinity, ...answers);
      requests.length = 0;
    },
  };
}
