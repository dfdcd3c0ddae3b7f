// The least that is an MCP server on stdio, so that it hides none of a gateway's cost.
import { createInterface } from "node:readline";

/**
 * @param {object[]} tools
 * @param {(name: string, args: object) => string | Promise<string>} call
 * @returns {import("node:readline").Interface}
 */
export function serve(tools, call) {
  const methods = {
    initialize: ({ protocolVersion }) => ({
      protocolVersion,
      serverInfo: { name: "bench", version: "1.0.0" },
      capabilities: { tools: {} },
    }),
    ping: () => ({}),
    "tools/list": () => ({ tools }),
    "tools/call": async ({ name, arguments: args }) => ({
      content: [{ type: "text", text: await call(name, args) }],
    }),
  };
  /** @type {(line: string) => Promise<void>} */
  const answer = async (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined) return;
    const reply = methods[method]
      ? { result: await methods[method](params) }
      : { error: { code: -32601, message: "Method not found" } };
    process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...reply })}\n`);
  };
  return createInterface({ input: process.stdin }).on("line", (line) => void answer(line));
}
