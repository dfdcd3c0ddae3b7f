import * as childProcess from "node:child_process";
import { PassThrough } from "node:stream";
import { describe, expect, test, vi } from "vitest";
import type { StdioTransport } from "../../../src/core/config.ts";
import { browserCommand } from "../../../src/sources/auth/browser.ts";
import {
  explainSpawnFailure,
  programOf,
  spawnOptions,
  type System,
} from "../../../src/sources/mcp/stdio/launch.ts";
import { endTree } from "../../../src/sources/mcp/stdio/process-tree.ts";
import { packageRoot } from "../../../src/platform/paths.ts";
import { tempFolder } from "../../support/folders.ts";

vi.mock("node:child_process", async (original) => ({
  ...(await original<typeof childProcess>()),
  execFile: vi.fn((_file, _args, _options, done) => done()),
}));

const windows: System = { platform: "win32", env: { Path: String.raw`C:\Windows`, TEMP: "t" } };
const mac: System = { platform: "darwin", env: { PATH: "/usr/bin:/bin", Path: "other" } };
const entry = (command: string, env = {}): StdioTransport => ({ type: "stdio", command, args: [], env });
const notFound = Object.assign(new Error("spawn ENOENT"), { errno: -2, code: "ENOENT" });

describe("Windows", () => {
  test("an entry's variable replaces the inherited one in any case, and no console opens", () => {
    expect(spawnOptions(entry("npx", { PATH: "D:" }), windows)).toEqual({
      env: { PATH: "D:", TEMP: "t", CODEMODE_NESTED: "1" },
      stdio: "pipe",
      detached: false,
      windowsHide: true,
    });
  });

  test("a missing command names Path, unless it is a path itself", () => {
    expect(explainSpawnFailure(notFound, entry("uvx"), windows)).toContain(String.raw`PATH (C:\Windows)`);
    expect(explainSpawnFailure(notFound, entry(String.raw`C:\my tools\a.exe`), windows)).toContain(
      "Correct the path",
    );
  });

  test("a command on the PATH wins over a file of its name in the working directory", () => {
    const [project, tools] = [tempFolder({ "npx.cmd": "" }), tempFolder({ npx: "", "npx.cmd": "" })];
    const system: System = { platform: "win32", env: { Path: `.:${tools}` } };
    for (const command of ["npx", "npx.cmd"])
      expect(programOf({ ...entry(command), cwd: project }, system)).toBe(`${tools}/npx.cmd`);
  });

  test("a batch file runs through cmd.exe, with its arguments kept as text", () => {
    const folder = tempFolder({ "npx.cmd": "" });
    const program = `${packageRoot}/test/sources/mcp/spawn-on-windows.mjs`;
    const printed = childProcess.execFileSync(process.execPath, [program, `${folder}/npx.cmd`, "a & b"], {
      encoding: "utf8",
    });
    const { command, args, options } = JSON.parse(printed);
    expect(command).toBe("cmd.exe");
    expect(args.at(-1)).toMatch(/npx\.cmd.* \^*"a\^* \^*&\^* b\^*""$/);
    expect(options).toMatchObject({ windowsVerbatimArguments: true, detached: false });
  });

  test("a server that outlives its input is ended with its whole tree", async () => {
    const child = Object.assign(new childProcess.ChildProcess(), { pid: 4242, stdin: new PassThrough() });
    await endTree(child, "win32");
    expect(child.stdin.writableEnded).toBe(true);
    expect(vi.mocked(childProcess.execFile).mock.lastCall?.slice(0, 2)).toEqual([
      String.raw`C:\Windows\System32\taskkill.exe`,
      ["/pid", "4242", "/t", "/f"],
    ]);
  });
});

describe("macOS", () => {
  test("a server gets a process group, and names keep their case", () => {
    expect(spawnOptions(entry("npx", { PATH: "/opt/homebrew/bin" }), mac)).toMatchObject({
      env: { PATH: "/opt/homebrew/bin", Path: "other" },
      detached: true,
    });
  });

  test("the short PATH of an app is shown", () => {
    expect(explainSpawnFailure(notFound, entry("npx"), mac)).toContain("PATH (/usr/bin:/bin)");
  });
});

test("a login page opens without a shell, where there is a screen", () => {
  const url = new URL("https://login.example/?a=1&b=2");
  expect(browserCommand(url, mac)).toEqual(["/usr/bin/open", [url.href]]);
  expect(browserCommand(url, windows)).toEqual([
    String.raw`C:\Windows\System32\rundll32.exe`,
    ["url.dll,FileProtocolHandler", url.href],
  ]);
  expect(browserCommand(url, { platform: "linux", env: { DISPLAY: ":0" } })).toEqual([
    "xdg-open",
    [url.href],
  ]);
  expect(browserCommand(url, { platform: "linux", env: {} })).toBeUndefined();
});
