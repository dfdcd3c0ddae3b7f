import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { checkupText, estimateTokens } from "../../src/doors/cli/checkup.ts";
import { codemode } from "../support/cli.ts";
import { dataFolder } from "../support/folders.ts";
import { serverWithTools } from "../support/servers.ts";
import { world } from "./world.ts";

it("reports files, servers, walls, tokens and the cause of each failure", async () => {
  const tools = ["find", "save"].map((name) => ({
    name,
    description: "word ".repeat(2000),
    inputSchema: { type: "object" },
  }));
  const { project, path } = world({
    ".mcp.json": {
      mcpServers: {
        crm: serverWithTools(tools),
        absent: { command: "no-such-program" },
        unset: { url: "${UNSET_NAME}" },
      },
    },
    "mcp.json": "{",
  });
  const { code, stdout } = await codemode(["doctor", "--json", "--mount", "no-such-folder"], {
    cwd: project,
  });
  const checkup = JSON.parse(stdout);
  expect(code).toBe(1);
  expect(checkup).toMatchObject({
    servers: [
      { name: "crm", state: "ready", tools: 2, startMs: expect.any(Number), file: path(".mcp.json") },
      { name: "absent", state: "failed" },
      { name: "unset", state: "not loaded" },
    ],
    sandbox: { state: "ready", walls: { deno: true } },
    problems: ["UNSET_NAME", "mcp.json:1:2", "no-such-folder", "no-such-program"].map((cause) =>
      expect.stringContaining(cause),
    ),
  });
  expect(checkup.estimatedTokens.before).toBeGreaterThan(3 * checkup.estimatedTokens.after);

  const text = checkupText(checkup);
  for (const line of [
    /broken +\S+mcp\.json/,
    /crm +ready +2 tools +started in/,
    /Deno permissions +on/,
    /estimated/,
  ]) {
    expect(text).toMatch(line);
  }
});

it.skipIf(!dataFolder)("estimates the tokens of real catalogs within 6%", async () => {
  const { countTokens } = await import("gpt-tokenizer");
  const folder = join(dataFolder!, "catalogs");
  for (const file of readdirSync(folder)) {
    const catalog = JSON.parse(readFileSync(join(folder, file), "utf8"));
    const tools = (catalog.tools ?? catalog).map(({ name, description, inputSchema }: any) => ({
      name,
      description,
      inputSchema,
    }));
    expect(Math.abs(estimateTokens(tools) / countTokens(JSON.stringify(tools)) - 1), file).toBeLessThan(0.06);
  }
});
