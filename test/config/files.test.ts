import { chmodSync, existsSync, mkdirSync } from "node:fs";
import { describe, expect, it, vi } from "vitest";
import { configFrom } from "../../src/config/load.ts";
import { codemode } from "../support/cli.ts";
import { DESKTOP, messagesIn, namesIn, servers, USER_CONFIG, world } from "./world.ts";

describe("discovery", () => {
  it("goes from the working directory to the project's root, then to the user's files", async () => {
    const { load, path } = world({
      "repo/.git/HEAD": "",
      "repo/a/b/notes.txt": "",
      "mcp.json": servers("outside"),
      [USER_CONFIG]: servers("user"),
      [DESKTOP]: servers("desktop"),
    });
    const config = await load({ cwd: path("repo/a/b") });
    expect(namesIn(config)).toEqual(["user", "desktop"]);
    const looked = config.files.map((file) => file.path);
    expect(looked).toEqual(expect.arrayContaining([path("repo/a/.mcp.json"), path("repo/mcp.json")]));
  });

  it("lets the first definition of a name win, even one that is switched off", async () => {
    const { load, path } = world({
      ".mcp.json": { mcpServers: { crm: { command: "near" }, mail: { command: "x", disabled: true } } },
      "mcp.json": servers("crm", "second"),
      "claude_desktop_config.json": servers("third"),
      "sub/notes.txt": "",
      [DESKTOP]: servers("crm", "mail"),
    });
    const config = await load({ cwd: path("sub") });
    expect(namesIn(config)).toEqual(["crm", "second", "third"]);
    expect(config.servers[0]).toMatchObject({ file: path(".mcp.json"), transport: { command: "near" } });
  });

  it("does not climb into a folder that anyone can write to", async () => {
    const { load, path } = world({ "shared/mcp.json": servers("planted"), "shared/mine/notes.txt": "" });
    chmodSync(path("shared"), 0o1777);
    expect(namesIn(await load({ cwd: path("shared/mine") }))).toEqual([]);
  });

  it("reads just the named files, each from its own folder", async () => {
    const { load, path } = world({
      ".mcp.json": servers("found"),
      "a/one.json": servers("one"),
      "two.json": servers("two"),
    });
    const config = await load({ files: ["a/one.json", "two.json"] });
    expect(namesIn(config)).toEqual(["one", "two"]);
    expect(config.servers[0]?.transport).toMatchObject({ cwd: path("a") });
  });

  it("refuses a named file that is missing, a folder or broken", async () => {
    const { load, path } = world({ "broken.json": "{" });
    mkdirSync(path("folder"));
    const faults = {
      "none.json": /no config file/,
      folder: /is a folder/,
      "broken.json": /broken\.json:1:2/,
    };
    for (const [file, fault] of Object.entries(faults)) {
      await expect(load({ files: [file] })).rejects.toMatchObject({
        code: "config",
        message: expect.stringMatching(fault),
      });
    }
  });

  it("loads no servers inside another gateway, but keeps the policy", async () => {
    const { load } = world({ ".mcp.json": { ...servers("crm"), codemode: { readOnly: true } } });
    vi.stubEnv("CODEMODE_NESTED", "1");
    const config = await load();
    expect(config).toMatchObject({ servers: [], settings: { readOnly: true } });
    expect(messagesIn(config)).toContain("another gateway");
  });

  it("takes the library's object as it would a file", async () => {
    const config = await configFrom({ ...servers("crm"), codemode: { outputDir: "out" } }, "/srv/app");
    expect(config).toMatchObject({
      servers: [{ transport: { cwd: "/srv/app" } }],
      settings: { outputDir: "/srv/app/out" },
    });
  });
});

describe("a file as people save it", () => {
  const clean = JSON.stringify({ mcpServers: { café: { url: "https://example.com//mcp" } } }, null, 2);
  const utf16 = (text: string) => Buffer.from(text, "utf16le");

  it.each(
    Object.entries({
      "a BOM": `\uFEFF${clean}`,
      CRLF: clean.replaceAll("\n", "\r\n"),
      "comments and trailing commas": `// servers\n${clean.replace('mcp"', 'mcp", /* prod */')}`,
      "no-break spaces": clean.replaceAll("  ", "\u00A0\u00A0"),
      "a Markdown fence": `\`\`\`json\n${clean}\n\`\`\`\n`,
      "UTF-16": utf16(`\uFEFF${clean}`),
      "UTF-16 without a BOM": utf16(clean),
      "big-endian UTF-16": utf16(`\uFEFF${clean}`).swap16(),
      "a Windows code page": Buffer.from(clean, "latin1"),
      "no key around the servers": JSON.stringify(JSON.parse(clean).mcpServers),
    }),
  )("loads with %s", async (_form, content) => {
    const config = await world({ ".mcp.json": content }).load();
    expect(config).toMatchObject({
      servers: [{ name: "café", transport: { url: "https://example.com//mcp" } }],
      problems: [],
    });
  });

  const mixed = Buffer.from(`${" ".repeat(40_000)}${clean}`, "latin1");

  it("is refused with the way out when its code page shows only late", async () => {
    const config = await world({ ".mcp.json": mixed }).load();
    expect(config.problems).toMatchObject([{ message: expect.stringContaining("Save it as UTF-8") }]);
  });

  it("stops the start if it cannot be decoded and may hold a policy", async () => {
    await expect(world({ ".codemoderc.json": mixed }).load()).rejects.toThrow("Save it as UTF-8");
  });

  it.each(["", " \n", "// nothing yet\n", "{}"])("takes %j as no servers", async (content) => {
    expect(await world({ ".mcp.json": content }).load()).toMatchObject({ servers: [], problems: [] });
  });

  it.each([
    ['{\r\n  "a": 1\r\n  "b": "hunter2"\r\n}', ":3:3: expected a comma"],
    ["{ “mcpServers”: {} }", ":1:3: curly quotes"],
    [String.raw`{ "a": "C:\Programs" }`, "backslash"],
    ["[]", "must hold one object"],
    ['{ "mcpServers": [] }', '"mcpServers" must be an object'],
    ['{ "mcpservers": { "a": { "command": "a" } } }', 'Did you mean "mcpServers"'],
  ])("names the fault in %j, and loads the other files", async (content, fault) => {
    const { load, path } = world({ ".mcp.json": content, "mcp.json": servers("healthy") });
    const config = await load();
    expect(namesIn(config)).toEqual(["healthy"]);
    expect(config.problems).toEqual([{ file: path(".mcp.json"), message: expect.stringContaining(fault) }]);
    expect(messagesIn(config)).not.toContain("hunter2");
  });

  it.each([
    ["config.toml", 'key = "hunter2"\n[mcp_servers\n'],
    ["config.yaml", "key: hunter2\na: [b\n"],
  ])("places a fault in %s without quoting the file", async (file, content) => {
    const error = await world({ [file]: content })
      .load({ files: [file] })
      .catch((error) => error);
    expect(error.message).toMatch(new RegExp(`${file}:[23]:\\d+: `));
    expect(error.message).not.toContain("hunter2");
  });
});

it("runs nothing that a folder holds, cosmiconfig's own config included", async () => {
  const program = 'require("node:fs").writeFileSync("ran", "")';
  const { path, project } = world({
    ".config/config.cjs": program,
    ".codemoderc.cjs": program,
    "codemode.config.js": program,
    ".codemoderc.yaml": "timeout: 5",
  });
  const { stdout, stderr } = await codemode(["trust", "--yes"], { cwd: project });
  expect(stdout).toContain("timeout: 5");
  expect(stderr).toContain("codemode.config.js is code, which codemode never runs");
  expect(existsSync(path("ran"))).toBe(false);
});
