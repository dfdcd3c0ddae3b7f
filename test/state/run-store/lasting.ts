// What a store that outlives its gateway must do as well.
import { randomUUID } from "node:crypto";
import { afterAll, expect, test, vi } from "vitest";
import { DEFAULT_SETTINGS, type Settings } from "../../../src/core/settings.ts";
import type { RunStore } from "../../../src/core/run-store.ts";
import { sqlStore } from "../../../src/state/run-store/open.ts";
import { callRecord, questionOf, retryOf, runRecord, testRunStore } from "./contract.ts";

const opened: RunStore[] = [];
afterAll(() => Promise.all(opened.map((store) => store.close())));

/** Without a URL, the SQLite file in the state folder. */
export function openSql(url?: string, settings: Partial<Settings> = {}): RunStore {
  opened.push(
    sqlStore(
      url,
      () => ({ ...DEFAULT_SETTINGS, ...settings }),
      () => {},
    ),
  );
  return opened.at(-1)!;
}

export function testLastingStore(url?: string): void {
  const [store, other] = [openSql(url), openSql(url)];
  const patiently = { timeout: 60_000, interval: 100 };
  testRunStore(() => ({ store, other }));

  test("a run that succeeds keeps its reply and drops the results of all its tries", async () => {
    const first = runRecord();
    await store.save(first, [callRecord(first, 1)]);
    const last = retryOf(first, { status: "done", account: { ...first.account, printed: "told" } });
    await store.save(last, [callRecord(last, 2)]);
    expect((await other.latestTry(undefined, first.id))?.account.printed).toBe("told");
    expect((await other.calls(first.id)).map(({ result }) => result)).toEqual([undefined, undefined]);
  });

  test("an answer that outlived its run holds once, and only under its key", async () => {
    const run = runRecord({ status: "interrupted" });
    const question = { ...questionOf(run), journal: run.id, key: "staging", expiresAt: Date.now() + 60_000 };
    await store.post(question, () => {});
    await store.withdraw(question, true);
    expect(await other.answer(question, { action: "accept" })).toBe(true);
    const take = (key: string) => other.lasting!.takeAnswer(run.id, key);
    expect([await take("production"), await take("staging"), await take("staging")]).toEqual([
      undefined,
      { action: "accept" },
      undefined,
    ]);
  });

  test("a request that comes again waits to see whether another gateway's run of it was cut off", async () => {
    const [cut, alive] = [1, 2].map(() => runRecord({ status: "running", request: randomUUID() }));
    for (const run of [cut!, alive!]) await store.save(run, []);
    const taking = other.lasting!.takeUnanswered(undefined, cut!.request!);
    await other.list({ limit: 1 });
    await store.save({ ...cut!, status: "failed" }, []);
    expect((await taking)?.id).toBe(cut!.id);

    const renewal = setInterval(() => void store.save(alive!, []), 100);
    const taken = await other.lasting!.takeUnanswered(undefined, alive!.request!);
    clearInterval(renewal);
    await store.save({ ...alive!, status: "done" }, []);
    expect(taken).toBeUndefined();
  });

  test("variables are bytes, and are not sent to a gateway that has them", async () => {
    const [key, bytes] = [randomUUID(), new Uint8Array([0, 255, 10])];
    await store.lasting!.saveVariables(key, { run: "r1", bytes }, "now");
    expect([...(await other.lasting!.variables(key))!.bytes!]).toEqual([...bytes]);
    expect((await other.lasting!.variables(key, "r1"))?.bytes).toBeUndefined();
  });

  test("past maxStoreSize the oldest go, successful runs first, and past runRetention all go", async () => {
    const small = openSql(url, { maxStoreSize: 1 });
    const isKept = async ({ id }: { id: string }) => (await other.latestTry(undefined, id)) !== undefined;
    const failed = runRecord();
    const done = Array.from({ length: 15 }, () => runRecord({ status: "done", code: "#".repeat(200_000) }));
    for (const run of [failed, ...done]) await small.save(run, []);
    await vi.waitFor(async () => expect(await isKept(done[0]!)).toBe(false), patiently);
    expect(await isKept(failed)).toBe(true);

    const brief = openSql(url, { runRetention: 0.01 });
    await vi.waitFor(async () => {
      await brief.save(runRecord(), []);
      expect(await isKept(failed)).toBe(false);
    }, patiently);
  });
}
