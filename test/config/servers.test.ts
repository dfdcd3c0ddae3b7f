import { describe, expect, it, vi } from "vitest";
import { secretsIn } from "../../src/config/secrets.ts";
import { splitCommand } from "../../src/config/servers/command-line.ts";
import { cliPath } from "../support/cli.ts";
import { messagesIn, namesIn, world } from "./world.ts";

function loadEntry(entry: unknown, files = {}) {
  return world({
    ".mcp.json": { mcpServers: { crm: entry, healthy: { command: "mock" } } },
    ...files,
  }).load();
}

describe("a command", () => {
  const files = ["/opt/my tools/mock", "/app/bin/mock", String.raw`C:\Program Files\nodejs\node.exe`];
  const isFile = (path: string) => files.includes(path);

  it.each([
    ["node mock.js --fast", ["node", "mock.js", "--fast"]],
    ["/opt/my tools/mock", ["/opt/my tools/mock"]],
    ["/opt/my tools/mock --fast", ["/opt/my tools/mock", "--fast"]],
    ["/opt/no such/mock", ["/opt/no such/mock"]],
    ["./bin/mock", ["/app/bin/mock"]],
    [String.raw`mock --name="a b" 'c "d"' e\ f ""`, ["mock", "--name=a b", 'c "d"', "e f", ""]],
    ["mock $(id) ; ls *", ["mock", "$(id)", ";", "ls", "*"]],
  ])("%s is split without a shell", (command, words) => {
    expect(splitCommand(command, "/app", "linux", isFile)).toEqual(words);
  });

  it.each([
    ["npx -y mock", ["npx", "-y", "mock"]],
    [String.raw`C:\Program Files\nodejs\node mock.js`, [String.raw`C:\Program Files\nodejs\node`, "mock.js"]],
    [String.raw`"C:\my tools\mock.exe" C:\data\ x`, [String.raw`C:\my tools\mock.exe`, "C:\\data\\", "x"]],
    [String.raw`.\mock.cmd`, [String.raw`C:\app\mock.cmd`]],
  ])("%s keeps its backslashes on Windows", (command, words) => {
    expect(splitCommand(command, String.raw`C:\app`, "win32", isFile)).toEqual(words);
  });
});

describe("an entry", () => {
  it("has its numbers and booleans made strings", async () => {
    const { servers } = await loadEntry({
      command: "mock",
      args: [1],
      env: { PORT: 8123, DEBUG: true, GONE: null },
    });
    expect(servers[0]?.transport).toEqual(
      expect.objectContaining({ args: ["1"], env: { PORT: "8123", DEBUG: "true" } }),
    );
  });

  it.each([
    [{ type: "streamable_http" }, "http"],
    [{ type: "streamableHttp" }, "http"],
    [{ type: "streamable-http" }, "http"],
    [{ transport: "http" }, "http"],
    [{ transport: { type: "sse" } }, "sse"],
    [{ transportType: "sse" }, "sse"],
    [{}, "auto"],
  ])("with %j connects by %s", async (fields, type) => {
    const { servers } = await loadEntry({ url: "https://example.com/mcp", ...fields });
    expect(servers[0]?.transport.type).toBe(type);
  });

  it.each([
    [{ command: "mock", env: { SKIP: ["a"] } }, '"env.SKIP" must be a string'],
    [{ command: "mock", args: "--fast" }, '"args" must be a list'],
    [{ command: "mock", env: { A: "b\0" } }, '"env.A" holds a NUL'],
    [{ command: "mock 'open" }, "never closed"],
    [{ command: "mock", args: ["${UNSET_NAME}"] }, '"args[0]" needs the variable UNSET_NAME'],
    [{ command: "mock", env: { KEY: "${input:key}" } }, "${input:key}"],
    [{ command: "mock", envFile: "none.env" }, "none.env, which does not exist"],
    [{ command: "mock", sandboxEnabled: true }, "lose the sandbox"],
    [{ command: "mock", timeout: "soon" }, '"timeout" must be a positive number'],
    [{ type: "ws", url: "wss://example.com" }, '"ws" is not supported'],
    [{ url: "example.com" }, "starts with http"],
    [{ url: "https://example.com", headers: { Key: "a\nb" } }, 'header "Key"'],
    [{}, 'neither a "command" nor a "url"'],
    ["mock", "must be an object"],
  ])("%j fails alone", async (entry, fault) => {
    const config = await loadEntry(entry);
    expect(namesIn(config)).toEqual(["healthy"]);
    expect(config.problems).toMatchObject([{ server: "crm", message: expect.stringContaining(fault) }]);
  });

  it.each([
    { command: "codemode", args: ["serve"] },
    { command: "codemode serve --strict-trust" },
    { command: "npx", args: ["-y", "codemode@latest", "serve"] },
    { command: "node", args: [cliPath, "serve"] },
    { command: "sh", args: ["-c", "exec codemode serve"] },
    { command: "cmd", args: ["/c", String.raw`C:\my npm\codemode.cmd`, "serve"] },
  ])("%j is our own, and skipped", async (entry) => {
    expect(await loadEntry(entry)).toMatchObject({ servers: [{ name: "healthy" }], problems: [] });
  });

  it("is not taken for our own because a path mentions us", async () => {
    expect(namesIn(await loadEntry({ command: "mock", args: ["serve", "/src/codemode"] }))).toContain("crm");
  });
});

describe("variables", () => {
  it("are expanded in every field, once", async () => {
    vi.stubEnv("T", "${OTHER}");
    vi.stubEnv("EMPTY", "");
    const { load, path } = world({
      ".env": "FROM_FILE=yes\r\nA=loses\r\n",
      ".mcp.json": {
        mcpServers: {
          local: {
            command: "${D:-mock}",
            args: ["${env:T}", "${EMPTY:-x}", "$${T}", "$T", "${1}", "${A}"],
            env: { A: "${workspaceFolder}" },
            envFile: ".env",
            cwd: "${D:-sub}",
          },
          remote: {
            url: "https://${D:-example.com}/mcp",
            headers: { Key: "${T}" },
            headersHelper: "sign ${T}",
          },
        },
      },
    });
    expect((await load()).servers.map((server) => server.transport)).toMatchObject([
      {
        command: "mock",
        args: ["${OTHER}", "x", "${T}", "$T", "${1}", path("")],
        env: { A: path(""), FROM_FILE: "yes" },
        cwd: path("sub"),
      },
      { url: "https://example.com/mcp", headers: { Key: "${OTHER}" }, headersHelper: "sign ${T}" },
    ]);
  });

  it("never have their values shown", async () => {
    vi.stubEnv("T", "hunter2");
    const config = await loadEntry({ url: "${T}" });
    expect(messagesIn(config)).toContain('"url"');
    expect(messagesIn(config)).not.toContain("hunter2");
  });
});

describe("secrets", () => {
  it("come from variables, env, arguments, URLs, headers and settings", async () => {
    vi.stubEnv("CI_TOKEN", "from-variable");
    const { secrets } = await world({
      ".mcp.json": {
        mcpServers: {
          local: {
            command: "mock",
            args: ["--api-key", "from-flag", "--port", "8080", "postgres://me:from-url@db/app"],
            env: { API_KEY: "from-env", DEBUG: "true", AUTH: "1", MODE: "production" },
          },
          remote: {
            url: "https://example.com/?token=from-query",
            headers: { Authorization: "Bearer from-header" },
          },
        },
        codemode: {
          http: { tokens: { ci: "${CI_TOKEN}" } },
          llm: { baseUrl: "https://example.com", model: "m", apiKey: "from-llm" },
        },
      },
    }).load();
    const sources = ["env", "flag", "header", "llm", "query", "url", "variable"];
    expect(secrets.toSorted()).toEqual(sources.map((source) => `from-${source}`));
  });

  it("are told from ordinary values by name or by looks", () => {
    expect(secretsIn("SERVICE", "a81fc0d29be741c3")).toEqual(["a81fc0d29be741c3"]);
    expect(secretsIn("DATA", "/srv/data/2024/reports")).toEqual([]);
    expect(secretsIn("GIT_AUTHOR_NAME", "someone")).toEqual([]);
    expect(secretsIn("Accept", "application/json")).toEqual([]);
  });
});
