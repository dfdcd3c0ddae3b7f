import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { packageRoot } from "../../src/platform/paths.ts";
import { askPython } from "../../src/sandbox/task.ts";
import { join as joinTeam, startTeam, tokensOf } from "../doors/http/team.ts";
import { recordingServer, description, get, inFile, post } from "../sources/api/stage.ts";
import { sendJson } from "../sources/mcp/web.ts";
import { cliPath, codemode } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { startGateway } from "../support/gateway.ts";
import { replyOf, startHost } from "../support/host.ts";
import { mockServer } from "../support/servers.ts";

beforeEach(() => {
  for (const name of ["XDG_CONFIG_HOME", "XDG_STATE_HOME"]) vi.stubEnv(name, tempFolder());
});

const GREET =
  '"""Greet someone."""\ndef main(name: str, times: int = 1, loud: bool = False):\n    return [name.upper() if loud else name] * times\n';

test("a saved script outlives its gateway, and a killed run of it goes on with no write repeated", async () => {
  let halfway: (() => void) | undefined;
  // The one read that is left unanswered marks the moment between two writes.
  const server = await recordingServer({
    "/pause": (response) => (halfway ? halfway() : sendJson(response, 200, {})),
  });
  const openapi = inFile(
    description({
      "/notes": post("addNote", "application/json", { properties: { text: {} } }),
      "/pause": get("pause"),
    }),
  );
  const cwd = tempFolder({
    ".mcp.json": { mcpServers: {}, codemode: { apis: { desk: { openapi, baseUrl: server.origin } } } },
  });
  const first = await startHost({ cwd });
  const saved = await first.execute(`
async def remind(who: str, times: int) -> int:
    """Send somebody reminders."""
    for n in range(times):
        await desk.addNote(text=f"{who} {n}")
        if n == 3:
            await desk.pause()
    return times
codemode.save("remind", remind)`);
  expect(saved.text).toContain("await scripts.remind(who: str, times: int)");
  await first.client.close();

  const second = await startHost({ cwd, era: "modern" });
  await second.execute("dir(scripts)"); // Unlike search, this waits for the listing however long it takes.
  expect((await second.execute('await codemode.search("send reminders")[0](who="ann", times=1)')).text).toBe(
    "1",
  );

  const reached = new Promise<void>((resolve) => (halfway = resolve));
  const killed = spawn(process.execPath, [cliPath, "run", "remind", "--arg", "who=bob", "--arg", "times=8"], {
    cwd,
    stdio: "ignore",
  });
  await reached;
  killed.kill("SIGKILL");
  await once(killed, "exit");
  halfway = undefined;
  const { id } = JSON.parse((await codemode(["runs", "--json"], { cwd })).stdout).find(({ code }: any) =>
    code.includes("bob"),
  );
  const resumed = await codemode(["run", "--resume", id], { cwd });
  const texts = server.seen.flatMap(({ method, body }) =>
    method === "POST" ? JSON.parse(String(body)).text : [],
  );
  expect(resumed).toMatchObject({ code: 0, stdout: "8\n" });
  expect(texts).toEqual(["ann 0", ...Array.from({ length: 8 }, (_, n) => `bob ${n}`)]);
});

test("run takes arguments by their types, and has the usual exit codes", async () => {
  const cwd = tempFolder({
    ".codemode/scripts/greet.py": GREET,
    shadowed: "'the file'",
    ".codemode/scripts/shadowed.py": GREET,
  });
  const run = (...args: string[]) => codemode(["run", ...args], { cwd });
  const good = await run("greet", "--json", "--arg", "name=007", "--arg", "times=2", "--arg", "loud=true");
  expect([good.code, JSON.parse(good.stdout).output]).toEqual([0, ["007", "007"]]);
  expect((await run("greet", "--arg", 'name=a"\n); 1/0 #\\')).stdout).toBe('["a\\"\\n); 1/0 #\\\\"]\n');
  expect(await run("greet", "--arg", "name=a", "--arg", "times=many")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("times must be an int"),
  });
  expect(await run("gret")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Did you mean greet?"),
  });
  expect((await run("shadowed")).stdout).toContain("the file");
});

test("scripts saves a run, lists, exports, removes and restores", async () => {
  const cwd = tempFolder({ ".mcp.json": { mcpServers: { mock: mockServer() } } });
  const cli = (...args: string[]) => codemode(args, { cwd });
  const idOf = async (code: string) => JSON.parse((await cli("run", "--json", "-c", code)).stdout).id;
  const id = await idOf('text = """a\nb"""  # Two lines.\n(await mock.add(len(text), 1)).sum');
  expect((await cli("scripts", "save", "my_sum", "--run", id, "--description", 'Add "up".')).code).toBe(0);
  expect((await cli("scripts")).stdout).toBe('my_sum()  # Add "up".\n');
  expect((await cli("scripts", "show", "my_sum")).stdout).toContain("# Two lines.");

  const skill = (await cli("scripts", "export", "my_sum")).stdout.trim();
  const page = readFileSync(join(cwd, skill, "SKILL.md"), "utf8");
  expect(page).toMatch(/^---\nname: my-sum\ndescription: "Add \\"up\\"."\n/);
  const words = /^codemode (.*)$/m.exec(page)![1]!.split(" ");
  expect((await codemode([...words, "--project", cwd], { cwd: join(cwd, skill) })).stdout).toBe("4\n");

  await cli("scripts", "save", "my_sum", "--run", await idOf("5"));
  await cli("scripts", "remove", "my_sum");
  expect((await cli("run", "my_sum")).code).toBe(2);
  await cli("scripts", "restore", "my_sum", "--back", "2");
  expect((await cli("run", "my_sum")).stdout).toBe("4\n");
  expect((await cli("scripts", "save", "other", "--run", await idOf("earlier + 1"))).stderr).toContain(
    "earlier from an earlier run",
  );
});

test("a run that is saved does what the run did", async () => {
  const gateway = startGateway({ mock: mockServer() }, { scripts: [tempFolder()] });
  const { pool, settings } = (await gateway.gateway).generation.of(undefined);
  const wrap = (code: string) =>
    askPython(pool, settings, { wrap: code, summary: "A run.", servers: ["mock"] });
  const again = async (code: string) =>
    (await gateway.execute(`codemode.save("again", ${JSON.stringify(await wrap(code))})\nscripts.again()`))
      .output;
  expect(
    await again(
      'async def go(): return 1\nif __name__ == "__main__":\n    value = asyncio.run(go())  # Last.',
    ),
  ).toBe(1);
  expect(await again("async def main(): return 2\n(await mock.set(v=await main())).v + 1")).toBe(3);
  expect(await wrap("async def main(n=1): pass\nprint(await main())")).toBe(
    '"""A run."""\n\nasync def main(n=1): pass\n',
  );
  await expect(wrap("from math import *\n1")).rejects.toThrow("only allowed at module level");
});

test("a project's scripts wait for trust, which an edit ends", async () => {
  const cwd = tempFolder({ ".codemode/scripts/greet.py": GREET });
  for (const args of [
    ["init", "--quiet"],
    ["add", "."],
  ])
    execFileSync("git", args, { cwd });
  const host = await startHost({ cwd });
  const greet = async () => (await host.execute('await scripts.greet(name="a")')).text;
  expect(await greet()).toContain("codemode trust");
  expect((await codemode(["trust", "--yes"], { cwd })).stdout).toContain("  | def main(");
  expect(await greet()).toBe('["a"]');
  writeFileSync(join(cwd, ".codemode/scripts/greet.py"), `${GREET}# edited`);
  expect(await greet()).toContain("codemode trust");
  for (const action of ["remove", "restore"]) await codemode(["scripts", action, "greet"], { cwd });
  expect(await greet()).toContain("codemode trust");
});

test("on a team gateway a caller's scripts are their own, and the operator's are shared", async () => {
  const shared = tempFolder({ "greet.py": GREET });
  const team = await startTeam({ codemode: { scripts: [shared], http: { tokens: tokensOf("ann", "bob") } } });
  const [ann, bob] = [await joinTeam(team.url, "ann"), await joinTeam(team.url, "bob")];
  const save = (name: string) => `def f(): return "private"\ncodemode.save("${name}", f)`;
  await ann.execute(save("diary"));
  expect((await ann.execute("dir(scripts)")).text).toBe('["diary", "greet"]');
  expect((await bob.execute("dir(scripts)")).text).toMatch(/^\["greet"\]/);
  expect((await bob.execute("await scripts.diary()")).isError).toBe(true);
  expect((await bob.execute(save("greet"))).text).toContain("has that name");
  expect(existsSync(join(shared, "diary.py"))).toBe(false);
});

test("expose gives a host tools directly, under the same policy", async () => {
  const settings = {
    expose: ["scripts.*", "mock.add", "mock.set", "mock.stats"],
    policy: { ask: ["mock.set"], deny: ["mock.stats"] },
  };
  const cwd = tempFolder({
    ".codemode/scripts/greet.py": GREET,
    ".mcp.json": { mcpServers: { mock: mockServer() }, codemode: settings },
  });
  const { client, execute } = await startHost({ cwd });
  // The list waits only briefly for a server or a script that is slow to load.
  const listed = async () => (await client.listTools()).tools.map(({ name }: any) => name).sort();
  await expect
    .poll(listed, { timeout: 90_000 })
    .toEqual(["execute_code", "mock_add", "mock_set", "scripts_greet"]);
  const { tools } = await client.listTools();
  expect(tools.find(({ name }: any) => name === "scripts_greet")).toMatchObject({
    inputSchema: { required: ["name"] },
    annotations: { readOnlyHint: false },
  });
  const call = async (name: string, args: object) =>
    replyOf(await client.callTool({ name, arguments: args }));
  expect(JSON.parse((await call("scripts_greet", { name: '")\n😀\\' })).text)).toEqual(['")\n😀\\']);
  expect((await call("mock_add", { a: "x", b: 1 })).isError).toBe(true);
  await expect(call("mock_stats", {})).rejects.toThrow("There is no tool");
  const { resume } = await call("mock_set", { v: 1 });
  await codemode(["approve", resume, "--yes"], { cwd });
  expect((await execute({ resume })).isError).toBe(false);
});

test("with 500 scripts the description still fits, and search finds one", async () => {
  const files = Array.from({ length: 500 }, (_, n) => [
    `.codemode/scripts/job_${n}.py`,
    `"""Task number${n}."""\ndef main(n: int = ${n}): return n`,
  ]);
  const { client, execute } = await startHost({ cwd: tempFolder(Object.fromEntries(files)) });
  expect((await execute("await scripts.job_321()")).text).toBe("321");
  expect((await execute('codemode.search("number77")[0].name')).text).toContain("scripts.job_77");
  const [{ description: text }] = (await client.listTools()).tools;
  expect(text).toContain("scripts (500)");
  expect(text.length).toBeLessThanOrEqual(2048);
});

test("the example scripts run, and a dry run writes nothing", async () => {
  const memory = join(tempFolder(), "memory.jsonl");
  const run = (...args: string[]) =>
    codemode(["run", "--config", "mcp.example.json", ...args], {
      cwd: packageRoot,
      env: { MEMORY_FILE_PATH: memory },
    });
  expect(JSON.parse((await run("order_totals", "--arg", "at_least=100")).stdout)).toEqual({
    globex: 280,
    acme: 200,
  });
  expect((await run("remember_customers", "--dry-run")).stdout).toMatch(/2 writes[^]*globex/);
  expect(existsSync(memory)).toBe(false);
  expect((await run("remember_customers")).stdout).toBe('["globex", "acme"]\n');
  expect((await run("remember_customers")).stdout).toBe("[]\n");
});
