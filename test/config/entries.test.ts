import { chownSync, existsSync, lstatSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { loadConfig } from "../../src/config/load.ts";
import { EntryFile } from "../../src/config/setup/entries.ts";
import { userFolders } from "../../src/platform/paths.ts";
import { entriesOf } from "../../src/doors/cli/pasted-entries.ts";
import { description, get, inFile, recordingServer } from "../sources/api/stage.ts";
import { LegacyServer, serve } from "../sources/mcp/web.ts";
import { codemode } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { mockServer } from "../support/servers.ts";

beforeEach(() => void vi.stubEnv("XDG_CONFIG_HOME", tempFolder()));

const mock = mockServer();
const own = () => join(userFolders().config, "config.json");
const names = async (files?: string[]) => {
  const { servers, apis = [] } = await loadConfig({ cwd: tempFolder(), files });
  return [...servers, ...apis].map(({ name }) => name);
};

test("add takes a command, a URL and an API, and tries each", async () => {
  const added = await codemode(["add", "local", "-e", "KEY=a=b", "--", mock.command, ...mock.args]);
  expect(added.stderr).toMatch(/Added "local".*It offers \d+ tools/);
  const { origin } = await serve(new LegacyServer().handle);
  expect((await codemode(["add", "web", `${origin}/mcp`, "-H", "X-Key: ${HOME}"])).stderr).toContain(
    "4 tools",
  );
  const api = await recordingServer();
  const spec = inFile(description({ "/a": get("a") }, { servers: [{ url: `${api.origin}/v1` }] }));
  expect((await codemode(["add", "shop", "--openapi", spec, "-H", "X-Key: k"])).stderr).toContain(
    `Its calls go to ${api.origin}/v1`,
  );
  expect(JSON.parse(readFileSync(own(), "utf8"))).toMatchObject({
    mcpServers: { local: { env: { KEY: "a=b" } }, web: { headers: { "X-Key": "${HOME}" } } },
    codemode: { apis: { shop: { baseUrl: `${api.origin}/v1` } } },
  });
  expect(await names()).toEqual(["local", "web", "shop"]);
  expect(await codemode(["add", "web", origin])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--force"),
  });
});

test("a server that does not start is not added", async () => {
  const { code, stderr } = await codemode(["add", "gone", "--", "no-such-program-anywhere"]);
  expect([code, existsSync(own())]).toEqual([1, false]);
  expect(stderr).toContain("--no-check");
});

test.each([
  [[], '{ "mcpServers": { "a": { "command": "x" } } }'],
  [[], '```json\n"a": { "command": "x", }, // from a README\n```'],
  [[], '{ "mcp": { "servers": { "a": { "url": "http://127.0.0.1/mcp" } } } }'],
  [["a"], '{ "command": "x" }'],
])("add takes the snippet %j %s", async (name, snippet) => {
  expect((await codemode(["add", ...name, "--no-check", "--from-json", snippet])).code).toBe(0);
  expect(await names()).toEqual(["a"]);
});

test.each([
  [
    "mcp.json",
    '\uFEFF{\r\n\t// Mine.\r\n\t"servers": {\r\n\t\t"a": { "command": "x" } // Keep.\r\n\t}\r\n}\r\n',
  ],
  ["config.toml", '# Mine.\n[mcp_servers.a]\ncommand = "x" # Keep.\n'],
])("edits keep the comments and layout of %s", async (name, text) => {
  const file = join(tempFolder({ [name]: text }), name);
  const edit = async (...args: string[]) => (
    await codemode([args[0]!, "--config", file, ...args.slice(1)]),
    names([file])
  );
  expect(await edit("add", "b", "--no-check", "--", "y")).toEqual(["a", "b"]);
  expect(await edit("disable", "b")).toEqual(["a"]);
  expect(await edit("enable", "b")).toEqual(["a", "b"]);
  expect(await edit("remove", "b")).toEqual(["a"]);
  expect(readFileSync(file, "utf8").trimEnd()).toBe(text.trimEnd());
});

test("an entry of another file is not touched, and the error names that file", async () => {
  const cwd = tempFolder({ ".mcp.json": { mcpServers: { a: mock } } });
  expect(await codemode(["disable", "a"], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`--config ${join(cwd, ".mcp.json")}`),
  });
});

async function edited(name: string, text: string, change: (file: EntryFile) => void | Promise<void>) {
  return readFileSync(await EntryFile.edit(join(tempFolder({ [name]: text }), name), change), "utf8");
}
const addB = (file: EntryFile) => file.add("b", { url: "http://127.0.0.1/", headers: { K: "v" } });

test.each([
  [
    '[mcp_servers.a] # Mine.\r\n# Why.\r\ncommand = "x" # Keep.\r\nstartup_timeout_sec = 10.0\r\n\r\n[other]\r\n',
    "# Mine.\r\n",
    "# Mine.\r\nenabled = false\r\n",
  ],
  ['[mcp_servers.a]\ncommand = "x"\nenabled = true # Keep.\n[mcp_servers.a.env]\nA = "1"', "true", "false"],
  [
    '[mcp_servers]\na = { command = "x" } # Keep.\nb = { command = "y" }\n',
    "a = {",
    "a = { enabled = false,",
  ],
])("disable changes one flag of the TOML %j", async (text, before, after) => {
  const off = await edited("config.toml", text, (file) => file.switch("a", false));
  expect(off).toBe(text.replace(before, after));
  expect(await edited("config.toml", off, (file) => file.switch("a", true))).toBe(
    off.replace("false", "true"),
  );
});

test("enable also lifts a TOML entry's other switch", async () => {
  const text = '[mcp_servers.a]\ncommand = "x"\ndisabled = true\n';
  expect(await edited("a.toml", text, (file) => file.switch("a", true))).not.toContain("disabled");
});

test.each([
  [".codemoderc", "# Mine.\nmcpServers:\n  a:\n    command: x\n", "is YAML"],
  ["mine.json", '{ "allowNet": false }', 'no longer read "allowNet"'],
  ["mcp.json", '{ "mcpServers": [{ "name": "a", "command": "x" }] }', '"mcpServers" is not an object'],
  ["opencode.json", "{}", "a form of its own"],
])("add refuses to spoil %s", async (name, text, said) => {
  await expect(edited(name, text, addB)).rejects.toThrow(said);
});

test.each([
  [".vscode/mcp.json", "{}", '{"servers":{"b":'],
  [".gemini/settings.json", '{ "mcp": { "excluded": [] } }', '"mcpServers":{"b":'],
  ["settings.json", '{ "statusLine": { "command": "x" }, "mcpServers": {} }', '"mcpServers":{"b":'],
  [".mcp.json", '{ "a": { "command": "x" } }', '{"a":{"command":"x"},"b":'],
  ["config.toml", "", "[mcp_servers.b.http_headers]"],
])("add writes where the host of %s reads", async (name, text, part) => {
  expect((await edited(name, text, addB)).replaceAll(/\s/g, "")).toContain(part);
});

test("edits made at once are all kept, as is one made while a server is tried", async () => {
  await Promise.all(["a", "b", "c"].map((name) => EntryFile.edit(undefined, (file) => file.add(name, mock))));
  const server = new LegacyServer();
  const { origin } = await serve(async (request, response) => {
    await EntryFile.edit(undefined, (file) => file.add("meanwhile", mock));
    return server.handle(request, response);
  });
  expect((await codemode(["add", "web", `${origin}/mcp`])).code).toBe(0);
  expect((await names()).sort()).toEqual(["a", "b", "c", "meanwhile", "web"]);
});

test("a link stays a link, even where its target is yet to be made", async () => {
  const folder = tempFolder();
  symlinkSync("target.json", join(folder, "link.json"));
  await EntryFile.edit(join(folder, "link.json"), addB);
  expect(lstatSync(join(folder, "link.json")).isSymbolicLink()).toBe(true);
  expect(await names([join(folder, "target.json")])).toEqual(["b"]);
});

test.runIf(process.getuid?.() === 0)("root's edit leaves the file with its owner", async () => {
  const path = inFile({}, "mcp.json");
  chownSync(path, 1234, 5678);
  await EntryFile.edit(path, addB);
  expect(statSync(path)).toMatchObject({ uid: 1234, gid: 5678 });
});

test("the error names the file of a server that init moved, even one that is off", async () => {
  const moved = { version: 1, mcpServers: { a: { command: "x", disabled: true } } };
  vi.stubEnv("XDG_CONFIG_HOME", tempFolder({ "codemode/hosts/cursor.json": moved }));
  await expect(EntryFile.edit(undefined, (file) => file.switch("a", true))).rejects.toThrow(
    /--config .*cursor.json/,
  );
});

test("a pasted server may be named graphql, and --env adds to its variables", async () => {
  const fromJson = '"graphql": { "command": "x", "env": { "A": "1", "KEY": "<yours>" } }';
  expect(await entriesOf(undefined, [], { fromJson, env: ["KEY=k"] })).toEqual([
    ["graphql", { command: "x", env: { A: "1", KEY: "k" } }],
  ]);
});

test("relative paths in a command are made whole, since the server starts elsewhere", async () => {
  const [[, { args }]] = (await entriesOf(
    "a",
    ["x", "test", "test/config", "--db=./new.db", "@a/b"],
    {},
  )) as any;
  expect(args).toEqual(["test", resolve("test/config"), `--db=${resolve("new.db")}`, "@a/b"]);
});
