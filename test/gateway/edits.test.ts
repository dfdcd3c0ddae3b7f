import { describe, expect, test, vi } from "vitest";
import { readAudit } from "../../src/ledger/audit/reader.ts";
import { tempFolder } from "../support/folders.ts";
import { editable, target } from "./editing.ts";

const ASK = { policy: { ask: ["@write"] } };
const patiently = (check: () => unknown) => vi.waitFor(check, { timeout: 60_000 });
const decisions = (id?: string) =>
  [...readAudit(() => {})].flatMap((line) => (line.run === id && line.event === "call" ? line.decision : []));
const isAlive = (pid: unknown) => {
  try {
    return process.kill(Number(pid), 0);
  } catch {
    return false;
  }
};

describe("an edit during a run", () => {
  const { codemode, edit } = editable({});
  const approveAfter = (change: () => Promise<void>) => ({
    ask: () => change().then(() => ({ action: "accept" as const })),
  });

  test("cannot send an approved write to another server, and the old one ends with the run", async () => {
    const [staging, production] = [target(), target()];
    await edit({ crm: staging.entry }, ASK);
    const { output: pid } = await codemode.execute(
      "await crm.append(row=1)\n(await crm.stats()).pid",
      approveAfter(() => edit({ crm: production.entry }, ASK)),
    );
    await codemode.execute(
      "await crm.append(row=2)",
      approveAfter(async () => {}),
    );
    expect([staging.rows(), production.rows()]).toEqual([[1], [2]]);
    await patiently(() => expect(isAlive(pid)).toBe(false));
  });

  test("that removes the server leaves a parked call reported as what it was", async () => {
    const crm = target();
    await edit({ crm: crm.entry }, ASK);
    const { reply } = await codemode.execute(
      "await crm.append(row=1)\n1 / 0",
      approveAfter(() => edit({})),
    );
    expect([crm.rows(), reply]).toEqual([[1], expect.stringContaining("1 write finished")]);
  });

  test.each([
    ["a deny", { policy: { deny: ["crm.append"] } }],
    ["readOnly", { readOnly: true }],
  ])("that adds %s stops a parked write, even once it is approved", async (_, tighter) => {
    const crm = target();
    await edit({ crm: crm.entry }, ASK);
    const { error } = await codemode.execute(
      "await crm.append(row=1)",
      approveAfter(() => edit({ crm: crm.entry }, tighter)),
    );
    expect([error?.code, crm.rows()]).toEqual(["policy", []]);
  });

  /** Ten writes wait behind one that is in flight. The server is paused, so it stays so for as long as `change` takes. */
  async function editBehindSlowWrite(entry: object, change: () => Promise<void>) {
    await edit({ crm: entry });
    const pid = Number((await codemode.execute("(await crm.stats()).pid")).output);
    const code = `import asyncio
writes = [crm.slow_write(i="first", ms=0), *(crm.append(row=i) for i in range(10))]
ends = await asyncio.gather(*writes, return_exceptions=True)
[type(end).__name__ for end in ends[1:]]`;
    const { executor, store } = await codemode.gateway;
    process.kill(pid, "SIGSTOP");
    const running = codemode.execute(code);
    try {
      await patiently(async () => {
        await executor.runs[0]!.keeper.save();
        const { calls } = (await store.jobs.show(executor.runs[0]!.id))!;
        expect(calls.map(({ state }) => state)).toEqual(["sent", ...Array(10).fill("approved")]);
      });
      await change();
    } finally {
      process.kill(pid, "SIGCONT");
    }
    return running;
  }

  test.each([{ deny: ["crm.append"] }, { ask: ["crm.append"] }])(
    "that adds %j stops the writes in a queue, on record",
    async (policy) => {
      const crm = target();
      const { id, output } = await editBehindSlowWrite(crm.entry, () => edit({ crm: crm.entry }, { policy }));
      expect([output, crm.rows()]).toEqual([Array(10).fill("PolicyError"), ["first"]]);
      await patiently(() => expect(decisions(id).filter((each) => each === "denied")).toHaveLength(10));
    },
  );

  test("of excludeTools lets the writes finish, keeps the server, and holds for the next run", async () => {
    const crm = target();
    await editBehindSlowWrite(crm.entry, () => edit({ crm: { ...crm.entry, excludeTools: ["slow_*"] } }));
    expect(crm.rows()).toHaveLength(11);
    expect((await codemode.execute("len(await crm.rows())")).output).toBe(11);
    expect((await codemode.execute("await crm.slow_write()")).reply).toMatch(/has no tool.*slow_write/);
  });

  test("cannot loosen that run's policy", async () => {
    const crm = target();
    await edit({ crm: crm.entry }, { policy: { ask: ["crm.set"], deny: ["crm.append"] } });
    const code = "await crm.set(v=1)\nawait getattr(crm, 'append')(row=1)";
    const { error } = await codemode.execute(
      code,
      approveAfter(() => edit({ crm: crm.entry })),
    );
    expect([error?.code, crm.rows()]).toEqual(["policy", []]);
  });

  test("a call that maxCalls refuses, or that is cancelled in a queue, is audited", async () => {
    await edit({ crm: target().entry }, { maxCalls: 3 });
    await codemode.execute("await crm.get()");
    const code =
      "await asyncio.gather(*(crm.slow_write(ms=100000) for _ in range(4)), return_exceptions=True)";
    const cancel = new AbortController();
    const running = codemode.execute(code, { signal: cancel.signal });
    const { executor } = await codemode.gateway;
    await patiently(async () => {
      const { output } = await codemode.execute("(await crm.stats()).inFlight", { session: "other" });
      expect([output, decisions(executor.runs[0]?.id)]).toEqual([1, ["limited"]]);
    });
    cancel.abort();
    const { id } = await running;
    await patiently(() =>
      expect(decisions(id).toSorted()).toEqual(["allowed", "limited", "unsent", "unsent"]),
    );
  });

  test("a task group that cancels a write lets none of its queued writes out", async () => {
    const crm = target();
    await edit({ crm: crm.entry });
    const code = `await crm.get()
tasks = [asyncio.create_task(crm.slow_write(i=i, ms=100000 if i == 0 else 0)) for i in range(4)]
await asyncio.sleep(0)
await crm.get()
for task in tasks:
    task.cancel()
    sum(range(3_000_000))
await crm.append(row="after")`;
    await codemode.execute(code);
    expect(crm.rows()).toEqual(["after"]);
  });
});

test("/workspace keeps its files when maxDiskWrite, mounts or readOnly is edited", async () => {
  const { codemode, edit } = editable({});
  await codemode.execute('open("a.txt", "w").write("kept")');
  for (const settings of [{ maxDiskWrite: 5 }, { mounts: { data: tempFolder() } }, { readOnly: true }]) {
    await edit({}, settings);
    expect((await codemode.execute('open("a.txt").read()')).output).toBe("kept");
  }
});

test("ten edits of memoryLimit leave one spare", async () => {
  const pids: number[] = [];
  const gatewayLog = (_: string, message: string) =>
    void pids.push(...(/^Sandbox (\d+) has started/.exec(message)?.slice(1).map(Number) ?? []));
  const { edit } = editable({}, {}, { spares: 1, gatewayLog });
  await patiently(() => expect(pids).toHaveLength(1));
  for (let step = 1; step <= 10; step++) await edit({}, { memoryLimit: 512 + step });
  await patiently(() => expect([isAlive(pids[0]), pids.filter(isAlive).length]).toEqual([false, 1]));
});
