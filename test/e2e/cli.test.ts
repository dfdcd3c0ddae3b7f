import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { packageRoot } from "../../src/platform/paths.ts";
import { cliPath, codemode } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { mockServer } from "../support/servers.ts";

const project = (settings: object = {}, files = {}) =>
  tempFolder({ ".mcp.json": { mcpServers: { mock: mockServer() }, codemode: settings }, ...files });

test("the README's example reads a folder through one real server and stores its totals through another", async () => {
  const memory = join(tempFolder(), "memory.jsonl");
  const { stdout, code } = await codemode(["run", "--config", "mcp.example.json", "examples/orders.py"], {
    cwd: packageRoot,
    env: { MEMORY_FILE_PATH: memory },
  });
  expect([code, JSON.parse(stdout)]).toEqual([0, { globex: 280, acme: 200, initech: 50 }]);
  expect(readFileSync(memory, "utf8")).toContain("ordered 280.00");
});

test("run reads a script saved on Windows, and keeps data on stdout and the rest on stderr", async () => {
  const script = Buffer.from(
    "\uFEFFimport sys\r\nprint('é')\r\nprint('aside', file=sys.stderr)\r\nawait mock.add(1, 2)\r\n",
    "utf16le",
  );
  const result = await codemode(["run", "a.py"], { cwd: project({}, { "a.py": script }) });
  expect(result).toEqual({ code: 0, stdout: 'é\n{"sum": 3}\n', stderr: "aside\n" });
});

test("run reads standard input, and with --json gives a failure as data", async () => {
  const { code, stdout } = await codemode(["run", "-", "--json"], { input: "print(1)\n{}['k']" });
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    stdout: "1\n",
    output: null,
    error: { code: "script", type: "KeyError" },
  });
});

test("a script runs to its end after the reader of its output has gone", async () => {
  const cwd = tempFolder();
  const code = "import sys\nprint(1)\nprint(2, file=sys.stderr)\nopen('end.txt', 'w').write('done')";
  const child = spawn(process.execPath, [cliPath, "run", "--output-dir", ".", "-c", code], { cwd });
  child.stdout.destroy();
  child.stderr.destroy();
  expect(await once(child, "exit")).toEqual([0, null]);
  expect(readFileSync(join(cwd, "end.txt"), "utf8")).toBe("done");
});

test("--read-only refuses a write, and with no terminal an approval needs --yes", async () => {
  const cwd = project({ policy: { ask: ["@write"] } });
  const set = (...flags: string[]) => codemode(["run", "-c", "await mock.set(v=1)", ...flags], { cwd });
  expect(await set("--read-only", "--yes")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("read-only"),
  });
  expect(await set()).toMatchObject({ code: 1, stderr: expect.stringContaining("--yes approves") });
  expect(await set("--yes")).toMatchObject({ code: 0, stdout: '{"v": 1}\n' });
});

// util-linux's `script` lends the command a terminal.
test.runIf(process.platform === "linux" && existsSync("/usr/bin/script"))(
  "run asks on a terminal",
  async () => {
    const command = '"$NODE" "$CLI" run -c "[(await mock.append(row=i)).count for i in range(3)]"';
    const child = spawn("script", ["-qec", command, "/dev/null"], {
      cwd: project({ policy: { ask: ["@write"] } }),
      env: { ...process.env, NODE: process.execPath, CLI: cliPath },
    });
    let screen = "";
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      screen += text;
      if (text.includes("[y/N]")) child.stdin.write("run\n");
    });
    expect(await new Promise((resolve) => child.on("close", resolve))).toBe(0);
    expect(screen).toMatch(/mock\.append[^]*allow this tool for the run[^]*\[1, 2, 3\]/);
    expect(screen.match(/wants to call/g)).toHaveLength(1);
  },
);

test("tools lists signatures, searches, and names a server that is down", async () => {
  const cwd = tempFolder({
    "mcp.json": { mcpServers: { mock: mockServer(), gone: { command: "no-such-command" } } },
  });
  const listed = await codemode(["tools"], { cwd });
  expect(listed.stdout).toContain("mock.add(a: int, b: int)\n    Add two integers.");
  expect(listed.stderr).toMatch(/gone[^]*no-such-command/);
  const [best] = JSON.parse((await codemode(["tools", "remove", "record", "--json"], { cwd })).stdout);
  expect(best).toMatchObject({
    name: "mock.delete",
    effect: "destructive",
    inputSchema: { required: ["id"] },
  });
});

test.each([
  [["run", "--config", "none.json", "-c", "1"], {}, /no config file .*none\.json/],
  [["serve", "--config", "bad.json"], { "bad.json": '{\n  "mcpServers": {,}\n}' }, /bad\.json.*\b2\b/],
  [["serve"], { ".mcp.json": { codemode: { timeot: 1 } } }, /timeot[^]*timeout/],
  [["run", "none.py"], {}, /Cannot read the script none\.py/],
  [["run", "-c", ""], {}, /code is empty/],
  [["run", "a.py", "-c", "1"], {}, /just one script/],
  [["serv"], {}, /Did you mean serve/],
])("codemode %j is a usage error that names its cause", async (args, files, message) => {
  const { code, stdout, stderr } = await codemode(args, { cwd: tempFolder(files) });
  expect([code, stdout]).toEqual([2, ""]);
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/\n\s+at /);
});

test.each([
  ["sandbox.mjs", "info: 2 rows\n{ total: 9, currency: 'EUR' }\n"],
  ["in-process-server.mjs", "[ 0, 100 ]\n"],
  ["books/main.mjs", "5 books cost 150\n"],
])("examples/%s runs", async (name, printed) => {
  const { stdout } = await promisify(execFile)(process.execPath, [join(packageRoot, "examples", name)], {
    env: { ...process.env, FORCE_COLOR: "0" },
  });
  expect(stdout).toBe(printed);
});
