import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { beforeEach, describe, expect, test } from "vitest";
import { CodemodeError } from "../../src/core/errors.ts";
import { attend } from "../../src/runs/lifecycle/attend.ts";
import { eventually } from "../doors/http/team.ts";
import { tempFolder } from "../support/folders.ts";
import { startGateway } from "../support/gateway.ts";
import { mockServer } from "../support/servers.ts";

// The rows are kept in a file, so that they outlive the server.
const rowsFile = join(tempFolder(), "rows");
const mock = { ...mockServer(), env: { MOCK_ROWS: rowsFile } };
const rows = (): unknown[] =>
  existsSync(rowsFile)
    ? readFileSync(rowsFile, "utf8")
        .split("\n")
        .filter(Boolean)
        .map((row) => JSON.parse(row))
    : [];
beforeEach(() => writeFileSync(rowsFile, ""));

describe("a retry", () => {
  const gateway = startGateway({ mock }, { maxJournalSize: 1 });
  const retry = (failed: { id?: string }, code: string) => gateway.execute(code, { resume: failed.id });

  test("replays finished calls by occurrence, sends the rest, and says which were replayed", async () => {
    const failed = await gateway.execute(
      "await mock.get()\nfor _ in range(2): await mock.append(row=1)\n1 / 0",
    );
    const { output, reply } = await retry(
      failed,
      "await mock.get()\n[(await mock.append(1)).count for _ in range(3)]",
    );
    expect([output, rows()]).toEqual([
      [1, 2, 3],
      [1, 1, 1],
    ]);
    expect(reply).toContain(
      "Replayed from the journal, not sent: mock.get, mock.append ×2. The reads may be stale.",
    );
  });

  test("matches whatever the order of keys, and does not replay errors", async () => {
    const failed = await gateway.execute('await mock.append(row={"a": 1, "b": 2})\nawait mock.fail()');
    const before = await gateway.execute("(await mock.stats()).calls");
    await retry(failed, 'await mock.append(row={"b": 2, "a": 1})\nawait mock.fail()');
    expect((await gateway.execute("(await mock.stats()).calls")).output).toBe(Number(before.output) + 1);
  });

  test("chains, also from an earlier id and past a try that never started", async () => {
    const script = (upTo: number) => `for i in range(${upTo}): await mock.append(row=i)\nassert ${upTo} == 4`;
    const first = await gateway.execute(script(1));
    const typo = await retry(await retry(first, script(2)), "for i in");
    const third = await retry(typo, script(3));
    const caller = (await gateway.gateway).executor.caller();
    expect((await caller.submit({ resume: first.id })).id).toBe(third.id);
    expect((await retry(first, script(4))).error).toBeUndefined();
    expect((await retry(first, script(4))).error?.message).toMatch(
      /was retried as.*succeeded.*Nothing was run/,
    );
    expect(rows()).toEqual([0, 1, 2, 3]);
  });

  test("stops before a write that may be an unmatched one over again, and its way forward works", async () => {
    const failed = await gateway.execute('await mock.append(row="at 10:00")\n1 / 0');
    const code = 'try:\n  await mock.append(row="at 10:05")\nexcept BaseException:\n  pass';
    const held = await retry(failed, code);
    expect(held.error?.code).toBe("resume");
    expect(held.reply).toContain('mock.append(row="at 10:00")');
    expect(rows()).toEqual(["at 10:00"]);

    const [line] = /codemode\.acknowledge\(\d+\)/.exec(held.reply)!;
    const { reply } = await retry(held, `${line}\n${code}`);
    expect(rows()).toEqual(["at 10:00", "at 10:05"]);
    expect(reply).toContain("not made by this script");
  });

  test("lets a changed write through when the rest of its gather claims their records", async () => {
    const script = (list: string) =>
      `import asyncio\nawait asyncio.gather(*(mock.append(row=r) for r in ${list}))`;
    await retry(await gateway.execute(`${script("[2, 3]")}\n1 / 0`), script("[1, 2, 3]"));
    expect(rows()).toEqual([2, 3, 1]);
  });

  test("never resends a write of unknown outcome until it is acknowledged", async () => {
    const code = "await mock.append(row=1, die=True)";
    const held = await retry(await retry(await gateway.execute(code), code), code);
    expect(held.reply).toMatch(/Outcome unknown: #\d+ mock\.append/);
    expect(rows()).toEqual([1]);

    const acknowledged = `${/codemode\.acknowledge\(\d+\)/.exec(held.reply)![0]}\n${code}`;
    const again = await retry(held, acknowledged);
    expect(rows()).toEqual([1, 1]);
    // The old acknowledgement says nothing of the new doubt.
    expect((await retry(again, acknowledged)).error?.code).toBe("resume");
    expect(rows()).toEqual([1, 1]);
  });

  test("stops at a write whose result was evicted, and gives None for it only when told to", async () => {
    const code = 'await mock.slow_write(i="x" * 600_000, ms=0)';
    const stopped = await retry(await gateway.execute(`${code}\n1 / 0`), `[${code}]`);
    expect(stopped.error).toMatchObject({
      code: "resume",
      message: expect.stringContaining("maxJournalSize"),
    });
    const [line] = /codemode\.acknowledge\(\d+\)/.exec(stopped.error!.message)!;
    expect((await retry(stopped, `${line}\n[${code}]`)).output).toEqual([null]);
    expect(rows()).toHaveLength(1);
  });

  test("still replays after a check of the retry's script", async () => {
    const failed = await gateway.execute("await mock.append(row=1)\n1 / 0");
    await gateway.execute("await mock.append(row=1)", { resume: failed.id, checkOnly: true });
    expect([(await retry(failed, "await mock.append(row=1)")).error, rows()]).toEqual([undefined, [1]]);
  });

  test("holds no more results than maxJournalSize, however many runs are kept", async () => {
    const small = startGateway({ mock: mockServer() }, { maxJournalSize: 1 });
    for (let run = 0; run < 12; run++) {
      const code = `await mock.big(chars=${200_000 + run})\n1 / 0`;
      await small.execute(code, { resume: (await small.execute(code)).id });
    }
    const { output } = await small.execute("sum(call.arguments is not None for call in codemode.calls)");
    expect(output).toBeGreaterThan(0);
    expect(Number(output) * 200_000).toBeLessThanOrEqual(1024 * 1024);
  });

  test("reading a run's report changes nothing", async () => {
    const run = await (
      await gateway.gateway
    ).executor
      .caller()
      .submit({ code: 'print("a"); open("b", "w").close()' });
    await attend(run, {});
    const first = run.report();
    expect([first.printed, first.files.length, run.report()]).toEqual(["a\n", 1, first]);
    await run.markTold();
    expect(run.report()).toMatchObject({ printed: "", files: [] });
  });

  test("waits for a request whose stream has just broken, and does not start it again", async () => {
    const caller = (await gateway.gateway).executor.caller();
    const request = { code: "await mock.append(row=1)\nawait mock.slow_write(ms=100000)" };
    const first = await caller.submit(request, { mayBeResent: true });
    await eventually(() =>
      expect(first.report().calls).toMatchObject([{ state: "done" }, { state: "sent" }]),
    );
    await eventually(async () =>
      expect((await gateway.execute("(await mock.stats()).inFlight", { session: "other" })).output).toBe(1),
    );
    void first.stop(new CodemodeError("cancelled", "Cancelled by the host."));
    const second = await caller.submit(request, { mayBeResent: true });
    await attend(second, {});
    expect(second.report().error?.message).toContain(`sent before, as run ${first.id}`);
    await second.markTold();
    expect(rows()).toEqual([1]);
  });

  test("does not let a later request overtake one that is looked up in the store", async () => {
    const caller = (await gateway.gateway).executor.caller();
    const submit = (code: string) => caller.submit({ code }, { mayBeResent: true });
    const runs = await Promise.all(["x = 1", "x = int('2')", "x"].map(submit));
    for (const run of runs) await attend(run, {});
    expect(runs[2]!.report().value?.text).toBe("2");
    for (const run of runs) await run.markTold();
  });

  test("of the stored script asks before it writes, if it is told to", async () => {
    const code = "assert 'ready' in globals()\nawait mock.append(row=1)";
    const { id } = await gateway.execute(code, { askBeforeWrites: false });
    await gateway.execute("ready = True");
    const { error } = await gateway.execute("", { resume: id, askBeforeWrites: true });
    expect([error?.code, rows()]).toEqual(["cancelled", []]);
  });

  test("is refused for an id that is unknown or another caller's", async () => {
    const failed = await gateway.execute("await mock.append(row=1)\n1 / 0");
    const stranger = (await gateway.gateway).executor.caller("stranger");
    await expect(stranger.submit({ code: "1", resume: failed.id })).rejects.toThrow(/can be resumed here/);
    expect((await retry({ id: "r0" }, "await mock.append(row=2)")).error?.code).toBe("resume");
    expect(rows()).toEqual([1]);
  });
});

test("however a script fails, retrying it does each write exactly once", async () => {
  const gateway = startGateway({ mock }, {}, { spares: 1 });
  const faults = {
    exception: "1 / 0",
    timeout: "await mock.slow_write(i=i, ms=100000)",
    kill: "import os; os._exit(1)",
    death: "await mock.append(row=i, die=True)",
  };
  const size = 6;
  const fault = fc.record({
    at: fc.nat(size - 1),
    kind: fc.constantFrom(...(Object.keys(faults) as (keyof typeof faults)[])),
  });
  const seen = new Set<string>();

  await fc.assert(
    fc.asyncProperty(fc.array(fault, { minLength: 1, maxLength: 3 }), async ([...planned]) => {
      writeFileSync(rowsFile, "");
      const lines: string[] = [];
      /** Rows that the model has found in place, with no finished call to show for them. */
      const found = new Set<number>();
      let resume: string | undefined;
      for (let tries = 0; tries < 12; tries++) {
        const next = planned.shift();
        // A fault that writes stands in for the row's own write, so it must be the first to reach that row.
        const isLive = next && (!["timeout", "death"].includes(next.kind) || !rows().includes(next.at));
        const body = isLive ? `  if i == ${next.at}: ${faults[next.kind]}\n` : "";
        const loop = `for i in range(${size}):\n  if i in [${[...found].join()}]: continue\n${body}  await mock.append(row=i)`;
        if (isLive) seen.add(next.kind);
        // The server is up before a short clock starts.
        await gateway.execute("await mock.get()");
        const timeout = isLive && next.kind === "timeout" ? 0.6 : undefined;
        const { error, id, reply } = await gateway.execute([...lines, loop].join("\n"), { resume, timeout });
        if (!error) break;
        resume = id;
        // The server answers this only after it has dealt with a write that was cut off.
        await gateway.execute("await mock.get()");
        // The model does as the reply says: it looks, leaves out what happened, and acknowledges the rest.
        const doubts = /unknown outcome.*/.exec(reply)?.[0] ?? "";
        for (const [, call, row] of doubts.matchAll(/#(\d+) mock\.\w+\((?:row|i)=(\d+)/g)) {
          if (rows().includes(Number(row))) found.add(Number(row));
          lines.push(`codemode.acknowledge(${call})`);
        }
      }
      expect(rows()).toEqual([0, 1, 2, 3, 4, 5]);
    }),
    { seed: 6, numRuns: 8, endOnFailure: true },
  );
  expect([...seen].toSorted()).toEqual(Object.keys(faults).toSorted());
});
