import { describe, expect, test } from "vitest";
import { configFrom } from "../../src/config/load.ts";
import { codemode } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { startGateway } from "../support/gateway.ts";
import { mockServer, serverWithTools } from "../support/servers.ts";

const tools = ["read_query", "write_query", "describe_table"].map((name) => ({
  name,
  inputSchema: { type: "object" },
}));
const sqlite = serverWithTools(tools, "--name", "sqlite");
const gateway = startGateway(
  {
    mock: { ...mockServer(), errorPatterns: ["(?i)refused"] },
    guessed: sqlite,
    named: { ...serverWithTools(tools), profile: "sqlite" },
    off: { ...sqlite, profile: false },
    own: { ...sqlite, errorPatterns: [] },
  },
  { policy: { ask: ["@destructive"], allow: ["*.write_query"] } },
);

test("a write whose text matches a pattern raises, and is sent again only once it is acknowledged", async () => {
  const code = "await mock.set(v='REFUSED')";
  const failed = await gateway.execute(code);
  expect(failed.error?.type).toBe("ToolError");
  const held = await gateway.execute(code, { resume: failed.id });
  const [line] = /codemode\.acknowledge\(\d+\)/.exec(held.reply)!;
  expect((await gateway.execute(`${line}\n${code}`, { resume: held.id })).error?.type).toBe("ToolError");
  expect((await gateway.execute("(await mock.stats()).calls")).output).toBe(2);
});

describe("a profile", () => {
  test.each([
    ["guessed", "ToolError"],
    ["named", "ToolError"],
    ["off", undefined],
    ["own", undefined],
  ])("of the entry %s makes a failure sent as text raise %s", async (server, type) => {
    const { error } = await gateway.execute(`await ${server}.write_query(answer='Database error: UNIQUE')`);
    expect(error?.type).toBe(type);
  });

  test("lifts a question only where the entry names it, and the reply mentions readOnly", async () => {
    const { error, reply } = await gateway.execute("await guessed.read_query()");
    expect([error?.type, reply]).toEqual(["PolicyError", expect.stringContaining('"readOnly"')]);
    expect((await gateway.execute("await named.read_query(answer='ok')")).reply).toBe("ok");
  });

  test("adds its hint to describe", async () => {
    expect((await gateway.execute("await codemode.describe('guessed.read_query')")).reply).toContain(
      "ast.literal_eval",
    );
  });

  test("is named by doctor", async () => {
    const cwd = tempFolder({ ".mcp.json": { mcpServers: { db: sqlite } } });
    expect((await codemode(["doctor"], { cwd })).stdout).toMatch(/db +ready.*profile sqlite/);
  });
});

test.each([
  [{ errorPatterns: ["("] }, '"errorPatterns[0]" cannot be read'],
  [{ profile: "oracle" }, 'no profile "oracle". Choose from fetch,'],
])("%j fails its entry alone", async (keys, message) => {
  const { servers, problems } = await configFrom(
    { mcpServers: { a: { command: "x", ...keys }, b: { command: "x" } } },
    ".",
  );
  expect([servers.length, problems[0]?.message]).toEqual([1, expect.stringContaining(message)]);
});
