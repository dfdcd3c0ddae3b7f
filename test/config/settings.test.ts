import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { describe, expect, it, vi } from "vitest";
import { addConfigFlags, configOptions } from "../../src/doors/cli/config-flags.ts";
import { DEFAULT_LIMITS } from "../../src/core/limits.ts";
import { packageRoot } from "../../src/platform/paths.ts";
import { DEFAULT_SETTINGS } from "../../src/core/settings.ts";
import { USER_CONFIG, world } from "./world.ts";

describe("the schema", () => {
  const { properties } = JSON.parse(readFileSync(join(packageRoot, "schemas/settings.json"), "utf8"));

  it("has every limit with its default, and describes every setting", () => {
    for (const [name, value] of Object.entries(DEFAULT_LIMITS))
      expect(properties[name]?.default, name).toBe(value);
    expect(Object.keys(DEFAULT_SETTINGS).filter((name) => !(name in properties))).toEqual(["policies"]);
    expect(Object.keys(properties).filter((name) => !properties[name].description)).toEqual([]);
  });
});

describe("settings", () => {
  it("are the defaults where no file has any", async () => {
    expect((await world().load()).settings).toEqual(DEFAULT_SETTINGS);
  });

  it.each([
    [".mcp.json", { codemode: { timeout: 7 } }],
    ["package.json", { name: "app", codemode: { timeout: 7 } }],
    [".codemoderc", "timeout: 7"],
    [".codemoderc", "timeout: ${UNSET_NAME:-7}"],
    [".codemoderc", '{ "timeout": 7, } // seconds'],
    [".codemoderc.json", { codemode: { timeout: 7 } }],
    [".config/codemoderc.yaml", "\uFEFFtimeout: 7\r\n"],
    ["codemode.config.json", { timeout: 7 }],
    ["~/.config/codemode/config.yaml", "timeout: 7"],
  ])("are read from %s", async (file, content) => {
    expect(await world({ [file]: content }).load()).toMatchObject({ settings: { timeout: 7 }, problems: [] });
  });

  it("reach their normal form, with paths from their file's folder", async () => {
    vi.stubEnv("REGION", "eu");
    const { load, path, home } = world({
      "conf/app.json": {
        codemode: {
          outputDir: "out",
          files: ["~/a.csv"],
          mounts: ["../data", { path: ".", name: "repo", mode: "overlay" }],
          env: ["REGION", "UNSET_NAME"],
          globals: { where: ["${REGION}"] },
          tools: {
            plain: "t.py:plain",
            report: { entrypoint: "./t.py:report", capabilities: { net: true, env: { N: 1 } } },
          },
        },
      },
    });
    const { settings } = await load({ files: ["conf/app.json"] });
    expect(settings).toEqual({
      ...DEFAULT_SETTINGS,
      outputDir: path("conf/out"),
      files: [join(home, "a.csv")],
      mounts: [
        { name: "data", path: path("data"), mode: "ro" },
        { name: "repo", path: path("conf"), mode: "overlay" },
      ],
      env: { REGION: "eu" },
      globals: { where: ["eu"] },
      tools: {
        plain: { entrypoint: path("conf/t.py:plain"), capabilities: { write: false, net: [], env: {} } },
        report: {
          entrypoint: path("conf/t.py:report"),
          capabilities: { write: false, net: true, env: { N: "1" } },
        },
      },
    });
  });

  it("merge: flags over the project over the user", async () => {
    const { load, path } = world({
      ".codemoderc.json": { timeout: 2, maxCalls: 2, mounts: { data: "near" }, allowNet: ["b.example"] },
      [USER_CONFIG]: {
        timeout: 3,
        maxCalls: 3,
        maxSessions: 3,
        mounts: { data: "far", docs: "/docs" },
        allowNet: ["c.example"],
      },
    });
    const flags = [
      "--timeout",
      "1",
      "--allow-net",
      "a.example",
      "--mount",
      "logs=/var/log:rw",
      "--project",
      path(""),
    ];
    const { settings } = await load(
      configOptions(addConfigFlags(new Command()).parse(flags, { from: "user" }).opts()),
    );
    expect(settings).toMatchObject({
      timeout: 1,
      maxCalls: 2,
      maxSessions: 3,
      allowNet: ["a.example", "b.example", "c.example"],
      mounts: [{ name: "logs", path: "/var/log", mode: "rw" }, { path: path("near") }, { name: "docs" }],
    });
  });

  it("let a project tighten what the user set, and never loosen it", async () => {
    const { settings } = await world({
      ".codemoderc.json": { policy: { allow: ["*"] }, readOnly: false, audit: false },
      [USER_CONFIG]: { policy: { deny: ["crm.drop"] }, readOnly: true, audit: true },
    }).load();
    expect(settings).toMatchObject({
      policies: [{ allow: ["*"] }, { deny: ["crm.drop"] }],
      readOnly: true,
      audit: true,
    });
  });

  it.each([
    [{ timout: 5 }, /timout.*timeout/],
    [{ timeout: -1 }, /timeout must/],
    [{ policy: { denny: ["*"] } }, /denny.*deny/],
    [{ policy: { ask: ["@destrutive"] } }, /policy\.ask/],
    [{ mounts: { data: { path: ".", mode: "write" } } }, /mounts\.data\.mode/],
    [{ mounts: ["a/data", "b/data"] }, /two mounts would be \/mnt\/data/],
    [{ mounts: { "../up": "." } }, /cannot name the mount/],
    [{ tools: { report: "tools.py" } }, /needs an entrypoint/],
    [{ http: { tokens: { ci: "${UNSET_NAME}" } } }, /http\.tokens\.ci.*UNSET_NAME/],
    [{ http: { tokens: { ci: "${UNSET_NAME:-}" } } }, /http\.tokens\.ci/],
  ])("%j are refused, by file and name", async (codemode, fault) => {
    const { load, path } = world({ ".mcp.json": { codemode } });
    const error = await load().catch((error) => error);
    expect(error).toMatchObject({ code: "config", message: expect.stringMatching(fault) });
    expect(error.message).toContain(path(".mcp.json"));
  });
});

it.each([
  ["in a broken file", ".mcp.json", '{ "codemode": { "policy": { "deny": ["*"] } }'],
  ["in a broken settings file", ".codemoderc.yaml", "policy: [deny"],
  ["in a file of code", "codemode.config.js", "export default {}"],
  ["outside its key", ".mcp.json", '{ "mcpServers": {}, "policy": { "deny": ["*"] } }'],
  ["under a misspelt key", ".mcp.json", '{ "mcpServers": {}, "codeMode": { "policy": {} } }'],
  ["under a doubled key", ".mcp.json", '{ "codemode": { "policy": { "deny": ["*"] } }, "codemode": {} }'],
])("does not go on without a policy that stands %s", async (_where, file, content) => {
  await expect(world({ [file]: content }).load()).rejects.toMatchObject({ code: "config" });
});
