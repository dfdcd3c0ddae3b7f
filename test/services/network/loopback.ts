import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { afterAll } from "vitest";

const closers: (() => void)[] = [];
afterAll(() => closers.forEach((close) => close()));

/** An HTTP server on 127.0.0.1 that lasts until the test file ends, or until `close`. */
export async function serve(listener: RequestListener) {
  const requests: IncomingMessage[] = [];
  const server = createServer(listener).on("request", (request) => requests.push(request));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const close = () => server.close().closeAllConnections();
  closers.push(close);
  return { server, port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}`, requests, close };
}
