// An MCP server object of this program, as a Python object.
import { McpServer } from "@modelcontextprotocol/server";
import { CodeMode } from "codemode";
import { z } from "zod";

const units = new McpServer({ name: "units", version: "1.0.0" });
units.registerTool(
  "to-celsius",
  { inputSchema: z.object({ fahrenheit: z.number() }), annotations: { readOnlyHint: true } },
  ({ fahrenheit }) => ({ content: [], structuredContent: { celsius: ((fahrenheit - 32) * 5) / 9 } }),
);

const codemode = new CodeMode({ config: {}, servers: { units } });
try {
  const { output, error } = await codemode.execute(
    "[(await units.to_celsius(f)).celsius for f in (32, 212)]",
  );
  if (error) throw error;
  console.log(output);
} finally {
  await codemode.close();
}
