// Whose things are whose, with no gateway running.
import { spawn } from "node:child_process";
import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { disownEarlierShapes, ShapeStore } from "../../../src/catalog/discovery/shape-store.ts";
import { loadConfig } from "../../../src/config/load.ts";
import type { Config } from "../../../src/core/config.ts";
import type { Tool } from "../../../src/core/source.ts";
import { eraseCaller } from "../../../src/doors/callers/erase.ts";
import { countsOf, hasAnything, takeInventory } from "../../../src/doors/callers/inventory.ts";
import { Roster } from "../../../src/doors/callers/roster.ts";
import { leftoverWarnings } from "../../../src/doors/callers/warnings.ts";
import { nameText, removeCommand } from "../../../src/doors/callers/wording.ts";
import type { RunStore } from "../../../src/ledger/store.ts";
import { sha256 } from "../../../src/platform/digest.ts";
import { userFolders } from "../../../src/platform/paths.ts";
import { Layers } from "../../../src/services/files/overlay/layers.ts";
import { defaultFolder, outputFolder } from "../../../src/services/files/workspace-folders.ts";
import { placesOf, scriptFiles } from "../../../src/sources/scripts/files.ts";
import { removeScript, saveScript, versionsOf } from "../../../src/sources/scripts/library.ts";
import { accountKey, AccountStore, resealAccounts, seal } from "../../../src/state/accounts.ts";
import { openSql, runRecord } from "../../ledger/records.ts";
import { cliPath, codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { mockServer, serverConfig } from "../../support/servers.ts";
import { SECRET_KEY } from "../console/client.ts";
import { eventually, startInProcess, tokensOf } from "../http/team.ts";
import { ownCache } from "./cache.ts";

const CRM = serverConfig("crm", mockServer());
const JWT = { issuer: "https://id.example", audience: "codemode" };

let store: RunStore;
beforeEach(() => {
  vi.stubEnv("XDG_STATE_HOME", tempFolder());
  vi.stubEnv("XDG_CACHE_HOME", ownCache());
  store = openSql();
});
afterEach(() => vi.unstubAllEnvs());

/** A gateway's config in a folder of its own. `start` notes its tokens, as the gateway does. */
function team() {
  const cwd = tempFolder();
  const file = join(cwd, ".mcp.json");
  async function start(http: object, settings: object = {}): Promise<Config> {
    writeFileSync(
      file,
      JSON.stringify({ mcpServers: { crm: mockServer() }, codemode: { http, ...settings } }),
    );
    const config = await loadConfig({ cwd });
    await new Roster(config, store).noteTokens();
    return config;
  }
  return { cwd, file, start };
}

const accountOf = (caller: string | undefined, entry = CRM) =>
  new AccountStore(store.vault, () => [SECRET_KEY], caller, entry);
const connect = (caller: string | undefined, entry = CRM) =>
  accountOf(caller, entry).update(() => ({ values: { KEY: "k" } }));

function fileIn(folder: string): string {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "a.txt"), "");
  return join(folder, "a.txt");
}

async function storedBy(config: Config): Promise<Map<string, object>> {
  const { callers } = await takeInventory(config, store);
  return new Map(callers.filter(hasAnything).map(({ name, holdings }) => [name, countsOf(holdings)]));
}

async function erase(config: Config, name: string) {
  const { callers } = await takeInventory(config, store, name);
  return eraseCaller(
    config,
    store,
    callers.find((caller) => caller.name === name)!,
  );
}

test("each name loses only its own, and the unnamed user nothing", async () => {
  const names = [
    "ann",
    "ann2",
    "Ann",
    "a/b",
    "a_b",
    "..",
    "ann@example.com",
    "",
    "null",
    "__proto__",
    "%",
    "a\0",
  ];
  const outputDir = tempFolder();
  const config = await team().start({ jwt: JWT }, { outputDir });
  for (const caller of [...names, undefined]) {
    const run = runRecord({ caller });
    await store.runs.save(run, []);
    await store.variables.save(`of ${run.id}`, { run: run.id, bytes: new Uint8Array(1) }, "now", caller);
    await connect(caller);
    new Layers(outputDir, caller).create();
    fileIn(defaultFolder(config.projects, caller));
    if (caller !== undefined) fileIn(outputFolder(outputDir, caller));
  }
  const each = { runs: 1, variables: 1, accounts: 1, overlays: 1, workspaces: 2 };
  for (const [at, name] of names.entries()) {
    expect(await storedBy(config)).toEqual(new Map(names.slice(at).map((left) => [left, each])));
    expect(await erase(config, name)).toEqual({ deleted: each, failures: [] });
  }
  const [{ last } = { last: undefined }, ...more] = await store.jobs.list({ limit: 100 });
  expect(more).toEqual([]);
  expect(await store.variables.read(`of ${last!.id}`)).toBeDefined();
  expect(await accountOf(undefined).read()).toEqual({ values: { KEY: "k" } });
  expect(Layers.all().map(({ caller }) => caller)).toEqual([undefined]);
  expect(existsSync(defaultFolder(config.projects, undefined))).toBe(true);
});

test("a workspace is found under an earlier outputDir, and a link in it is not followed", async () => {
  const [{ start }, outputDir, outside] = [team(), tempFolder(), tempFolder({ "kept.txt": "" })];
  await start({ tokens: tokensOf("a.b") }, { outputDir });
  const file = fileIn(outputFolder(outputDir, "a.b"));
  symlinkSync(outside, join(dirname(file), "link"), "junction");
  await erase(await start({ tokens: tokensOf("bob") }), "a.b");
  expect([file, join(outside, "kept.txt")].map(existsSync)).toEqual([false, true]);
});

test("the versions of a script that was removed earlier go too", async () => {
  const config = await team().start({ tokens: tokensOf("ann") });
  const places = placesOf(config.scripts!, "ann");
  const path = saveScript(places, "greet", "1", "ann");
  removeScript(scriptFiles([places.saveTo!])[0]!);
  expect((await erase(config, "ann")).deleted).toEqual({ scriptVersions: 1 });
  expect(versionsOf(path)).toEqual([]);
});

test("variables that have outlasted their runs go too", async () => {
  await store.variables.save("key", { run: "swept", bytes: new Uint8Array(1) }, "now", "ann");
  await store.variables.copy("key", "copy");
  expect((await erase(await team().start({ jwt: JWT }), "ann")).deleted).toEqual({ variables: 2 });
  expect(await store.variables.read("key")).toBeUndefined();
});

describe("an account of an entry that has left the config", () => {
  const gone = serverConfig("gone", mockServer());

  test("is deleted, also after a change of key", async () => {
    const config = await team().start({ jwt: JWT });
    await connect("ann", gone);
    await resealAccounts(store.vault, ["n".repeat(32), SECRET_KEY]);
    expect((await erase(config, "ann")).deleted).toEqual({ accounts: 1 });
    expect(await store.vault.read(accountKey("ann", gone))).toBeUndefined();
  });

  test.each(["known", "unknown"])(
    "never opens again if it has no label, and its owner is %s",
    async (how) => {
      const { start, cwd } = team();
      await start({ tokens: tokensOf("bob", ...(how === "known" ? ["ann"] : [])) });
      for (const key of [accountKey("ann", gone), accountKey("bob", gone)])
        await store.vault.write(key, seal({ id: "old" }, key, [SECRET_KEY], undefined));
      await codemode(["callers", "remove", "ann"], { cwd });
      expect(await accountOf("ann", gone).read()).toEqual({});
      expect(await accountOf("bob", gone).read()).toEqual({ id: "old" });
      await connect("ann", gone);
      expect(await accountOf("ann", gone).read()).toEqual({ values: { KEY: "k" } });
    },
  );
});

test("a caller's shapes of version 0.1.0 are used until the name is removed", () => {
  const tool = { server: "crm", name: "get", description: "", inputSchema: {} } as Tool;
  const name = sha256(`${JSON.stringify(["crm", "get", "", {}])}ann`).slice(0, 32);
  const folder = dirname(fileIn(join(userFolders().state, "shapes")));
  const shape = { type: ["integer"] };
  writeFileSync(join(folder, `${name}.json`), JSON.stringify({ version: 1, tool: "crm.get", shape }));
  const shapes = new ShapeStore(() => {}, "ann");
  expect(shapes.resultSchema(tool)).toEqual(shape);
  disownEarlierShapes("ann");
  expect(shapes.resultSchema(tool)).toBeUndefined();
});

describe("the warning", () => {
  const warned = async (config: Config) => [...(await leftoverWarnings(config, store)).keys()];

  test("with JWTs, is only of names that had a token and have not come with a JWT since", async () => {
    const { start } = team();
    await start({ tokens: tokensOf("ann", "moved", "empty"), jwt: JWT });
    const config = await start({ jwt: JWT });
    for (const name of ["ann", "moved", "visitor"]) await connect(name);
    await new Roster(config, store).noteSeen("moved");
    expect(await warned(config)).toEqual(["ann"]);
    expect(await warned(await start({ tokens: tokensOf("bob") }))).toEqual(["ann", "moved", "visitor"]);
  });

  test("is not of another gateway's callers, and says what cannot be known", async () => {
    const [ours, theirs] = [team(), team()];
    await theirs.start({ tokens: tokensOf("their", "both") });
    await ours.start({ tokens: tokensOf("both", "bob") });
    for (const name of ["their", "both", "unnoted"]) await connect(name);
    const warnings = await leftoverWarnings(await ours.start({ tokens: tokensOf("bob") }), store);
    expect([...warnings.keys()]).toEqual(["both", "unnoted"]);
    expect(warnings.get("both")).toContain(`The gateway of ${theirs.file} also let this name in`);
    expect(warnings.get("unnoted")).toContain("cannot tell whether this is a caller of another gateway");
    expect(await warned(await team().start({}))).toEqual([]);
  });

  test("comes at a gateway's start, once, and from doctor", async () => {
    await connect("ann");
    const logs: string[] = [];
    const gatewayLog = (_level: string, message: string) => void logs.push(message);
    const { gateway, server } = await startInProcess({ http: { tokens: tokensOf("bob") } }, { gatewayLog });
    const named = () => logs.flatMap((message) => /callers remove (.*)/.exec(message)?.[1] ?? []);
    await eventually(() => expect(named()).toEqual(["ann"]));
    await connect("bob");
    const { start, cwd } = team();
    gateway.configure(await start({ tokens: tokensOf("cy") }));
    await eventually(() => expect(named()).toEqual(["ann", "bob"]));
    await server.close();
    expect((await codemode(["doctor"], { cwd })).stdout).toMatch(/Warnings\n.*codemode callers remove ann\n/);
  });
});

test("another gateway keeps its workspace for a name while it lets that name in", async () => {
  const [ours, theirs] = [team(), team()];
  const file = fileIn(defaultFolder((await theirs.start({ tokens: tokensOf("ann") })).projects, "ann"));
  const config = await ours.start({ tokens: tokensOf("bob") });
  await erase(config, "ann");
  expect(existsSync(file)).toBe(true);
  rmSync(theirs.file);
  await erase(config, "ann");
  expect(existsSync(file)).toBe(false);
});

describe("the command", () => {
  test.runIf(process.platform !== "win32").each([
    ["ann@example.com", "ann@example.com", "ann@example.com"],
    ["", '""', "''"],
    ["-x", "-x", "-- -x"],
    ["a $(b)", '"a $(b)"', "'a $(b)'"],
    ["a\nb\u001B\u200B\u202E", String.raw`"a\nb\u001b\u200b\u202e"`, String.raw`'"a\nb\u001b\u200b\u202e"'`],
  ])("writes the name %j safely", (name, shown, word) => {
    expect(nameText(name)).toBe(shown);
    expect(removeCommand(name)).toBe(`codemode callers remove ${word}`);
  });

  test("names near callers for an unknown one, and takes a name as it is listed", async () => {
    const { start, file } = team();
    await start({ jwt: JWT });
    for (const name of ["annette", "a\u200Bb"]) await connect(name);
    const unknown = await codemode(["callers", "remove", "anette", "--config", file]);
    expect(unknown.code).toBe(2);
    expect(unknown.stderr).toContain(
      "No caller anette is known, so nothing was deleted. Did you mean annette?",
    );
    const { stdout, stderr } = await codemode([
      "callers",
      "--config",
      file,
      "remove",
      String.raw`"a\u200bb"`,
    ]);
    expect(stdout).toBe(`Deleted what ${String.raw`"a\u200bb"`} had stored: 1 account.\n`);
    expect(stderr).toContain("can still get in with a new JWT");
  });

  // util-linux's `script` lends the command a terminal.
  test.runIf(process.platform === "linux" && existsSync("/usr/bin/script")).each([
    ["", "n", 1],
    ["", "y", 0],
    ["--yes", "n", 0],
  ])("at a terminal, with flags %j and the answer %s, leaves %i", async (flags, answer, left) => {
    const { start, cwd } = team();
    const config = await start({ jwt: JWT });
    await connect("ann");
    const env = { ...process.env, NODE: process.execPath, CLI: cliPath };
    const child = spawn("script", ["-qec", `"$NODE" "$CLI" callers remove ann ${flags}`, "/dev/null"], {
      cwd,
      env,
    });
    let screen = "";
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      screen += text;
      if (text.includes("[y/N]")) child.stdin.write(`${answer}\n`);
    });
    await new Promise((resolve) => child.on("close", resolve));
    expect(screen.includes("what they have stored: 1 account.")).toBe(flags === "");
    expect((await storedBy(config)).size).toBe(left);
  });
});
