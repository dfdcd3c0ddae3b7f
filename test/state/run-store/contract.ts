// What every `RunStore` must do.
import { randomUUID } from "node:crypto";
import { expect, test, vi } from "vitest";
import type { CallRecord, QuestionRecord, RunRecord } from "../../../src/core/records.ts";
import type { RunStore } from "../../../src/core/run-store.ts";

export function runRecord(fields: Partial<RunRecord> = {}): RunRecord {
  const id = `r${randomUUID().slice(0, 8)}`;
  return {
    id,
    caller: undefined,
    session: "default",
    journal: id,
    attempt: 1,
    startedAt: Date.now(),
    code: "1 / 0",
    timeoutSeconds: 0.5,
    status: "failed",
    account: { printed: "", images: [], files: [], notes: [], hasOtherEffects: false },
    wasLeft: false,
    ...fields,
  };
}

export function callRecord(run: RunRecord, id: number, fields: Partial<CallRecord> = {}): CallRecord {
  const tool = { server: "crm", name: "save", effect: "write" } as const;
  return { id, run: run.id, tool, state: "done", arguments: { id }, result: { content: [] }, ...fields };
}

export function questionOf({ id, caller }: RunRecord): QuestionRecord {
  return {
    token: randomUUID(),
    run: id,
    caller,
    subject: "approval of crm.save",
    question: { message: "Save?" },
  };
}

export const retryOf = ({ journal, attempt, caller }: RunRecord, fields: Partial<RunRecord> = {}) =>
  runRecord({ journal, caller, attempt: attempt + 1, ...fields });

/** `other` is the same store as another process sees it. */
export function testRunStore(open: () => { store: RunStore; other: RunStore }): void {
  test("gives back a run and its calls exactly, in order of id", async () => {
    const { store } = open();
    const odd = "\0 \ud800 天气 '; --";
    const images = [{ mimeType: "image/png", data: new Uint8Array([0, 255]) }];
    const error = { code: "script" as const, message: odd, text: odd };
    const run = runRecord({
      code: odd,
      session: odd,
      account: { ...runRecord().account, printed: odd, error, images },
    });
    const result = { content: [{ type: "text", text: odd }], structuredContent: { id: 9007199254740993n } };
    const calls = [
      callRecord(run, 10, { result, key: "k", replaces: 1 }),
      callRecord(run, 2, { error: odd }),
    ];
    await store.save(run, calls);
    expect(await store.latestTry(undefined, run.id)).toMatchObject(run);
    expect(await store.calls(run.journal)).toEqual(calls.toReversed());
  });

  test("takes a later save in place of an earlier one, in the order of the saves", async () => {
    const { store } = open();
    const run = runRecord({ status: "running" });
    await Promise.all([
      store.save(run, [callRecord(run, 1, { state: "sent" }), callRecord(run, 2)]),
      store.save({ ...run, status: "failed" }, [
        callRecord(run, 1, { state: "unknown", acknowledged: true }),
      ]),
    ]);
    expect((await store.latestTry(undefined, run.id))?.status).toBe("failed");
    expect(await store.calls(run.journal)).toMatchObject([
      { state: "unknown", acknowledged: true },
      { id: 2 },
    ]);
  });

  test("finds a run for its own caller alone", async () => {
    const { store } = open();
    const [named, local] = [runRecord({ caller: "ci" }), runRecord()];
    for (const run of [named, local]) await store.save(run, []);
    const find = (caller: string | undefined) =>
      Promise.all([named, local].map(async ({ id }) => (await store.latestTry(caller, id))?.id));
    expect(await find("ci")).toEqual([named.id, undefined]);
    expect(await find(undefined)).toEqual([undefined, local.id]);
    expect(await find("")).toEqual([undefined, undefined]);
  });

  test("lets any id of a journal stand for its last try, and accepts one of two retries", async () => {
    const { store } = open();
    const first = runRecord();
    await store.save(first, [callRecord(first, 1)]);
    const rivals = [retryOf(first, { status: "running" }), retryOf(first, { status: "running" })];
    const ends = await Promise.allSettled(rivals.map((run) => store.save(run, [])));
    expect(ends).toMatchObject([{ status: "fulfilled" }, { reason: { code: "resume" } }]);
    await store.save({ ...rivals[0]!, status: "failed" }, [callRecord(rivals[0]!, 2)]);
    expect((await store.latestTry(undefined, first.id))?.id).toBe(rivals[0]!.id);
    expect((await store.calls(first.journal)).map(({ run }) => run)).toEqual([first.id, rivals[0]!.id]);
  });

  test("takes one answer to a question, from another process, and none once it is withdrawn", async () => {
    const { store, other } = open();
    const run = runRecord({ status: "parked", caller: "ci" });
    const [question, later, heard] = [questionOf(run), questionOf(run), vi.fn()];
    await store.save(run, []);
    await store.post(question, heard);
    expect(await other.questions()).toContainEqual(expect.objectContaining(question));
    expect(await other.answer({ ...question, token: "guess" }, { action: "accept" })).toBe(false);
    expect(await other.answer(question, { action: "decline" })).toBe(true);
    expect(await other.answer(question, { action: "accept" })).toBe(false);
    await vi.waitFor(() => expect(heard).toHaveBeenCalledWith({ action: "decline" }), { timeout: 60_000 });
    await store.withdraw(question);

    await store.post(later, heard);
    await store.withdraw(later);
    expect(await other.answer(later, { action: "accept" })).toBe(false);
    expect((await other.questions()).filter((each) => each.run === run.id)).toEqual([]);
  });

  test("lists runs by caller, text and time, the newest first", async () => {
    const { store } = open();
    const caller = randomUUID();
    const runs = ["100% a", "100 b", "Ä"].map((code, at) =>
      runRecord({ caller, code, startedAt: Date.now() + at }),
    );
    for (const run of runs) await store.save(run, [callRecord(run, 1)]);
    const codes = async (filter: object) =>
      (await store.list({ limit: 9, of: { caller }, ...filter })).map(({ code }) => code);
    expect(await codes({})).toEqual(["Ä", "100 b", "100% a"]);
    expect(await codes({ text: "Ä" })).toEqual(["Ä"]);
    expect(await codes({ text: "100% A" })).toEqual(["100% a"]);
    expect(await codes({ before: runs[2]!.startedAt, limit: 1 })).toEqual(["100 b"]);
  });

  test("keeps texts in its vault until they expire or are taken", async () => {
    const { vault } = open().store;
    const [kept, brief] = [`kept ${randomUUID()}`, `brief ${randomUUID()}`];
    await vault.write(kept, "first");
    await vault.write(kept, "second");
    await vault.write(brief, "gone", -1);
    expect([await vault.read(kept), await vault.read(brief)]).toEqual(["second", undefined]);
    expect([await vault.keys(kept), await vault.keys(brief)]).toEqual([[kept], []]);
    expect((await Promise.all([vault.take(kept), vault.take(kept)])).filter(Boolean)).toEqual(["second"]);
  });

  test("lets one at a time work under a key of its vault, also after one has failed", async () => {
    const { store, other } = open();
    const key = randomUUID();
    await expect(store.vault.exclusively(key, () => Promise.reject(new Error("no")))).rejects.toThrow("no");
    const vaults = [store.vault, store.lasting ? other.vault : store.vault];
    const addOne = (vault: RunStore["vault"]) =>
      vault.exclusively(key, async () => vault.write(key, `${Number((await vault.read(key)) ?? 0) + 1}`));
    await Promise.all([...vaults, ...vaults, ...vaults].map(addOne));
    expect(await store.vault.read(key)).toBe("6");
  });

  test("has no problems", async () => {
    expect(await open().store.problems()).toEqual([]);
  });
}
