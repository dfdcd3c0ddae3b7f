import { execFile } from "node:child_process";
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { parse } from "jsonc-parser";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { type HostName, HOSTS } from "../../src/config/hosts/table.ts";
import { hostPlaces } from "../../src/config/places.ts";
import { applyMoves } from "../../src/config/setup/apply.ts";
import { gatewayEntry } from "../../src/config/setup/gateway-entry.ts";
import { changesFile, planMoves } from "../../src/config/setup/plan.ts";
import { moveSummary } from "../../src/config/setup/summary.ts";
import { applyUndo, planUndo } from "../../src/config/setup/undo.ts";
import { decode } from "../../src/platform/decode.ts";
import { version } from "../../src/platform/paths.ts";
import { cliPath, codemode } from "../support/cli.ts";
import { mockServer } from "../support/servers.ts";
import { DESKTOP, hasGit, namesIn, servers, world } from "./world.ts";

const CURSOR = "~/.cursor/mcp.json";
const CURSOR_MOVED = "~/.config/codemode/hosts/cursor.json";

function setUp(host: HostName, files: Parameters<typeof world>[0]) {
  const place = world(files);
  const bytes = (name: string) => readFileSync(place.path(name));
  return {
    ...place,
    bytes,
    json: (name: string) => parse(decode(bytes(name)).text),
    plan: () => planMoves(host, place.project),
    init: async (cwd = place.project) => applyMoves(await planMoves(host, cwd), {}),
    undo: async () => (await planUndo(host, place.project)).flatMap(applyUndo),
  };
}

it("takes a host from its own servers to one working entry, and back", async () => {
  const mock = { ...mockServer(), command: "node", env: { API_KEY: "hunter2hunter2" } };
  const { path, json, bytes, home, project } = setUp("claude-desktop", {
    [DESKTOP]: { theme: "dark", mcpServers: { mock } },
  });
  const original = bytes(DESKTOP);

  const dryRun = await codemode(["init", "--dry-run"], { cwd: project });
  expect(dryRun).toMatchObject({ code: 0, stdout: expect.stringContaining("- mock: moves to") });
  expect(dryRun.stderr).toContain('"ask": ["@destructive"]');
  expect(dryRun.stderr).toContain('They open in your browser ("openApprovals")');
  expect(await codemode(["init"], { cwd: project })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--yes"),
  });
  expect(readdirSync(home)).toEqual([".config"]);
  expect(bytes(DESKTOP)).toEqual(original);

  const done = await codemode(["init", "--yes"], { cwd: project });
  expect(done).toMatchObject({ code: 0, stderr: expect.stringMatching(/mock +ready/) });
  expect(done.stdout + done.stderr + bytes(DESKTOP).toString()).not.toContain("hunter2");
  expect(json(DESKTOP)).toEqual({ theme: "dark", mcpServers: { codemode: expect.anything() } });
  expect(json("~/.config/codemode/hosts/claude-desktop.json").codemode).toEqual({
    policy: { ask: ["@destructive"], hostApprovals: true },
    approve: "plan",
    openApprovals: true,
  });

  const { command, args, env } = json(DESKTOP).mcpServers.codemode;
  const client = new Client({ name: "host", version: "1" });
  onTestFinished(() => client.close());
  await client.connect(
    new StdioClientTransport({ command, args, cwd: project, env: { ...env, PATH: path("empty") } }),
  );
  const reply = await client.callTool({
    name: "execute_code",
    arguments: { code: "await mock.say(text='moved')" },
  });
  expect(reply.content).toMatchObject([{ text: expect.stringContaining("moved") }]);

  expect(await codemode(["init", "--undo", "--yes"], { cwd: project })).toMatchObject({ code: 0 });
  expect(bytes(DESKTOP)).toEqual(original);
});

describe("the entry", () => {
  it("finds another Node when its own is gone", async () => {
    const { init, json, path } = setUp("cursor", { [CURSOR]: servers("crm") });
    await init();
    mkdirSync(path("versions/v22/bin"), { recursive: true });
    symlinkSync(process.execPath, path("versions/v22/bin/node"));
    const { command, args, env } = json(CURSOR).mcpServers.codemode;
    const upgraded = {
      ...env,
      PATH: path("empty"),
      CODEMODE_PATH: "",
      CODEMODE_NODE: path("versions/v20/bin/node"),
    };
    const start = (more = {}) =>
      promisify(execFile)(command, [args[0], "--version"], { env: { ...upgraded, ...more } });
    expect((await start()).stdout).toBe(`${version}\n`);
    await expect(start({ CODEMODE_MAIN: path("gone.js") })).rejects.toThrow("run `codemode init` again");
  });

  it("needs no shell on Windows", () => {
    const place = hostPlaces(HOSTS.vscode, world().project).at(-1)!;
    expect(gatewayEntry({ host: "vscode", place, variables: [] }, "win32")).toMatchObject({
      type: "stdio",
      command: expect.stringMatching(/node$/),
      args: [cliPath, "serve", "--strict-trust", "--profile", "vscode"],
    });
  });

  it("asks the host for the variables that the moved servers use", async () => {
    const { init, json } = setUp("cursor", {
      [CURSOR]: { mcpServers: { crm: { command: "mock", env: { KEY: "${env:CRM_KEY}" } } } },
    });
    vi.stubEnv("CRM_KEY", "hunter2");
    await init();
    expect(json(CURSOR).mcpServers.codemode.env.CODEMODE_VAR_CRM_KEY).toBe("${env:CRM_KEY}");
    expect(json(CURSOR_MOVED).mcpServers.crm.env.KEY).toBe("${env:CRM_KEY}");
  });

  it("takes over from one that the user wrote, with its flags", async () => {
    const own = { command: "codemode", args: ["serve", "--read-only"] };
    const { init, json } = setUp("cursor", {
      [CURSOR]: { mcpServers: { gateway: own, crm: { command: "crm" } } },
    });
    await init();
    expect(json(CURSOR).mcpServers).toEqual({
      codemode: expect.objectContaining({ args: expect.arrayContaining(["--read-only"]) }),
    });
  });

  it("is added for a host that has no file yet", async () => {
    const { init, undo, json, path } = setUp("vscode", {});
    await init();
    expect(Object.keys(json("~/.config/Code/User/mcp.json").servers)).toEqual(["codemode"]);
    await undo();
    expect(existsSync(path("~/.config/Code/User/mcp.json"))).toBe(false);
  });
});

describe("moving", () => {
  it("keeps comments, the encoding and a link, keeps its own files private, and is safe to repeat", async () => {
    const text =
      '\uFEFF{\r\n\t// mine\r\n\t"mcpServers": {\r\n\t\t"crm": { "command": "crm" /* slow */ },\r\n\t},\r\n}';
    const { init, undo, plan, path, bytes, load } = setUp("cursor", {
      "dotfiles/mcp.json": Buffer.from(text, "utf16le"),
    });
    mkdirSync(dirname(path(CURSOR)));
    symlinkSync(path("dotfiles/mcp.json"), path(CURSOR));
    const [backup] = await init();

    expect(lstatSync(path(CURSOR)).isSymbolicLink()).toBe(true);
    expect(bytes(CURSOR).toString("utf16le")).toMatch(
      /^\uFEFF\{\r\n\t\/\/ mine\r\n\t"mcpServers": \{\r\n\t\t"codemode"/,
    );
    expect(bytes(CURSOR_MOVED).toString()).toContain("/* slow */");
    expect([backup!, path(CURSOR_MOVED)].map((file) => statSync(file).mode & 0o777)).toEqual([0o600, 0o600]);

    const once = bytes(CURSOR);
    expect((await plan()).some(changesFile)).toBe(false);
    await init();
    expect(bytes(CURSOR)).toEqual(once);
    expect(namesIn(await load({ from: "cursor" }))).toEqual(["crm"]);
    await undo();
    expect(bytes(CURSOR).toString("utf16le")).toBe(text);
  });

  it("keeps each server to its host and project", async () => {
    const { init, load, json, path, write, project } = setUp("claude-code", {
      [DESKTOP]: servers("desktop"),
      ".mcp.json": servers("project"),
      ".claude/settings.local.json": { enableAllProjectMcpServers: true },
    });
    write("~/.claude.json", {
      ...servers("user"),
      projects: { [project]: servers("local"), "/other": servers("foreign") },
    });
    await init();
    const seen = async (options: object) => namesIn(await load({ strictTrust: true, ...options }));

    expect(await load({ profile: "claude-code", strictTrust: true })).toMatchObject({
      servers: [{ name: "local" }, { name: "project", transport: { cwd: project } }, { name: "user" }],
      problems: [],
    });
    expect(await seen({ profile: "claude-code", cwd: path("~/.config") })).toEqual(["user"]);
    expect(await seen({ profile: "cursor" })).toEqual([]);
    expect(json(".mcp.json").mcpServers.codemode.args).toEqual(
      expect.arrayContaining(["--project", project]),
    );
    expect(json("~/.claude.json").projects["/other"]).toEqual(servers("foreign"));
  });

  it.each<[HostName, string, object, string]>([
    ["cursor", CURSOR, { disabled: true }, "switched off"],
    ["cursor", CURSOR, { args: ["${workspaceFolder}"] }, "workspace that the host has open"],
    ["cursor", CURSOR, { args: ["${input:key}"] }, "only the editor knows"],
    ["cursor", CURSOR, { sandboxEnabled: true }, "lose the sandbox"],
    ["claude-desktop", DESKTOP, { args: ["${HOME}"] }, "as text"],
  ])("leaves in %s (%s) a server with %j", async (host, file, fields, reason) => {
    const { init, plan, json } = setUp(host, {
      [file]: { mcpServers: { odd: { command: "odd", ...fields }, plain: { command: "plain" } } },
    });
    expect(moveSummary(await plan())).toMatch(new RegExp(`= odd: stays, because .*${reason}`));
    await init();
    expect(Object.keys(json(file).mcpServers)).toEqual(["odd", "codemode"]);
  });

  it.skipIf(!hasGit)("leaves a file that the team shares", async () => {
    const { init, track, json } = setUp("cursor", { ".cursor/mcp.json": servers("crm") });
    track(".");
    await init();
    expect(json(".cursor/mcp.json")).toEqual(servers("crm"));
  });

  it("overwrites neither a broken file nor moved servers of another version", async () => {
    await expect(setUp("cursor", { [CURSOR]: "{ oops" }).plan()).rejects.toThrow("mcp.json:1:3");
    await expect(
      setUp("cursor", { [CURSOR]: servers("crm"), [CURSOR_MOVED]: { version: 2 } }).plan(),
    ).rejects.toThrow("version");
  });
});

it("does not go on without the policy in a broken file of moved servers", async () => {
  const { init, plan, load } = setUp("cursor", { ".cursor/mcp.json": servers("crm") });
  await init();
  writeFileSync((await plan())[0]!.target.path, '{ "version": 1, "codemode": { "policy": ');
  await expect(load({ profile: "cursor", strictTrust: true })).rejects.toMatchObject({ code: "config" });
});

it("keeps a rule on arguments when it adds the rule for destructive calls", async () => {
  const rule = { tool: "crm.send", args: { to: "*@example.com" } };
  const { json, plan } = setUp("cursor", {
    [CURSOR]: servers("crm"),
    [CURSOR_MOVED]: { version: 1, codemode: { policy: { ask: [rule] } } },
  });
  await applyMoves(await plan(), { askDestructive: true });
  expect(json(CURSOR_MOVED).codemode.policy.ask).toEqual([rule, "@destructive"]);
});

describe("undo", () => {
  it("needs no --host where only one of several was moved", async () => {
    const { init, json, project } = setUp("cursor", { [CURSOR]: servers("crm"), [DESKTOP]: servers("mail") });
    await init();
    expect((await codemode(["init", "--undo", "--yes"], { cwd: project })).code).toBe(0);
    expect(json(CURSOR)).toEqual(servers("crm"));
  });

  it("merges where either file has been edited", async () => {
    const { init, undo, json, write, path } = setUp("cursor", { [CURSOR]: servers("crm", "mail") });
    await init();
    write(CURSOR, { theme: "dark", mcpServers: { ...json(CURSOR).mcpServers, mail: { command: "newer" } } });
    write(CURSOR_MOVED, { version: 1, ...servers("crm", "mail", "added") });
    const [kept] = await undo();
    expect(json(CURSOR)).toEqual({
      theme: "dark",
      mcpServers: { ...servers("crm", "added").mcpServers, mail: { command: "newer" } },
    });
    expect(existsSync(path(CURSOR_MOVED))).toBe(false);
    expect(readFileSync(kept!, "utf8")).toContain('"mail"');
  });

  it("brings back what a second init moved", async () => {
    const { init, undo, json, write } = setUp("cursor", { [CURSOR]: servers("crm") });
    await init();
    write(CURSOR, { mcpServers: { ...json(CURSOR).mcpServers, later: { command: "later" } } });
    await init();
    await undo();
    expect(json(CURSOR)).toEqual(servers("crm", "later"));
  });
});
