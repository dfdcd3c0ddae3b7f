import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { expect, test, vi } from "vitest";
import { configFrom } from "../../src/config/load.ts";
import { packageRoot } from "../../src/platform/paths.ts";
import { startEndpoint } from "../sources/builtin/llm/endpoint.ts";
import { cliPath } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { startGateway } from "../support/gateway.ts";
import { filesystemServer, memoryServer } from "../support/servers.ts";
import { samples } from "./pages.ts";

const inLanguage = (name: string) =>
  samples.filter(({ language, file, place }) => language === name && !file && !place.includes("tutorial"));
const endpoint = await startEndpoint();
const llm = { baseUrl: endpoint.baseUrl, model: "small" };
const mcpServers = {
  filesystem: filesystemServer(join(packageRoot, "examples/orders")),
  memory: memoryServer(),
};

/** What the samples take for granted. */
const project = tempFolder({
  ...Object.fromEntries(samples.flatMap(({ file, code }) => (file ? [[file, code]] : []))),
  ".mcp.json": { mcpServers, codemode: { llm } },
  "team.json": samples.find(({ place }) => place.startsWith("docs/team.md"))!.code,
  "config/Claude/claude_desktop_config.json": { mcpServers },
  "prices.csv": "tea,3\n",
  "data/todo.txt": "TODO\n",
});
const gateway = startGateway(
  mcpServers,
  {
    llm,
    mounts: { repo: { path: "data", mode: "overlay" } },
    tools: { word_count: "./tools.py:word_count", line_count: "./tools.ts:lineCount" },
  },
  { cwd: project },
);

test("every sample is in a language that is run here, or is output", () => {
  const known = ["python", "json", "js", "sh", "text", ""];
  expect(samples.filter(({ language, file }) => !file && !known.includes(language))).toEqual([]);
});

test.each(inLanguage("python"))("the script at $place runs", async ({ code }) => {
  endpoint.plan("yes");
  const { error, reply } = await gateway.execute(code);
  expect(error, reply).toBeUndefined();
});

test("the TypeScript tool can be called", async () => {
  const code = 'open("two.txt", "w").write("a\\nb")\nawait local.line_count(name="two.txt")';
  expect((await gateway.execute(code)).output).toBe(2);
});

test.each(inLanguage("json"))("the config at $place loads", async ({ code }) => {
  for (const [, name] of code.matchAll(/\$\{(\w+)\}/g)) vi.stubEnv(name!, `${name}-0123456789abcdef`);
  expect((await configFrom(JSON.parse(code), project)).problems).toEqual([]);
});

test.each(inLanguage("js"))("the program at $place prints what its comments say", async ({ code }) => {
  const args = ["--input-type=module", "-e", code];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: packageRoot });
  expect(stdout).toBe([...code.matchAll(/^console\.log.*\/\/ (.*\n)/gm)].map(([, said]) => said).join(""));
});

test.skipIf(process.platform === "win32").each(inLanguage("sh"))(
  "the commands at $place work",
  async ({ code, place }) => {
    const bin = tempFolder();
    symlinkSync(cliPath, join(bin, "codemode"));
    endpoint.plan("len((await memory.read_graph()).entities)");
    // CI itself runs the npm commands. A server takes any free port, and is stopped once it listens.
    const script = code
      .replaceAll(/^npm .*/gm, "")
      .replaceAll("npx codemode", "codemode")
      .replace(/^(codemode serve .*--http) \d+/m, "exec $1 0");
    const shell = spawn("sh", ["-ec", script], {
      cwd: place.startsWith("README") ? packageRoot : project,
      env: {
        ...process.env,
        PATH: `${bin}${delimiter}${process.env.PATH}`,
        XDG_CONFIG_HOME: join(project, "config"),
        MEMORY_FILE_PATH: join(bin, "memory.jsonl"),
      },
      stdio: ["ignore", "ignore", "pipe"],
    });
    let stderr = "";
    shell.stderr.on("data", (chunk) => {
      stderr += chunk;
      if (String(chunk).includes('"listening"')) shell.kill();
    });
    expect(await once(shell, "close"), stderr).toEqual([0, null]);
  },
);
