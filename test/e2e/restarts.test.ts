import { readdirSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually } from "../doors/http/team.ts";
import { openSql } from "../ledger/records.ts";
import { codemode } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { startHost } from "../support/host.ts";
import { filesystemServer } from "../support/servers.ts";
import { killRepeatedly, rowsIn } from "./kills.ts";
import { project } from "./restarting.ts";

const newest = async () => (await openSql().jobs.list({ limit: 1 }))[0]!.last;
const callsOf = async (id: string) => (await openSql().jobs.show(id))?.calls;

test("a few kills at random points repeat no write and lose none", async () => {
  const { start, rowsFile } = project();
  await killRepeatedly(4, start, openSql(), rowsFile);
  expect(rowsIn(rowsFile).length).toBeGreaterThanOrEqual(30);
});

test("after a kill, `resume` alone goes on with the script and its variables, and another host sees neither", async () => {
  const { start, rowsFile, cwd } = project({ mounts: { signals: "." }, replyWithin: 0.2 });
  const first = await start();
  await eventually(async () => expect((await first.execute("prefix = 'a'; 1")).text).toMatch(/^1/));
  const code = `import os, time
await mock.append(row=prefix + "1")
while not os.path.exists("/mnt/signals/go"): time.sleep(0.02)
await mock.append(row=prefix + "2")`;
  const { resume } = await first.execute(code);
  await eventually(async () => expect(await callsOf(resume)).toMatchObject([{ state: "done" }]));
  await first.kill();
  writeFileSync(join(cwd, "go"), "");

  expect((await codemode(["runs"])).stdout).toMatch(new RegExp(`${resume}  interrupted`));
  const second = await start({ args: ["--timeout", "50"] });
  await eventually(async () => expect((await second.execute("prefix")).text).toContain("NameError"));
  expect(rowsIn(rowsFile), "nothing goes on by itself").toEqual(["a1"]);
  await eventually(async () => expect((await second.execute({ resume })).text).toMatch(/^\{"count"/));
  expect(rowsIn(rowsFile)).toEqual(["a1", "a2"]);
  expect(JSON.parse((await codemode(["runs", (await newest()).id, "--json"])).stdout)).toMatchObject({
    status: "done",
    calls: [
      { state: "done", arguments: { row: "a1" } },
      { state: "done", arguments: { row: "a2" } },
    ],
  });
});

test("a request that is sent again after a kill runs nothing, and hears that a write in flight is unknown", async () => {
  const { start, rowsFile } = project();
  const code = "await mock.append(row=1)\nawait mock.slow_write(i=2, ms=100000)";
  const first = await start();
  first.execute(code).catch(() => {});
  await eventually(async () =>
    expect(await callsOf((await newest()).id)).toMatchObject([{}, { state: "sent" }]),
  );
  await first.kill();
  const { text, isError } = await (await start()).execute(code);
  expect([isError, text]).toEqual([
    true,
    expect.stringMatching(
      /^Nothing was run[^]*1 write finished: #1 mock.append[^]*unknown outcome: #2 mock.slow_write/,
    ),
  ]);
  expect(rowsIn(rowsFile)).toEqual([1]);
});

test("a question outlives its gateway, and its answer holds only for the same server", async () => {
  const { start, rowsFile, cwd, config } = project({ policy: { ask: ["@write"] } });
  const parkAndKill = async (row: number) => {
    const host = await start();
    const { resume } = await host.execute(`await mock.append(row=${row})`);
    await host.kill();
    expect((await codemode(["approve", resume, "--yes"])).code).toBe(0);
    return resume;
  };
  const [same, moved] = [await parkAndKill(1), await parkAndKill(2)];
  expect((await (await start()).execute({ resume: same })).text).toBe('{"count": 1}');

  config.mcpServers.mock.args.push("--name", "production");
  writeFileSync(join(cwd, ".mcp.json"), JSON.stringify(config));
  const { text, resume } = await (await start()).execute({ resume: moved });
  expect([text, rowsIn(rowsFile)]).toEqual([expect.stringContaining("Parked"), [1]]);
  expect((await codemode(["runs", resume, "--cancel"])).stderr).toContain("is cancelled");
});

test("where a write cannot be recorded it is not sent, and a script that only reads goes on", async () => {
  const { start, rowsFile } = project();
  const { execute } = await start({ env: { XDG_STATE_HOME: tempFolder({ "codemode/store": "a file" }) } });
  expect((await execute("await mock.append(row=1)")).text).toMatch(
    /not sent, because it could not be recorded first. The run store/,
  );
  expect([(await execute("await mock.rows()")).isError, rowsIn(rowsFile)]).toEqual([false, []]);
});

test("`run --resume` retries a stored script, and `log` filters", async () => {
  const { cwd, rowsFile } = project({ mounts: { here: "." } });
  const code = "await mock.get()\nawait mock.append(row=1)\nopen('/mnt/here/go')\nawait mock.set(v=1)";
  const env = { XDG_STATE_HOME: tempFolder() };
  const failed = await codemode(["run", "-c", code], { cwd, env });
  const [, id] = /codemode run --resume (\w+)/.exec(failed.stderr)!;
  writeFileSync(join(cwd, "go"), "");
  expect((await codemode(["run", "--resume", id!], { cwd, env })).stdout).toBe('{"v": 1}\n');
  expect(rowsIn(rowsFile)).toEqual([1]);

  const isListed = async (...flags: string[]) =>
    (await codemode(["log", ...flags], { env })).stdout.includes(`  ${id}  `);
  const fitting = [["--failed"], ["--writes", "--since", "1h"], ["--tool", "mock.set"]];
  const others = [
    ["--caller", "ci"],
    ["--writes", "--tool", "mock.get"],
    ["--since", "2999-01-01"],
  ];
  await Promise.all([
    ...fitting.map(async (flags) => expect(await isListed(...flags), flags.join(" ")).toBe(true)),
    ...others.map(async (flags) => expect(await isListed(...flags), flags.join(" ")).toBe(false)),
  ]);
});

test("a retry never mixes two servers, and a rotated token is the same server", async () => {
  const { cwd, config, rowsFile } = project({ mounts: { here: "." } });
  const production = project();
  const code =
    "made = await mock.append(row='made')\nopen('/mnt/here/go')\nawait mock.append(row=made.count)";
  const { id } = JSON.parse((await codemode(["run", "--json", "-c", code], { cwd })).stdout);
  const resumeWith = (env: object) => {
    const mock = { ...config.mcpServers.mock, env };
    writeFileSync(join(cwd, ".mcp.json"), JSON.stringify({ ...config, mcpServers: { mock } }));
    return codemode(["run", "--resume", id], { cwd });
  };
  writeFileSync(join(cwd, "go"), "");

  const edited = await resumeWith({ MOCK_ROWS: production.rowsFile });
  expect(edited.stderr).toMatch(/"mock" is not the server that it used.*"env.MOCK_ROWS"/);
  const elsewhere = await codemode(["run", "--resume", id], { cwd: production.cwd });
  expect(elsewhere.stderr).toContain('"mock" is not the server that it used');
  expect(rowsIn(production.rowsFile)).toEqual([]);

  await resumeWith({ MOCK_ROWS: rowsFile, API_TOKEN: "rotated" });
  expect(rowsIn(rowsFile)).toEqual(["made", 1]);
});

test("a server that takes its folders from the host's roots is another server under other roots", async () => {
  const [staging, production] = [tempFolder(), tempFolder()];
  const cwd = tempFolder({ ".mcp.json": { mcpServers: { files: filesystemServer(staging) } } });
  const hostIn = (folder: string) => startHost({ cwd, roots: [{ uri: pathToFileURL(folder).href }] });
  const code = 'await files.write_file(path="a.txt", content="a")';
  const { resume } = await (await hostIn(staging)).execute(`${code}\n1 / 0`);
  const retry = { resume, code: `${code}\nawait files.write_file(path="b.txt", content="b")` };
  expect((await (await hostIn(production)).execute(retry)).text).toContain(
    "the host has given it other roots",
  );
  expect(readdirSync(production)).toEqual([]);
  await (await hostIn(staging)).execute(retry);
  expect(readdirSync(staging)).toEqual(["a.txt", "b.txt"]);
});
