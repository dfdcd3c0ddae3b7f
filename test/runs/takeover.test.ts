// What a gateway finds of the runs and variables that another has left.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually } from "../doors/http/team.ts";
import { rowsIn } from "../e2e/kills.ts";
import { project } from "../e2e/restarting.ts";
import { callRecord, questionOf, retryOf, runRecord } from "../ledger/records.ts";
import { openSql } from "../ledger/records.ts";
import { codemode } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { startGateway } from "../support/gateway.ts";

const waitFor = (name: string) => `while not os.path.exists("/mnt/signals/${name}"): time.sleep(0.02)`;

test("a run whose gateway was closed goes on from the variables that it had started with", async () => {
  const signals = tempFolder();
  const open = () => startGateway({}, { mounts: { signals } });
  const [first, second] = [open(), open()];
  await first.execute("total = 10");
  const code = `total += 1\ncodemode.log("added")\n${waitFor("go")}\ntotal`;
  const { id } = await first.execute(code, { log: () => void first.close() });
  await first.close();
  writeFileSync(join(signals, "go"), "");

  await second.execute("total = 0");
  const { output, notes } = await second.execute("", { resume: id });
  expect([output, notes]).toEqual([11, [expect.stringMatching(/took the place of.*: total\.$/)]]);
});

test("a run's variables outlive a second kill", async () => {
  const { start, rowsFile, cwd } = project({ mounts: { signals: "." } });
  const store = openSql();
  const code = [1, 2, 3].map((n) => `${waitFor(`${n}`)}\nawait mock.append(row=prefix + "${n}")`).join("\n");
  let host = await start();
  await host.execute("prefix = 'a'");
  let request: object = { code };
  for (const n of [1, 2]) {
    writeFileSync(join(cwd, `${n}`), "");
    host.execute(request).catch(() => {});
    await eventually(async () => {
      const run = (await store.jobs.list({ limit: 1, text: "prefix + " }))[0]?.last;
      expect((await store.jobs.show(run!.id))!.calls.at(-1)).toMatchObject({
        state: "done",
        arguments: { row: `a${n}` },
      });
      request = { resume: run!.id };
    });
    await host.kill();
    host = await start();
  }
  writeFileSync(join(cwd, "3"), "");
  expect([(await host.execute(request)).isError, rowsIn(rowsFile)]).toEqual([false, ["a1", "a2", "a3"]]);
});

test("`runs` shows the whole job for an earlier try's id, and cancels the last try", async () => {
  const store = openSql();
  const first = runRecord({ status: "interrupted" });
  const last = retryOf(first, { status: "interrupted" });
  await store.runs.save(first, [callRecord(first, 1), callRecord(first, 2, { state: "sent" })]);
  await store.runs.save(last, [
    callRecord(first, 1, { replayedBy: last.id }),
    callRecord(last, 4),
    callRecord(last, 5, { state: "proposed" }),
  ]);
  await store.questions.post(questionOf(last, [5]));

  const { calls, reply } = JSON.parse((await codemode(["runs", first.id, "--json"])).stdout);
  expect(calls).toMatchObject([
    { id: 1, state: "done" },
    { id: 2, state: "unknown" },
    { id: 4, state: "done" },
    { id: 5, state: "proposed" },
  ]);
  expect(reply).toContain("1 write with an unknown outcome");
  expect((await codemode(["runs", first.id, "--cancel"])).stderr).toContain(`${last.id} is cancelled`);
  expect((await store.jobs.show(first.id))?.last.status).toBe("failed");
});

test("`runs` calls a dry run unapproved, and shows no part of a long secret", async () => {
  const { cwd, config } = project();
  const token = `sk-${"0123456789".repeat(9)}`;
  Object.assign(config.mcpServers.mock.env, { API_TOKEN: token });
  writeFileSync(join(cwd, ".mcp.json"), JSON.stringify(config));
  const code = `await mock.echo(key="${token}")\nawait mock.append(row=1)`;
  const { id } = JSON.parse((await codemode(["run", "--dry-run", "--json", "-c", code], { cwd })).stdout);
  const { stdout } = await codemode(["runs", id], { cwd });
  expect.soft(stdout).toContain('mock.echo({"key":"***"})');
  expect.soft(stdout).toContain(`${id}  unapproved`);
  expect((await codemode(["runs"], { cwd })).stdout).toContain(`${id}  unapproved`);
});
