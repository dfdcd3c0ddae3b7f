// @utcp/code-mode is a library, so it gets the thinnest of front doors.
// Arguments: the folder where it is installed, then the upstream's command.
import { createRequire } from "node:module";
import { join } from "node:path";
import { serve } from "../speed/serve.mjs";

const [folder, command, ...args] = process.argv.slice(2);
const require = createRequire(join(folder, "package.json"));
require("@utcp/mcp");
const { CodeModeUtcpClient } = require("@utcp/code-mode");

// It logs every call, to the stream that carries the replies.
console.log = () => {};

const client = await CodeModeUtcpClient.create();
await client.registerManual({
  name: "bench",
  call_template_type: "mcp",
  config: { mcpServers: { up: { transport: "stdio", command, args } } },
});

serve([{ name: "execute", inputSchema: { type: "object" } }], async (_, { code }) => {
  const { result, logs } = await client.callToolChain(code, 120_000, 512);
  return JSON.stringify(result ?? logs);
}).on("close", () => void client.close().finally(() => process.exit()));
