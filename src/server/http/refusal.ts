import type { OutgoingHttpHeaders, ServerResponse } from "node:http";

/** JSON-RPC's code for an error of the server's own. */
const SERVER_ERROR = -32_000;

/** A request that is turned away before the SDK sees it. Its message names the cause and the next step. */
export class Refusal extends Error {
  readonly status: number;
  readonly headers: OutgoingHttpHeaders;
  readonly code: number;

  constructor(status: number, message: string, headers: OutgoingHttpHeaders = {}, code = SERVER_ERROR) {
    super(message);
    this.status = status;
    this.headers = headers;
    this.code = code;
  }

  send(response: ServerResponse): void {
    const { status, message, headers, code } = this;
    sendJson(response, status, { jsonrpc: "2.0", error: { code, message }, id: null }, headers);
  }
}

export function sendJson(
  response: ServerResponse,
  status: number,
  body: object,
  headers: OutgoingHttpHeaders = {},
): void {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}
