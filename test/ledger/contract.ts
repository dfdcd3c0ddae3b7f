// What the store must do, on each database.
import { randomUUID } from "node:crypto";
import { expect, test, vi } from "vitest";
import type { Given } from "../../src/core/questions.ts";
import type { RunStatus } from "../../src/core/records.ts";
import type { RunStore } from "../../src/ledger/store.ts";
import { parseExactJson } from "../../src/platform/json.ts";
import { masker } from "../../src/platform/mask.ts";
import { callRecord, openSql, questionOf, retryOf, runRecord } from "./records.ts";

const YES = { answer: { action: "accept" }, by: "ada", route: "console" } as const;
const STOP = { message: "root stopped this run.", by: "root" };
const patiently = { timeout: 60_000, interval: 100 };

export function testStore(address?: string): void {
  const store = openSql(address);
  /** The same store as another process sees it. */
  const other = address === "memory" ? store : openSql(address);
  const jobOf = async ({ id }: { id: string }, caller?: string) => (await other.jobs.take(caller, id))!;
  const statesOf = async (run: { id: string }) => (await jobOf(run)).calls.map(({ state }) => state);

  test("gives back a run and its calls exactly, in order of id", async () => {
    const odd = "\0 \ud800 天气 '; --";
    const images = [{ mimeType: "image/png", data: new Uint8Array([0, 255]) }];
    const error = { code: "script" as const, message: odd, text: odd };
    const account = { ...runRecord().account, printed: odd, error, images };
    const run = runRecord({ code: odd, session: odd, account });
    const result = { content: [{ type: "text", text: odd }], structuredContent: { id: 9007199254740993n } };
    const calls = [
      callRecord(run, 10, {
        result,
        key: "k",
        replaces: 1,
        arguments: { n: parseExactJson("0.10000000000000000001"), text: "\uF8FFdecimal:0.1" },
      }),
      callRecord(run, 2, { error: odd, tool: { server: odd, name: odd, effect: "read" } }),
    ];
    await store.runs.save(run, calls);
    const job = await jobOf(run);
    expect(job.last).toMatchObject(run);
    expect(job.calls).toEqual(calls.toReversed());
  });

  test("takes a later save in place of an earlier one, in the order of the saves", async () => {
    const run = runRecord({ status: "running" });
    await Promise.all([
      store.runs.save(run, [callRecord(run, 1, { state: "sent" }), callRecord(run, 2)]),
      store.runs.save({ ...run, status: "failed" }, [
        callRecord(run, 1, { state: "unknown", acknowledged: true }),
      ]),
    ]);
    expect(await jobOf(run)).toMatchObject({
      last: { status: "failed" },
      calls: [{ state: "unknown", acknowledged: true }, { id: 2 }],
    });
  });

  test("keeps the arguments and the result that a full journal has dropped", async () => {
    const run = runRecord();
    await store.runs.save(run, [callRecord(run, 1)]);
    await store.runs.save(run, [callRecord(run, 1, { arguments: undefined, result: undefined })]);
    expect((await jobOf(run)).calls).toEqual([callRecord(run, 1)]);
  });

  test("finds a run for its own caller alone", async () => {
    const [named, local] = [runRecord({ caller: "ci" }), runRecord()];
    for (const run of [named, local]) await store.runs.save(run, []);
    const find = (caller: string | undefined) =>
      Promise.all([named, local].map(async (run) => (await jobOf(run, caller))?.last.id));
    expect(await find("ci")).toEqual([named.id, undefined]);
    expect(await find(undefined)).toEqual([undefined, local.id]);
    expect(await find("")).toEqual([undefined, undefined]);
  });

  test("lets any id of a job stand for its last try, and accepts one of two retries", async () => {
    const first = runRecord();
    await store.runs.save(first, [callRecord(first, 1)]);
    const rivals = [retryOf(first, { status: "running" }), retryOf(first, { status: "running" })];
    const ends = await Promise.allSettled(rivals.map((run) => store.runs.save(run, [])));
    expect(ends).toMatchObject([{ status: "fulfilled" }, { reason: { code: "resume" } }]);
    await store.runs.save({ ...rivals[0]!, status: "failed" }, [callRecord(rivals[0]!, 2)]);
    const job = await jobOf(first);
    expect(job.last.id).toBe(rivals[0]!.id);
    expect(job.calls.map(({ run }) => run)).toEqual([first.id, rivals[0]!.id]);
  });

  test("ends the rows that a try left on their way, but lets those of an interrupted one wait", async () => {
    const run = runRecord({ status: "interrupted" });
    const states = ["sent", "approved", "proposed"] as const;
    await store.runs.save(
      run,
      states.map((state, id) => callRecord(run, id, { state })),
    );
    expect(await statesOf(run)).toEqual(["unknown", "approved", "proposed"]);
    await store.runs.save(retryOf(run), []);
    expect(await statesOf(run)).toEqual(["unknown", "skipped", "skipped"]);
  });

  test("takes one answer to a question, from another process, and none once it is withdrawn", async () => {
    const run = runRecord({ status: "parked", caller: "ci" });
    const [question, later] = [questionOf(run), questionOf(run)];
    await store.runs.save(run, []);
    await store.questions.post(question);
    expect(await other.questions.waiting()).toContainEqual(question);
    expect(await other.questions.answer({ ...question, token: "guess" }, YES)).toBe(false);
    expect(await other.questions.answer(question, { answer: { action: "decline" } })).toBe(true);
    expect(await other.questions.answer(question, YES)).toBe(false);
    expect(await store.questions.answerTo(question)).toEqual({ answer: { action: "decline" } });

    await store.questions.post(later);
    await store.questions.withdraw(later);
    expect(await other.questions.answer(later, YES)).toBe(false);
    expect((await other.questions.waiting()).filter((each) => each.run === run.id)).toEqual([]);
  });

  test("tells a watcher of an answer", async () => {
    const question = questionOf(runRecord());
    await store.questions.post(question);
    const heard = vi.fn();
    const unwatch = store.watch(question.job, () => void store.questions.answerTo(question).then(heard));
    await other.questions.answer(question, YES);
    await vi.waitFor(() => expect(heard).toHaveBeenCalledWith(YES), patiently);
    unwatch();
  });

  test("an answer that outlived its gateway moves just the rows that were asked about", async () => {
    const run = runRecord({ status: "interrupted" });
    const question = questionOf(run, [2]);
    await store.runs.save(
      run,
      [1, 2].map((id) => callRecord(run, id, { state: "proposed" })),
    );
    await store.questions.post(question);
    await other.questions.answer(question, YES);
    expect((await jobOf(run)).calls).toMatchObject([
      { state: "proposed" },
      { state: "approved", decision: { verdict: "approved", by: "ada", route: "console" } },
    ]);
  });

  test("a question can no longer be answered once its job has a next try", async () => {
    const run = runRecord({ status: "interrupted" });
    const question = questionOf(run);
    await store.runs.save(run, []);
    await store.questions.post(question);
    await store.runs.save(retryOf(run), []);
    expect(await other.questions.answer(question, YES)).toBe(false);
  });

  test("a stop reaches its run with the next save, and outlasts that save", async () => {
    const run = runRecord({ status: "parked", code: "f('hunter2')" });
    const save = (status: RunStatus) => store.runs.save({ ...run, status }, [], "now", masker(["hunter2"]));
    expect(await save("parked")).toBeUndefined();
    await store.questions.post(questionOf(run));
    expect(await other.runs.cancel(run, STOP)).toBe(true);
    expect(await other.runs.cancel(run, { message: "The second stop." })).toBe(false);
    expect((await other.questions.waiting()).filter(({ job }) => job === run.job)).toEqual([]);
    expect(await save("running")).toEqual(STOP);
    expect(await store.runs.stopOf(run.id)).toEqual(STOP);

    // A gateway that shuts down before it has stopped the run must not leave it to be resumed.
    await save("interrupted");
    const ended = {
      status: "failed",
      account: { error: { message: STOP.message, details: { by: "root" } } },
    };
    expect((await jobOf(run)).last).toMatchObject(ended);
    expect((await other.jobs.show(run.id))!.last).toMatchObject(ended);
  });

  test("a stop that comes too late changes nothing, and leaves the next try its question", async () => {
    const [done, first] = [runRecord({ status: "done" }), runRecord({ status: "interrupted" })];
    const second = retryOf(first, { status: "parked" });
    for (const run of [done, first, second]) await store.runs.save(run, []);
    const question = questionOf(second);
    await store.questions.post(question);
    for (const run of [done, first]) expect(await other.runs.cancel(run, STOP)).toBe(false);
    expect(await other.questions.waiting()).toContainEqual(question);
  });

  test("lists the team's jobs that someone answered in the console, whatever an answer's content says", async () => {
    const [lead, text, since] = [`Lead_"😀${randomUUID()}`, randomUUID(), Date.now()];
    const answered = async (caller: string | undefined, given: Partial<Given>) => {
      const run = runRecord({ caller, code: text });
      const question = questionOf(run);
      await store.runs.save(run, []);
      await store.questions.post(question);
      await store.questions.answer(question, { ...YES, at: since + 1, ...given });
      return run.job;
    };
    const decided = await answered("bo", { by: lead });
    const ofSingleUser = await answered(undefined, { by: lead });
    await answered("bo", { by: lead, route: "approve" });
    await answered("bo", { by: lead, at: since - 1 });
    await answered("bo", { by: lead.toLowerCase() });
    await answered("bo", { by: `${lead}2` });
    await answered("bo", {
      answer: { action: "decline", content: { by: lead, route: "console", at: since + 1 } },
    });
    const of = { caller: lead, decidedBy: { name: lead, since } };
    expect(await other.jobs.list({ limit: 9, of, text })).toMatchObject([{ last: { job: decided } }]);
    expect(await other.jobs.isOf(decided, of)).toBe(true);
    expect(await other.jobs.isOf(ofSingleUser, of)).toBe(false);
  });

  test("lists jobs by caller, text and time, the newest first", async () => {
    const caller = randomUUID();
    const runs = ["100% a", "100 b", "Ä"].map((code, at) =>
      runRecord({ caller, code, startedAt: Date.now() + at }),
    );
    for (const run of runs) await store.runs.save(run, [callRecord(run, 1)]);
    const codes = async (filter: object) =>
      (await store.jobs.list({ limit: 9, of: { caller }, ...filter })).map(({ last }) => last.code);
    expect(await codes({})).toEqual(["Ä", "100 b", "100% a"]);
    expect(await codes({ text: "Ä" })).toEqual(["Ä"]);
    expect(await codes({ text: "100% A" })).toEqual(["100% a"]);
    expect(await codes({ before: runs[2]!.startedAt, limit: 1 })).toEqual(["100 b"]);
  });

  test("a list by status is not cut short by newer runs that are going", async () => {
    const caller = randomUUID();
    const runs = (["interrupted", "running"] as const).map((status, at) =>
      runRecord({ caller, status, startedAt: Date.now() + at }),
    );
    for (const run of runs) await store.runs.save(run, []);
    for (const { id, status } of runs)
      expect(await store.jobs.list({ limit: 1, of: { caller }, status })).toMatchObject([{ last: { id } }]);
  });

  test("lists a job once, with the calls of all its tries, and finds it by a tool or a value", async () => {
    const first = runRecord({ caller: randomUUID() });
    const last = retryOf(first, { status: "done" });
    const tool = { server: "crm", name: "send-invoice", effect: "write" } as const;
    await store.runs.save(first, [callRecord(first, 1, { tool, arguments: { to: "INV-77" } })]);
    await store.runs.save(last, [callRecord(last, 2, { tool })]);
    const list = (text?: string) => other.jobs.list({ limit: 9, of: first, text });
    const once = { tool: "crm.send-invoice", state: "done", count: 1 };
    expect(await list()).toMatchObject([{ last: { id: last.id, job: first.id }, tally: [once, once] }]);
    for (const text of ["send-invoice", "send_invoice", "inv-77"]) expect(await list(text)).toHaveLength(1);
    expect(await list("files")).toEqual([]);
  });

  test("shows and searches a job without the secrets of its gateway, and retries it with them", async () => {
    const run = runRecord({ code: "f('hunter2')" });
    await store.runs.save(
      run,
      [callRecord(run, 1, { arguments: { key: "hunter2" } })],
      "now",
      masker(["hunter2"]),
    );
    expect(JSON.stringify(await other.jobs.show(run.id))).not.toContain("hunter2");
    expect(await other.jobs.list({ limit: 1, text: "hunter2" })).toEqual([]);
    expect((await jobOf(run)).calls[0]?.arguments).toEqual({ key: "hunter2" });
  });

  test("a run that succeeds keeps its reply and drops the results of all its tries", async () => {
    const first = runRecord();
    await store.runs.save(first, [callRecord(first, 1)]);
    const last = retryOf(first, { status: "done", account: { ...first.account, printed: "told" } });
    await store.runs.save(last, [callRecord(last, 2)]);
    const job = await jobOf(first);
    expect(job.last.account.printed).toBe("told");
    expect(job.calls.map(({ result }) => result)).toEqual([undefined, undefined]);
  });

  test("finds the run of a request until its job is marked as told, whatever is saved later", async () => {
    const run = runRecord({ status: "running", request: randomUUID() });
    await store.runs.save(run, []);
    expect(await other.jobs.untold("ci", run.request!)).toEqual([]);
    expect(await other.jobs.untold(undefined, run.request!)).toEqual([run.id]);
    await other.jobs.markTold(run.job);
    await store.runs.save({ ...run, status: "done" }, []);
    expect(await other.jobs.untold(undefined, run.request!)).toEqual([]);
  });

  test("waits for the mark of a run that has only just ended", async () => {
    const run = runRecord({ status: "done", request: randomUUID() });
    await store.runs.save(run, []);
    const finding = other.jobs.untold(undefined, run.request!);
    await other.jobs.list({ limit: 1 });
    await store.jobs.markTold(run.job);
    expect(await finding).toEqual([]);
  });

  test("a job counts as told in this gateway as soon as its reply is on the way", async () => {
    const run = runRecord({ status: "running", request: randomUUID() });
    await store.runs.save(run, []);
    store.markToldSoon(run.job);
    expect(await store.untold(undefined, run.request!)).toEqual([]);
  });

  test("variables are bytes, can be copied, and are not sent to a gateway that has them", async () => {
    const [key, copy, bytes] = [randomUUID(), randomUUID(), new Uint8Array([0, 255, 10])];
    await store.variables.save(key, { run: "r1", bytes }, "now");
    await store.variables.copy(key, copy);
    for (const each of [key, copy])
      expect([...(await other.variables.read(each))!.bytes!]).toEqual([...bytes]);
    expect((await other.variables.read(key, "r1"))?.bytes).toBeUndefined();
  });

  test("past its size the oldest go, successful runs first, and none that other settings saved", async () => {
    const small = openSql(address, { maxStoreSize: 1 });
    const isKept = async ({ id }: { id: string }) => (await small.jobs.show(id)) !== undefined;
    const foreign = runRecord({ status: "done" });
    await store.runs.save(foreign, []);
    const failed = runRecord();
    const done = Array.from({ length: 15 }, () => runRecord({ status: "done", code: "#".repeat(100_000) }));
    for (const run of [failed, ...done]) await small.runs.save(run, []);
    await vi.waitFor(async () => expect(await isKept(done[0]!)).toBe(false), patiently);
    expect(await isKept(failed)).toBe(true);
    expect(await jobOf(foreign)).toBeDefined();
  });

  test("a run goes at the end of the retention that it was saved under, and not of another", async () => {
    const brief = openSql(address, { runRetention: 0.01 });
    const [lasting, short] = [runRecord(), runRecord()];
    await store.runs.save(lasting, []);
    await brief.runs.save(short, []);
    await vi.waitFor(async () => {
      await brief.runs.save(runRecord(), []);
      expect(await brief.jobs.show(short.id)).toBeUndefined();
    }, patiently);
    expect(await jobOf(lasting)).toBeDefined();
  });

  test("keeps texts in its vault until they expire or are taken", async () => {
    const { vault } = store;
    const [kept, brief] = [`kept ${randomUUID()}`, `brief ${randomUUID()}`];
    await vault.write(kept, "first");
    await vault.write(kept, "second");
    await vault.write(brief, "gone", -1);
    expect([await vault.read(kept), await vault.read(brief)]).toEqual(["second", undefined]);
    expect([await vault.keys(kept), await vault.keys(brief)]).toEqual([[kept], []]);
    expect((await Promise.all([vault.take(kept), vault.take(kept)])).filter(Boolean)).toEqual(["second"]);
  });

  test("lets one at a time work under a key of its vault, also after one has failed", async () => {
    const key = randomUUID();
    await expect(store.vault.exclusively(key, () => Promise.reject(new Error("no")))).rejects.toThrow("no");
    const vaults = [store.vault, other.vault];
    const addOne = (vault: RunStore["vault"]) =>
      vault.exclusively(key, async () => vault.write(key, `${Number((await vault.read(key)) ?? 0) + 1}`));
    await Promise.all([...vaults, ...vaults, ...vaults].map(addOne));
    expect(await store.vault.read(key)).toBe("6");
  });

  test("has no problems", async () => {
    expect(await store.problems()).toEqual([]);
  });
}
