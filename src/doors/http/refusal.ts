/** JSON-RPC's code for an error of the server's own. */
const SERVER_ERROR = -32_000;

/** A request that is turned away before the SDK sees it. Its message names the cause and the next step. */
export class Refusal extends Error {
  readonly status: number;
  readonly headers: Record<string, string>;
  readonly code: number;

  constructor(status: number, message: string, headers: Record<string, string> = {}, code = SERVER_ERROR) {
    super(message);
    this.status = status;
    this.headers = headers;
    this.code = code;
  }

  response(): Response {
    const { status, message, headers, code } = this;
    return Response.json({ jsonrpc: "2.0", error: { code, message }, id: null }, { status, headers });
  }
}
