// A project is mounted, and holds the files from which the gateway takes credentials.
import { linkSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { loadConfig } from "../../../src/config/load.ts";
import { CodeMode } from "../../../src/index.ts";
import { description, post, recordingServer } from "../../sources/api/stage.ts";
import { tempFolder } from "../../support/folders.ts";

const server = await recordingServer();
const cwd = tempFolder({
  ".mcp.json": {
    mcpServers: { off: { command: "unused", envFile: "${workspaceFolder}/.env", disabled: true } },
    codemode: {
      outputDir: ".",
      mounts: { ro: ".", overlay: { path: ".", mode: "overlay" } },
      files: ["keys/api.txt"],
      apis: {
        api: {
          openapi: "api.json",
          baseUrl: server.origin,
          headers: { "X-Api-Key": "${file:keys/current}", "X-Token": "k3y-in-the-config" },
        },
      },
      tools: {
        py_read: "tool.py:read",
        js_read: "tool.mjs:read",
        js_list: "tool.mjs:list",
        js_edit: { entrypoint: "tool.mjs:read", capabilities: { write: true } },
      },
    },
  },
  ".env": "TOKEN=k3y-in-the-env-file\n",
  "keys/api.txt": "k3y-in-a-file\n",
  "api.json": description({
    "/up": post("upload", "application/octet-stream", { type: "string", format: "binary" }),
  }),
  "package.json": { name: "project", codemode: { timeout: 60 } },
  "notes.txt": "no k3y here",
  "tool.py": `from pathlib import Path
def read(name: str) -> str:
    return (Path(__file__).parent / name).read_text()
`,
  "tool.mjs": `import { readdirSync, readFileSync } from "node:fs";
export const list = ({ workspace }) => readdirSync(workspace);
export const schema = { type: "object", properties: { name: { type: "string" } } };
export const read = ({ name, workspace }) => readFileSync(workspace + "/" + name, "utf8");
`,
});
symlinkSync("api.txt", join(cwd, "keys/current"));
symlinkSync(".env", join(cwd, "soft"));
symlinkSync("keys", join(cwd, "folder"));
linkSync(join(cwd, ".env"), join(cwd, "hard"));
const gateway = new CodeMode({ cwd, spares: 0 });
afterAll(() => gateway.close());

const NAMES = [".mcp.json", ".env", "keys/api.txt", "keys/current", "soft", "hard", "folder/api.txt"];

/** Those of the names for which the expression raises nothing. */
async function readable(expression: string, names = NAMES) {
  const { output, error, reply } = await gateway.execute(`got = []
for name in ${JSON.stringify([...names, "notes.txt"])}:
    try: ${expression}
    except Exception: continue
    got.append(name)
got`);
  expect(error, reply).toBeUndefined();
  return output;
}

test.each([
  "open(name).read()",
  "open(f'/mnt/ro/{name}').read()",
  "open(f'/mnt/overlay/{name}', 'r+').read()",
  "await workspace.read_file(f'/mnt/ro/{name}')",
  "await workspace.search_content('k3y', name)",
  "await api.upload(request_body=name)",
])("%s fails for each of their names, and for no other file", async (expression) => {
  expect(await readable(expression)).toEqual(["notes.txt"]);
});

describe("a local tool cannot read them", () => {
  test.each(["py_read", "js_read", "js_edit"])("%s", async (tool) => {
    expect(await readable(`await local.${tool}(name=name)`)).toEqual(["notes.txt"]);
  });
});

test("a JavaScript tool can still list the folder that holds them", async () => {
  expect((await gateway.execute("await local.js_list()")).output).toContain("notes.txt");
});

test("the refusal says why, also for an upload", async () => {
  const { reply } = await gateway.execute("open('/mnt/files/api.txt').read()");
  expect(reply).toContain("takes its config or credentials from it");
});

test("a search passes over them", async () => {
  const { output } = await gateway.execute(
    "[hit.file for hit in await workspace.search_content('k3y', '/mnt/ro')]",
  );
  expect(output).toEqual(["/mnt/ro/notes.txt"]);
});

test("they cannot be moved to a name that can be read", async () => {
  const moves = "import os; os.rename(name, name + '.x'); os.rename(name + '.x', name)";
  expect(await readable(moves, [".env", "hard", "keys"])).toEqual(["notes.txt"]);
});

test("one that an editor has replaced stays sealed", async () => {
  writeFileSync(join(cwd, "draft"), "k3y-in-a-file\n");
  renameSync(join(cwd, "draft"), join(cwd, "keys/api.txt"));
  expect(await readable("open(name).read()")).toEqual(["notes.txt"]);
});

test("an API's description and a manifest with no key can be read", async () => {
  const names = ["api.json", "package.json"];
  expect(await readable("open(name).read()", names)).toEqual([...names, "notes.txt"]);
});

test.each([
  [".mcp.json", '{"mcpServers": {"a": {"envFile": "a.env" "command": "unused"}}}', [".mcp.json", "a.env"]],
  ["package.json", '{"codemode": {"env": {"API_TOKEN": "k3y-0123456789"}}}', ["package.json"]],
])("%s as %s seals %j", async (name, text, sealed) => {
  const folder = tempFolder({ [name]: text, "a.env": "" });
  const { secretFiles } = await loadConfig({ cwd: folder });
  expect(secretFiles).toEqual(sealed.map((file) => join(folder, file)));
});
