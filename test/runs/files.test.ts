import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text as bodyOf } from "node:stream/consumers";
import { beforeEach, describe, expect, test } from "vitest";
import { planOf } from "../../src/core/plan.ts";
import type { CodeMode, ExecuteOptions, PlannedWrite, Question, Settings } from "../../src/index.ts";
import { serve } from "../sources/mcp/web.ts";
import { codemode } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { startGateway } from "../support/gateway.ts";
import { startHost } from "../support/host.ts";
import { filesystemServer } from "../support/servers.ts";

/** The bodies that the API has been sent, and the statements that it has been asked for. */
let posted: string[] = [];
let exported: string[] = [];
let onPost: (body: string) => void;
const site = await serve(async (request, response) => {
  const id = new URL(request.url!, "http://x").searchParams.get("id");
  const body = await bodyOf(request);
  if (body === "refused") return void response.writeHead(400).end();
  if (request.method === "GET") exported.push(id!);
  else posted.push(body);
  onPost(body);
  response.writeHead(200, { "content-type": "application/octet-stream" }).end(`statement of ${id}`);
});

const binary = { content: { "application/octet-stream": { schema: { type: "string", format: "binary" } } } };
const plain = { content: { "text/plain": { schema: { type: "string" } } } };
const id = { name: "id", in: "query", schema: { type: "string" } };
const description = {
  openapi: "3.0.0",
  info: { title: "t", version: "1" },
  servers: [{ url: site.origin }],
  paths: {
    "/export": { get: { operationId: "export", parameters: [id], responses: { 200: binary } } },
    "/post": { post: { operationId: "post", requestBody: plain, responses: {} } },
    "/upload": { post: { operationId: "upload", requestBody: binary, responses: {} } },
  },
};
const apis = {
  api: { openapi: join(tempFolder({ "api.json": description }), "api.json"), baseUrl: site.origin },
};

const data = tempFolder();
const mounts = { data: { path: data, mode: "rw" as const } };
const textOf = (name: string) => readFileSync(join(data, name), "utf8");
const gateway = startGateway({ disk: filesystemServer(data) }, { apis, mounts });

beforeEach(() => {
  [posted, exported, onPost] = [[], [], () => {}];
  for (const name of readdirSync(data)) rmSync(join(data, name), { recursive: true });
  writeFileSync(join(data, "a.txt"), "old\n");
});

/** Runs a script under a plan. `answer` hears each stage before it is approved. */
async function planned(
  code: string,
  answer: () => unknown = () => {},
  options: ExecuteOptions = {},
  on = gateway,
) {
  const stages: PlannedWrite[][] = [];
  const ask = (question: Question) => {
    stages.push(planOf(question)!);
    return { action: answer() === "no" ? ("decline" as const) : ("accept" as const) };
  };
  const execution = await on.execute(code, { plan: true, ask, ...options });
  return { ...execution, stages, tools: stages.map((stage) => stage.map(({ tool }) => tool)) };
}

async function retried(first: string, second: string, on: CodeMode = gateway) {
  const failed = await on.execute(first);
  expect(failed.error?.type).toBe("ZeroDivisionError");
  return on.execute(second, { resume: failed.id });
}

const project = (settings: Settings = {}) =>
  tempFolder({ ".mcp.json": { codemode: { apis, mounts, ...settings } } });

describe("a dry run", () => {
  test("lists a deletion, and leaves the file and the workspace as they were", async () => {
    const cwd = project();
    const code =
      'import os\nos.remove("/mnt/data/a.txt")\nopen("sent.txt", "a").write("1")\nawait api.post("1")';
    const { stdout } = await codemode(["run", "--dry-run", "-c", code], { cwd });
    expect(stdout).toMatch(/workspace\.delete.*\n +path: "\/mnt\/data\/a.txt"/);
    expect(textOf("a.txt")).toBe("old\n");
    expect((await codemode(["run", "-c", "import os\nos.listdir()"], { cwd })).stdout).toBe("[]\n");
  });

  test("keeps nothing though it collected no write, nor through a file that was left open", async () => {
    await gateway.execute('left = open("left.txt", "a")\nleft.write("real")');
    const dry = await gateway.execute('left.write("dry")\nopen("dry.txt", "w").write("dry")', {
      dryRun: true,
    });
    expect(dry.files).toEqual([]);
    const code = 'import os\n[open("left.txt").read(), os.path.exists("dry.txt")]';
    expect((await gateway.execute(code)).output).toEqual(["real", false]);
  });
});

describe("a file that was left open", () => {
  const OPEN = 'k = open("/mnt/data/a.txt", "w")\nk.write("DRY")';

  test("by a dry run is gone with its other variables", async () => {
    await gateway.execute(OPEN, { dryRun: true });
    expect((await gateway.execute('k.write("!")')).reply).toContain('The name "k" is not defined');
    expect(textOf("a.txt")).toBe("old\n");
  });

  test("by a denied plan cannot be written, and does not stand in the way", async () => {
    await planned(OPEN, () => "no");
    expect((await gateway.execute('k.write("!")\nk.flush()')).reply).toContain("changes were not kept");
    expect(textOf("a.txt")).toBe("old\n");
    expect((await gateway.execute('import os\nos.remove("/mnt/data/a.txt")')).error).toBeUndefined();
    await gateway.execute("k = None");
  });

  test("by a denied plan does not write when it is collected", async () => {
    const code = 'import zipfile\nz = zipfile.ZipFile("/mnt/data/a.txt", "w")\nz.writestr("a", "a")';
    await planned(`${code}\nawait api.post("1")`, () => "no");
    await gateway.execute("z = 3");
    expect(textOf("a.txt")).toBe("old\n");
  });

  test("by an approved plan goes on in the real file", async () => {
    await planned(OPEN);
    await gateway.execute('k.write("!")\nk.close()');
    expect(textOf("a.txt")).toBe("DRY!");
  });
});

describe("a dry run of a retry", () => {
  test("leaves the job's files, and what it keeps of them, as they are", async () => {
    const code = 'open("/mnt/data/a.txt", "a").write("1\\n")\n';
    const { id: resume } = await gateway.execute(`${code}1 / 0`);
    expect((await gateway.execute(code, { resume, dryRun: true })).plan ?? []).toEqual([]);
    await gateway.execute(code, { resume });
    expect(textOf("a.txt")).toBe("old\n1\n");
  });
});

describe("a plan", () => {
  const EDIT = 'import os\nopen("/mnt/data/b.txt", "w").write("new\\n")\nos.remove("/mnt/data/a.txt")\n';

  test("shows changes to the user's folders in the script's order, and makes them once it is approved", async () => {
    let seen: string[] = [];
    const run = await planned(
      `${EDIT}await api.post(str(os.listdir("/mnt/data")))`,
      () => (seen = readdirSync(data)),
    );
    expect(seen).toEqual(["a.txt"]);
    expect(run.tools).toEqual([["workspace.create", "workspace.delete", "api.post"]]);
    expect(run.stages[0]![0]!.diffs![0]!.lines).toContain("+new");
    expect(posted).toEqual(["['b.txt']"]);
    expect(readdirSync(data)).toEqual(["b.txt"]);
    expect(run.files.map(({ hostPath }) => hostPath)).toEqual([join(data, "b.txt"), join(data, "a.txt")]);
  });

  test("that is denied changes no file", async () => {
    const run = await planned(EDIT, () => "no");
    expect(run.error?.message).toContain("did not approve");
    expect(readdirSync(data)).toEqual(["a.txt"]);
  });

  test.each([
    ["is denied", '"1"', "no", false],
    ["fails part way", '"refused"', "yes", false],
    ["is sent whole", '"1"', "yes", true],
  ])(
    "that %s decides what becomes of the progress that the script noted",
    async (name, body, answer, isKept) => {
      const code = `with open("${name}", "a") as f:\n    await api.post(${body})\n    f.write("1")\n    f.flush()`;
      expect((await planned(code, () => answer)).tools).toEqual([["api.post"]]);
      expect((await gateway.execute(`import os\nos.path.exists("${name}")`)).output).toBe(isKept);
    },
  );

  test("sends nothing if the user has edited one of its files meanwhile", async () => {
    const code = 'await api.post("1")\nopen("/mnt/data/a.txt", "a").write("script")';
    const run = await planned(code, () => writeFileSync(join(data, "a.txt"), "user"));
    expect(run.error?.message).toContain("/mnt/data/a.txt has changed since");
    expect(textOf("a.txt")).toBe("user");
    expect(posted).toEqual([]);
  });

  test("does not upload a file that changed after it was shown", async () => {
    const run = await planned('await api.upload("/mnt/data/a.txt")', () =>
      writeFileSync(join(data, "a.txt"), "other"),
    );
    expect(run.error?.message).toContain("/mnt/data/a.txt");
    expect(posted).toEqual([]);
  });

  test("uploads each content of a file that a loop writes through one handle", async () => {
    const code =
      'f = open("one.txt", "w")\nfor c in "ab":\n    f.seek(0); f.write(c); f.flush()\n    await api.upload("one.txt")\nf.close()';
    expect((await planned(code)).error).toBeUndefined();
    expect(posted).toEqual(["a", "b"]);
  });

  test("lets a server read and move a held file by its host path", async () => {
    const run = await planned(`def at(name): return codemode.host_path("/mnt/data/" + name)
open("/mnt/data/b.txt", "w").write("b")
seen = await disk.read_text_file(path=at("b.txt"))
open("/mnt/data/c.txt", "w").write("c")
await disk.move_file(source=at("c.txt"), destination=at("d.txt"))
[seen.content, open("/mnt/data/d.txt").read()]`);
    expect(run.output).toEqual(["b", "c"]);
    expect(run.tools).toEqual([["workspace.create"], ["workspace.create", "disk.move_file"]]);
  });

  test("keeps each change to a file in its place among the writes", async () => {
    const seen: string[][] = [];
    onPost = () => seen.push(readdirSync(data));
    const code = 'for c in "bc":\n    open("/mnt/data/" + c, "w").write(c)\n    await api.post(c)';
    expect((await planned(code)).stages).toHaveLength(1);
    expect(seen).toEqual([
      ["a.txt", "b"],
      ["a.txt", "b", "c"],
    ]);
  });

  test("lets a local server read and move a held file by a relative path", async () => {
    const run = await planned(`open("/mnt/data/a.txt", "w").write("second")
seen = await disk.read_text_file(path="a.txt")
open("/mnt/data/a.txt", "w").write("new")
await disk.move_file(source="a.txt", destination="b.txt")
open("/mnt/data/a.txt", "w").write("next")
seen.content`);
    expect(run.output).toBe("second");
    expect(textOf("b.txt")).toBe("new");
    expect(textOf("a.txt")).toBe("next");
  });

  test("shows and sets a file's time", async () => {
    const run = await planned('import os\nos.utime("/mnt/data/a.txt", (86400, 86400))');
    expect(run.stages[0]![0]!.diffs![0]!.lines).toEqual(["\\ Its time is set to 1970-01-02T00:00:00.000Z."]);
    expect(statSync(join(data, "a.txt")).mtimeMs).toBe(86_400_000);
  });

  test.skipIf(process.platform === "win32")("shows a file's new mode", async () => {
    const run = await planned('import os\nos.chmod("/mnt/data/a.txt", 0o700)');
    expect(run.stages[0]![0]!.diffs![0]!.lines.join()).toMatch(/^\\ Its mode changes from \d+ to 700\.$/);
  });

  test("ends its stage for a path inside a command, and a dry run stops there", async () => {
    const code = `open("q.txt", "w").write("q")\nawait disk.search_files(path=${JSON.stringify(data)}, pattern="x " + codemode.host_path("q.txt"))`;
    expect((await gateway.execute(code, { dryRun: true })).error?.message).toContain(
      "The dry run stopped before",
    );
    expect((await planned(code)).error).toBeUndefined();
  });

  test("numbers its placeholders past the changes to files", async () => {
    const code = `${EDIT}made = await workspace.write_file(path="n.txt", content="")\nawait api.post(made.path)`;
    expect((await planned(code)).stages[0]![3]!.placeholders).toEqual(["<path of #3>"]);
  });

  test("keeps the files of a script that catches a write's failure", async () => {
    const code = `${EDIT}try: await api.post("refused")\nexcept codemode.ToolError: pass\nopen("/mnt/data/b.txt").read()`;
    expect((await planned(code)).output).toBe("new\n");
    expect(readdirSync(data)).toEqual(["b.txt"]);
  });

  test("asks once about what an approved call writes", async () => {
    const run = await planned('await workspace.write_file(path="/mnt/data/b.txt", content="b")');
    expect(run.tools).toEqual([["workspace.write_file"]]);
    expect(textOf("b.txt")).toBe("b");
  });

  test.each([
    [["@write"], [["workspace.create", "workspace.delete"]]],
    [["api.post"], []],
  ])("by the setting asks about files if the policy does, with %j", async (ask, tools) => {
    const own = startGateway({}, { apis, mounts, approve: "plan", policy: { ask } });
    expect((await planned(EDIT, undefined, { plan: undefined }, own)).tools).toEqual(tools);
    expect(readdirSync(data)).toEqual(["b.txt"]);
  });
});

describe("a retry", () => {
  const loop = (customers: string, body: string) => `for c in "${customers}":\n    ${body}\n`;
  const NOTE = 'await api.post(c); open("/mnt/data/log", "a").write("sent\\n")';

  test("that does both again gives one write and one line", async () => {
    const run = await retried(`${loop("a", NOTE)}1 / 0`, loop("ab", NOTE));
    expect(posted).toEqual(["a", "b"]);
    expect(textOf("log")).toBe("sent\nsent\n");
    expect(run.reply).not.toContain("twice");
  });

  test("does not take a changed file for a call whose server went unrecorded", async () => {
    const run = await retried(`${loop("a", NOTE)}1 / 0`, loop("a", NOTE));
    expect(run.reply).not.toContain("did not record which server");
  });

  test("that leaves out the finished part keeps its line", async () => {
    const failed = await gateway.execute(`${loop("a", NOTE)}last = codemode.calls[-1].id\n1 / 0`);
    await gateway.execute(`codemode.acknowledge(last)\n${loop("b", NOTE)}`, { resume: failed.id });
    expect(posted).toEqual(["a", "b"]);
    expect(textOf("log")).toBe("sent\nsent\n");
  });

  test("of a killed script starts from the files as the job found them", async () => {
    const cwd = project();
    const code = `import os, pathlib, uuid
count = pathlib.Path("/mnt/data/count")
os.rename("/mnt/data/a.txt", "/mnt/data/b.txt")
for c in "abc":
    await api.post(c)
    count.write_text(count.read_text() + "+" if count.exists() else "+")
    open("/mnt/data/log", "a").write(f"{c} {uuid.uuid4()}\\n")
    await api.export(id=c)`;
    const host = await startHost({ cwd });
    onPost = () => exported.length === 2 && process.kill(host.pid, "SIGKILL");
    await expect(host.execute(code)).rejects.toThrow("closed");
    onPost = () => {};
    const jobs: { id: string; status: string }[] = JSON.parse(
      (await codemode(["runs", "--json"], { cwd })).stdout,
    );
    const run = jobs.find(({ status }) => status === "interrupted")!.id;
    expect((await codemode(["run", "--resume", run], { cwd })).stderr).toContain("Replayed");
    expect(posted).toEqual(["a", "b", "c"]);
    expect(textOf("count")).toBe("+++");
    expect(textOf("log")).toMatch(/^a \S+\nb \S+\nc \S+\n$/);
    expect(existsSync(join(data, "a.txt"))).toBe(false);
  });

  test("of the same script that stops sooner leaves the files as they were left", async () => {
    const code = `open("/mnt/data/log", "w").close()\n1 / len(open("/mnt/data/a.txt").read())\n${loop("a", NOTE)}1 / 0`;
    const failed = await gateway.execute(code);
    writeFileSync(join(data, "a.txt"), "");
    await gateway.execute(code, { resume: failed.id });
    expect(textOf("log")).toBe("sent\n");
  });

  test("gives each customer their own download", async () => {
    const fetch = `texts = []\n${loop("ab", 'await api.export(id=c, save_to="x.txt"); texts.append(open("x.txt").read())')}`;
    await retried(`${fetch}1 / 0`, `${fetch}for text in texts: await api.post(text)`);
    expect(posted).toEqual(["statement of a", "statement of b"]);
    expect(exported).toEqual(["a", "b"]);
  });

  const UPLOAD = 'open("r.txt", "w").write(c); await api.upload("r.txt")';

  test("does not take new content for a finished upload of the same path", async () => {
    const run = await retried(`${loop("a", UPLOAD)}1 / 0`, loop("b", UPLOAD));
    expect(posted).toEqual(["a"]);
    const [acknowledge] = /codemode\.acknowledge\(\d+\)/.exec(run.reply)!;
    await gateway.execute(`${acknowledge}\n${loop("b", UPLOAD)}`, { resume: run.id });
    expect(posted).toEqual(["a", "b"]);
  });

  test("replays the uploads whose content is the same", async () => {
    await retried(`${loop("ab", UPLOAD)}1 / 0`, loop("abc", UPLOAD));
    expect(posted).toEqual(["a", "b", "c"]);
  });

  test("under a plan does not take an upload for finished before the write that makes its file", async () => {
    const body = 'await workspace.write_file(path="p.txt", content=c); await api.upload("p.txt")';
    const failed = await gateway.execute(`${loop("a", body)}last = codemode.calls[-2].id\n1 / 0`);
    const run = await planned(`codemode.acknowledge(last)\n${loop("b", body)}`, undefined, {
      resume: failed.id,
    });
    expect(run.error?.message).toContain("api.upload");
    expect(posted).toEqual(["a"]);
  });

  test("replays a call whose file a later call has moved", async () => {
    const code = `await api.upload("/mnt/data/a.txt")
await disk.move_file(source=codemode.host_path("/mnt/data/a.txt"), destination=codemode.host_path("/mnt/data/b.txt"))\n`;
    expect((await retried(`${code}1 / 0`, code)).error).toBeUndefined();
    expect(posted).toEqual(["old\n"]);
    expect(readdirSync(data)).toEqual(["b.txt"]);
  });

  test("starts from the files as the job found them though a server has edited one", async () => {
    writeFileSync(join(data, "n"), "0");
    const code = `n = int(open("/mnt/data/n").read())
open("/mnt/data/n", "w").write(str(n + 1))
await disk.edit_file(path=codemode.host_path("/mnt/data/a.txt"), edits=[{"oldText": "old", "newText": "older"}])
1 / 0`;
    expect((await retried(code, code)).reply).not.toContain("someone else");
    expect(textOf("n")).toBe("1");
    expect(textOf("a.txt")).toBe("older\n");
  });

  test("does not put a call's file back over the user's edit", async () => {
    const code = 'await workspace.write_file(path="/mnt/data/b.txt", content="b")\n';
    const failed = await gateway.execute(`${code}1 / 0`);
    writeFileSync(join(data, "b.txt"), "user");
    expect((await gateway.execute(code, { resume: failed.id })).error?.message).toContain(
      "someone else has changed",
    );
    expect(textOf("b.txt")).toBe("user");
  });
});

test("local tools see what a plan holds, and a retry puts back what they wrote", async () => {
  const folder = tempFolder({
    "t.py": 'def stamp(name: str) -> None:\n    open("out.txt", "w").write(open("in.txt").read() + name)\n',
    "t.ts": `import { readFileSync } from "node:fs";
export const read = ({ workspace }: { workspace: string }) => readFileSync(workspace + "/in.txt", "utf8");
export const readSchema = { type: "object" };`,
  });
  const tools = {
    stamp: { entrypoint: join(folder, "t.py:stamp"), capabilities: { write: true } },
    read: join(folder, "t.ts:read"),
  };
  const own = startGateway({}, { tools });
  const code = `open("in.txt", "w").write("in")
seen = [await local.read()]
for c in "ab": await local.stamp(name=c); seen.append(open("out.txt").read())\n`;
  const failed = await planned(`${code}1 / 0`, undefined, {}, own);
  expect(failed.reply).toContain("ZeroDivisionError");
  const run = await planned(`${code}seen`, undefined, { resume: failed.id }, own);
  expect(run.output).toEqual(["in", "ina", "inb"]);
  expect(run.tools).toEqual([]);
});

test("an append in the default workspace is not doubled by a request that is sent again", async () => {
  const host = await startHost({ cwd: project() });
  const cancelled = async (code: string) => {
    const cancel = new AbortController();
    onPost = () => cancel.abort();
    await expect(host.execute(code, { signal: cancel.signal })).rejects.toThrow("abort");
    return (await host.execute(code)).text;
  };
  const slow = 'import asyncio\nawait api.export(id="a")\nawait asyncio.sleep(0.5)';
  const append = `with open("pay.log", "a") as f: f.write("x")\n${slow}`;
  expect(await cancelled(append)).toMatch(/Nothing was run[^]*It changed \/workspace\/pay\.log/);
  expect((await host.execute('print(open("pay.log").read())')).text).toMatch(/^x$/m);
  expect(await cancelled(`open("new.txt", "w").write("x")\n${slow}`)).not.toContain("Nothing was run");
  expect((await host.execute(append)).text).not.toContain("Nothing was run");
  expect((await host.execute(append)).text).not.toContain("Nothing was run");
});

test.each([
  ["a mount", 'open("/mnt/data/log", "a").write("1")'],
  ["outputDir", 'await workspace.read_file(path="a.txt")'],
])("a retry is refused once %s leads to another folder", async (name, code) => {
  const other = tempFolder();
  const cwd = project({ outputDir: data });
  const { id: run } = JSON.parse((await codemode(["run", "--json", "-c", `${code}\n1 / 0`], { cwd })).stdout);
  const resumed = (settings: Settings) => {
    writeFileSync(
      join(cwd, ".mcp.json"),
      JSON.stringify({ codemode: { mounts, outputDir: data, ...settings } }),
    );
    return codemode(["run", "--resume", run, "-c", code], { cwd });
  };
  const moved =
    name === "outputDir" ? { outputDir: other } : { mounts: { data: { ...mounts.data, path: other } } };
  expect((await resumed(moved)).stderr).toContain("is not the folder that it used");
  expect(readdirSync(other)).toEqual([]);
  expect((await resumed({ mounts: { ...mounts, other } })).code).toBe(0);
});

test("a script that has only changed a file is not run again after its reply was lost", async () => {
  const host = await startHost({ cwd: project() });
  const code = 'import asyncio\nopen("/mnt/data/log", "a").write("1")\nawait asyncio.sleep(30)';
  const cancel = new AbortController();
  const first = host.execute(code, { signal: cancel.signal });
  await expect.poll(() => existsSync(join(data, "log")), { timeout: 100_000 }).toBe(true);
  cancel.abort();
  await expect(first).rejects.toThrow("abort");
  expect((await host.execute(code)).text).toMatch(/Nothing was run[^]*workspace\.create/);
  expect(textOf("log")).toBe("1");
});

test("a change outside a plan is in the run's history, and not among the script's calls", async () => {
  const cwd = project();
  const code = 'for n in "12": open("/mnt/data/a.txt", "a").write(n)\nlen(codemode.calls)';
  const { id: run, output } = JSON.parse((await codemode(["run", "--json", "-c", code], { cwd })).stdout);
  expect(output).toBe(0);
  expect((await codemode(["runs", run], { cwd })).stdout.match(/workspace\.change.*a\.txt/g)).toHaveLength(1);
});

test("a file in the default workspace is there for the project's next gateway", async () => {
  const cwd = project();
  await (await startHost({ cwd })).execute('open("sent.txt", "w").write("1")');
  expect((await codemode(["run", "-c", 'print(open("sent.txt").read())'], { cwd })).stdout).toBe("1\n");
});
