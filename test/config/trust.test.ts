import { existsSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { trustFolder } from "../../src/state/trust.ts";
import { codemode } from "../support/cli.ts";
import { hasGit, messagesIn, namesIn, servers, USER_CONFIG, world } from "./world.ts";

describe.skipIf(!hasGit)("a tracked project file", () => {
  it("gives each of its servers the command to run, and loads only its restrictions", async () => {
    const { load, track, project, path } = world({
      ".mcp.json": { ...servers("crm", "mail"), codemode: { allowNet: true, policy: { deny: ["*.drop"] } } },
      "mcp.json": servers("untracked"),
      [USER_CONFIG]: servers("mail"),
    });
    track(".mcp.json");
    const config = await load();
    expect(namesIn(config)).toEqual(["untracked", "mail"]);
    expect(config.settings).toMatchObject({ allowNet: [], policies: [{ deny: ["*.drop"] }] });
    expect(config.files).toContainEqual({ path: path(".mcp.json"), state: "untrusted" });
    expect(config.problems.map((problem) => problem.server)).toEqual([undefined, "crm", undefined]);
    for (const { message } of config.problems) expect(message).toContain(`codemode trust ${project}`);
    expect(namesIn(await load({ files: [".mcp.json"] }))).toEqual(["crm", "mail"]);
  });

  it("loads after `codemode trust`, until it is edited or revoked", async () => {
    const entry = {
      command: "mock",
      args: ["a\nb"],
      env: { NODE_OPTIONS: "--require ./x.js", API_KEY: "hunter2hunter2" },
    };
    const { load, track, write, project } = world({ ".mcp.json": { mcpServers: { crm: entry } } });
    track(".mcp.json");

    const unasked = await codemode(["trust"], { cwd: project });
    expect(unasked).toMatchObject({ code: 2, stderr: expect.stringContaining("--yes") });
    expect(unasked.stdout).toContain(String.raw`runs: mock "a\nb"`);
    expect(unasked.stdout).toContain('{"NODE_OPTIONS":"--require ./x.js","API_KEY":"***"}');
    expect(namesIn(await load())).toEqual([]);

    expect(await codemode(["trust", project, "--yes"])).toMatchObject({ code: 0 });
    expect(namesIn(await load())).toEqual(["crm"]);

    write(".mcp.json", servers("crm"));
    expect(messagesIn(await load())).toContain("has changed since it was trusted");
    await codemode(["trust", project, "--revoke"]);
    expect(messagesIn(await load())).toContain("is not trusted yet");
  });

  it("cannot stop the gateway with bad settings", async () => {
    const { load, track } = world({
      ".codemoderc": "a: [",
      ".mcp.json": { codemode: { policy: 1 } },
      [USER_CONFIG]: servers("mine"),
    });
    track(".");
    expect(await load()).toMatchObject({ servers: [{ name: "mine" }], problems: [{}, {}] });
  });

  it("is recognised behind a link, without the repository's fsmonitor being run", async () => {
    const { load, track, git, path } = world({ "real/mcp.json": servers("crm") });
    symlinkSync("real", path(".cursor"));
    track(".");
    git("config", "core.fsmonitor", `touch ${path("ran")}`);
    const config = await load({ from: "cursor" });
    expect(namesIn(config)).toEqual([]);
    expect(messagesIn(config)).toContain("codemode trust --from cursor");
    expect(existsSync(path("ran"))).toBe(false);
  });
});

it("counts a file as tracked where git cannot answer", async () => {
  const { load } = world({ ".git/HEAD": "", ".mcp.json": servers("crm") });
  vi.stubEnv("PATH", "");
  expect(namesIn(await load())).toEqual([]);
});

it("asks for every project file under strict trust, and for no file of the user's", async () => {
  const { load } = world({
    ".mcp.json": servers("crm"),
    ".codemoderc": "timeout: 1",
    [USER_CONFIG]: servers("mine"),
  });
  expect(await load({ strictTrust: true })).toMatchObject({
    servers: [{ name: "mine" }],
    settings: { timeout: 50 },
  });
});

it("lets no package.json grant powers unasked, since scripts may edit one", async () => {
  const config = await world({ "package.json": { codemode: { mounts: ["/srv"] } } }).load();
  expect(config.settings.mounts).toEqual([]);
  expect(messagesIn(config)).toContain("codemode trust");
});

it("neither follows nor overwrites a record of another version", async () => {
  const { load, project } = world({ ".mcp.json": servers("crm") });
  await codemode(["trust", project, "--yes"]);
  for (const name of readdirSync(trustFolder()))
    writeFileSync(join(trustFolder(), name), '{ "version": 99 }');
  expect(namesIn(await load({ strictTrust: true }))).toEqual([]);
  expect(await codemode(["trust", project, "--yes"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("another version"),
  });
});
