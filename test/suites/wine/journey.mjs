// A user's first day, with nothing but Node, so that it runs on any platform. It prints each step's outcome as TAP.
// Usage: node journey.mjs PACKAGE_FOLDER NODE_MODULES
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

const [packageFolder, modules] = process.argv.slice(2).map((path) => resolve(path));
const main = join(packageFolder, "dist/cli/main.js");
const home = realpathSync.native(mkdtempSync(join(tmpdir(), "codemode journey ")));
const at = (path) => join(home, path);
const homes = "HOME USERPROFILE APPDATA LOCALAPPDATA XDG_CONFIG_HOME XDG_STATE_HOME XDG_CACHE_HOME".split(
  " ",
);
const env = { ...process.env, ...Object.fromEntries(homes.map((name) => [name, home])), CODEMODE_DEBUG: "1" };
const cli = (...args) =>
  execFileSync(process.execPath, [main, ...args], { cwd: home, env, encoding: "utf8", stdio: "pipe" });

function put(path, content) {
  mkdirSync(dirname(at(path)), { recursive: true });
  writeFileSync(at(path), typeof content === "string" ? content : JSON.stringify(content));
}

async function serve(
  { command, args, env: own } = {
    command: process.execPath,
    args: [main, "serve", "--config", at("config.json")],
  },
) {
  const child = spawn(command, args, { cwd: home, env: { ...env, ...own } });
  const replies = createInterface(child.stdout)[Symbol.asyncIterator]();
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  const request = async (method, params) => {
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method, params })}\n`);
    for (;;) {
      const message = JSON.parse((await replies.next()).value ?? assert.fail(log));
      if (message.id === 1) return message.result;
    }
  };
  await request("initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "journey", version: "1" },
  });
  return {
    child,
    run: async (code, more) =>
      (await request("tools/call", { name: "execute_code", arguments: { code, ...more } })).content[0].text,
    log: () => log,
    close: () => (child.stdin.end(), once(child, "exit")),
  };
}

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

put("data/notes.txt", "one\ntwo\n");
put("draft/a.txt", "before");
// This one notes its process id, and would outlive its input.
put(
  "stubborn.cjs",
  'require("fs").writeFileSync(__filename + ".pid", `${process.pid}`); setInterval(() => {}, 1000);',
);
const server = join(modules, "@modelcontextprotocol/server-filesystem/dist/index.js");
const files = { command: process.execPath, args: ["--require", at("stubborn.cjs"), server, at("data")] };
const mounts = { data: { path: at("data"), mode: "rw" }, draft: { path: at("draft"), mode: "overlay" } };
put("config.json", { mcpServers: { files }, codemode: { mounts } });

await test("a script calls a real server, keeps its variables, and sends a plan once it is approved", async (context) => {
  const host = await serve();
  context.after(host.close);
  assert.equal(
    await host.run('text = (await files.read_text_file(path="notes.txt"))["content"]\ntext.count("o")'),
    "2",
  );
  const [, id] = /resume="(\w+)"/.exec(
    await host.run('await files.write_file(path="copy.txt", content=text.upper())', { plan: true }),
  );
  assert.equal(existsSync(at("data/copy.txt")), false);
  cli("approve", id, "--yes");
  while (/Parked|Still running/.test(await host.run(undefined, { resume: id }))) await sleep(200);
  assert.equal(readFileSync(at("data/copy.txt"), "utf8"), "ONE\nTWO\n");
  assert.match(await host.run("while True: pass", { timeout: 1 }), /Timed out/);
  assert.match(await host.run("import os\nos._exit(1)"), /sandbox/);
  assert.equal(await host.run("len(text)"), "8");
  assert.doesNotMatch(host.log(), /without a snapshot/);
});

await test("mounts are rewritten, appended to, cut and listed, and an overlay waits for its review", async (context) => {
  const host = await serve();
  context.after(host.close);
  const reply = await host.run(`import os
with open("/mnt/data/notes.txt", "w") as file: file.write("new")
with open("/mnt/data/notes.txt", "a") as file: file.write(" and more"); file.flush(); file.truncate(7)
os.makedirs("/mnt/data/sub")
with open("/mnt/data/sub/a.txt", "w") as file: file.write("a")
os.rename("/mnt/data/sub/a.txt", "/mnt/data/sub/b.txt")
with open("/mnt/draft/a.txt", "w") as file: file.write("after")
print(os.listdir("/mnt/data/sub"), os.path.exists("/mnt/data/../../config.json"))`);
  assert.match(reply, /^\['b.txt'\] False/);
  assert.equal(readFileSync(at("data/notes.txt"), "utf8"), "new and");
  assert.equal(readFileSync(at("draft/a.txt"), "utf8"), "before");
  cli("changes", "--config", at("config.json"), "--accept");
  assert.equal(readFileSync(at("draft/a.txt"), "utf8"), "after");
  if (process.platform === "win32")
    assert.match(await host.run('open("/workspace/12:30.log", "w")'), /does not allow ':'/);
});

await test("init moves a host's servers, the entry that it leaves works, and undo restores the file", async () => {
  put(".cursor/mcp.json", { mcpServers: { files } });
  const before = readFileSync(at(".cursor/mcp.json"), "utf8");
  cli("init", "--host", "cursor", "--yes");
  const { mcpServers } = JSON.parse(readFileSync(at(".cursor/mcp.json"), "utf8"));
  assert.deepEqual(Object.keys(mcpServers), ["codemode"]);
  const host = await serve(mcpServers.codemode);
  const reply = await host.run('(await files.list_directory(path="."))["content"]').finally(host.close);
  assert.match(reply, /notes\.txt/);
  cli("init", "--host", "cursor", "--undo", "--yes");
  assert.equal(readFileSync(at(".cursor/mcp.json"), "utf8"), before);
});

for (const ending of ["hangs up", "kills the gateway"]) {
  await test(`no process is left when the host ${ending}`, async () => {
    const host = await serve();
    await host.run('await files.list_directory(path=".")');
    host.run("sum(range(10**11))").catch(() => {});
    await sleep(500);
    const sandboxes = Array.from(host.log().matchAll(/Sandbox (\d+) has started/g), ([, pid]) => Number(pid));
    const pids = [...sandboxes, Number(readFileSync(at("stubborn.cjs.pid"), "utf8"))];
    assert.ok(sandboxes.length > 0 && pids.every(isAlive));
    if (ending === "hangs up") await host.close();
    else host.child.kill("SIGKILL");
    for (let tries = 0; tries < 300 && pids.some(isAlive); tries++) await sleep(100);
    assert.deepEqual(pids.filter(isAlive), []);
  });
}
