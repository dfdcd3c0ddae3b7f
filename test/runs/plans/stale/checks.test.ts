// A plan checks what it relied on as it is sent.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { planOf, staleOf } from "../../../../src/core/plan.ts";
import type { Answer, Question } from "../../../../src/index.ts";
import { codemode } from "../../../support/cli.ts";
import { tempFolder } from "../../../support/folders.ts";
import { startGateway } from "../../../support/gateway.ts";
import { filesystemServer } from "../../../support/servers.ts";
import { retitling, startDesk } from "./desk.ts";

const SECRET = "s3cr3t-0123456789";
const desk = await startDesk();
const gateway = startGateway(
  {},
  {
    maxCalls: 12,
    apis: {
      desk: { ...desk.entry, headers: { "X-Api-Key": SECRET } },
      clocked: { ...desk.entry, volatile: ["fetched_at"] },
      unchecked: { ...desk.entry, volatile: ["*"] },
    },
    policy: { ask: [{ tool: "desk.get_ticket", args: { id: 5 } }] },
  },
);
beforeEach(() => desk.reset(3));

const accept = (content: Answer["content"] = {}): Answer => ({ action: "accept", content });
const STOP = accept({ decision: "deny" });
const changesTicket = (question: Question) => planOf(question)?.some(({ tool }) => tool.endsWith("ticket"));

interface Options {
  /** Runs while the user looks at the first plan that changes a ticket. */
  meanwhile?: () => void;
  approval?: Answer;
  /** The answer to each pause. */
  answer?: Answer;
  resume?: string;
  dryRun?: boolean;
}

async function run(
  code: string,
  { meanwhile, approval = accept(), answer = STOP, ...options }: Options = {},
) {
  const approvals: Question[] = [];
  const paused: Question[] = [];
  const ask = (question: Question): Answer => {
    if (staleOf(question)) return (paused.push(question), answer);
    if (changesTicket(question) && !approvals.some(changesTicket)) meanwhile?.();
    return (approvals.push(question), approval);
  };
  const execution = await gateway.execute(code, { plan: !options.dryRun, ask, ...options });
  const pauses = paused.map((each) => ({
    ...staleOf(each)!,
    rows: planOf(each)!.map(({ number }) => number),
  }));
  return { ...execution, approvals, paused, pauses };
}

const retitle = (n: number) => () => desk.edit(n, { title: "theirs" });
const titleChange = (n: number) => [{ field: "title", was: `t${n}`, now: "theirs" }];

describe("with no outside edit", () => {
  test("each read is made once more, at its place, and the script sees none of that", async () => {
    const code = `${retitling()}\nawait desk.get_ticket(id=4)\n" ".join(c.tool.split("_")[0] for c in codemode.calls[-7:])`;
    desk.reset(4);
    const { output, pauses, notes } = await run(code);
    expect(desk.log.slice(4).join()).toBe("GET 1,PATCH 1,GET 2,PATCH 2,GET 3,PATCH 3,GET 4");
    expect(output).toBe("get update get update get update get");
    expect(pauses).toEqual([]);
    expect(notes).toEqual([]);
  });

  test("checks do not count as calls, and a read that was approved is not asked about again", async () => {
    desk.reset(6);
    const { error, approvals } = await run(retitling("range(1, 7)"));
    expect(error).toBeUndefined();
    expect(desk.log).toHaveLength(18);
    expect(approvals).toHaveLength(2);
  });

  test("checks are in the audit file, and not in the views of the job", async () => {
    const { id } = await run(retitling("[1]"));
    const shown = async (...args: string[]) => JSON.parse((await codemode([...args, "--json"])).stdout);
    const [job, jobs, events] = await Promise.all([shown("runs", id!), shown("runs"), shown("log", id!)]);
    expect(job.calls).toHaveLength(2);
    expect(jobs.find((each: any) => each.id === id).summary).toBe(
      "1 × desk.update_ticket, 1 × desk.get_ticket",
    );
    expect(events.filter((each: any) => each.checks)).toMatchObject([
      { checks: job.calls[0].id, state: "done" },
    ]);
  });

  test.each([
    ["in one stage", "", []],
    ["in two stages", ".title == 0", ["GET 1", "GET 1"]],
  ])("the plan's own write to a record pauses nothing, %s", async (_name, looks, aroundWait) => {
    const { pauses, error } = await run(`await desk.get_ticket(id=1)
(await desk.update_ticket(id=1, title="a"))${looks}
await desk.update_ticket(id=1, state="closed")`);
    expect(error).toBeUndefined();
    expect(pauses).toEqual([]);
    expect(desk.log).toEqual(["GET 1", "GET 1", "PATCH 1", ...aroundWait, "PATCH 1"]);
  });

  test("a dry run checks nothing", async () => {
    await run(retitling(), { dryRun: true });
    expect(desk.log).toEqual(["GET 1", "GET 2", "GET 3"]);
  });

  test("a read that missed what the plan's write did to its record pauses", async () => {
    desk.onRequest = (line) => line === "PATCH 1" && retitle(2)();
    const { pauses } = await run(retitling());
    expect(pauses).toEqual([{ read: "desk.get_ticket(id=2)", changes: titleChange(2), rows: [2] }]);
  });
});

describe("after an outside edit", () => {
  test.each([
    ["once", "t1! t2! t3!"],
    ["ignore", "t1! t2! t3!"],
    ["skip", "t1! theirs t3!"],
    ["deny", "t1! theirs t3"],
    ["run", "t1! theirs t3"],
  ])("the answer %s leaves %s, and the reply names the read", async (decision, titles) => {
    const { pauses, reply } = await run(retitling(), { meanwhile: retitle(2), answer: accept({ decision }) });
    expect(pauses).toEqual([{ read: "desk.get_ticket(id=2)", changes: titleChange(2), rows: [2] }]);
    expect(desk.titles()).toBe(titles);
    expect(reply).toContain('no longer held:\ndesk.get_ticket(id=2): title was "t2" and is now "theirs".');
  });

  test("a stop says what changed, what was sent and how to go on", async () => {
    const answer: Answer = { action: "decline", content: { reason: "Ann is on it" } };
    const { error, reply } = await run(retitling(), { meanwhile: retitle(2), answer });
    expect(reply).not.toContain("1 collected write was not sent");
    expect(error!.code).toBe("policy");
    expect(error!.message).toMatch(/now "theirs"[^]*"Ann is on it"[^]*1 of 3[^]*resume[^]*"volatile"/);
  });

  test("a skipped write takes along the writes that need it", async () => {
    const code = `await desk.get_ticket(id=1)
t = await desk.update_ticket(id=1, state="closed")
await desk.create_note(text=t.title)
await desk.update_ticket(id=2, state="closed")`;
    await run(code, { meanwhile: retitle(1), answer: accept({ decision: "skip" }) });
    expect(desk.writes()).toEqual(["PATCH 2"]);
  });

  test("the record of a write that the user skipped in the plan is not read again", async () => {
    const code = `await desk.get_ticket(id=1)\nfor n in (1, 2): await desk.update_ticket(id=n, state="closed")`;
    await run(code, { meanwhile: retitle(1), approval: accept({ skip: [1] }) });
    expect(desk.log).toEqual(["GET 1", "PATCH 2"]);
  });

  test("an early read whose record no write changes pauses the writes that follow it", async () => {
    const code = `await desk.update_ticket(id=1, state="closed")
t = await desk.get_ticket(id=2)
await desk.update_ticket(id=1, title=t.title)
await desk.get_ticket(id=3)
await desk.update_ticket(id=1, state="open")`;
    expect((await run(code, { meanwhile: retitle(2) })).pauses).toMatchObject([{ rows: [2] }]);
  });

  const READS_LAST = `await desk.update_ticket(id=1, state="closed")\nt = await desk.get_ticket(id=2)`;

  test("a read after the last write is only named in the reply", async () => {
    const { pauses, error, notes } = await run(READS_LAST, { meanwhile: retitle(2) });
    expect(pauses).toEqual([]);
    expect(error).toBeUndefined();
    expect(notes).toEqual([expect.stringMatching(/^1 read gave the script a value that no longer held/)]);
  });

  test("a read after the last write of a stage pauses the next stage", async () => {
    const code = `${READS_LAST}\nawait desk.list_tickets()\nawait desk.create_note(text=t.title)`;
    const { pauses } = await run(code, { meanwhile: retitle(2) });
    expect(pauses).toMatchObject([{ read: "desk.get_ticket(id=2)", rows: [1] }]);
    expect(desk.writes()).toEqual(["PATCH 1"]);
  });

  test("allowing the tools for the run answers no pause, and spares no stage its check", async () => {
    const code = `for t in [await desk.get_ticket(id=n) for n in (1, 2)]:
    (await desk.update_ticket(id=t.id, state="closed")).title == 0`;
    const { approvals, pauses } = await run(code, {
      meanwhile: retitle(2),
      approval: accept({ decision: "run" }),
    });
    expect(approvals).toHaveLength(1);
    expect(pauses).toMatchObject([{ changes: titleChange(2) }]);
  });

  test("a read that fails now pauses", async () => {
    const { pauses } = await run(retitling(), { meanwhile: () => desk.tickets.delete(2) });
    expect(pauses).toMatchObject([{ changes: [], problem: expect.stringMatching(/^It fails now: .*404/) }]);
  });

  test("a secret is masked in the question and the reply", async () => {
    const { paused, reply } = await run(retitling(), { meanwhile: () => desk.edit(1, { title: SECRET }) });
    expect(paused).toHaveLength(1);
    expect(JSON.stringify([paused, reply])).not.toContain(SECRET);
  });

  test("the reply names a few of many reads, and counts them", async () => {
    desk.reset(7);
    const code = `async for t in codemode.paginate(desk.list_tickets, limit=10): await desk.update_ticket(id=t.id, state="x")`;
    const meanwhile = () => desk.tickets.forEach((_ticket, n) => retitle(n)());
    const { notes } = await run(code, { meanwhile, answer: accept() });
    expect(notes).toEqual([expect.stringMatching(/^7 reads gave.*(\ndesk.*){5}\nAnd 2 more\.$/)]);
  });
});

describe("a field that always changes", () => {
  const tick = () => (desk.extras = () => ({ meta: { fetched_at: desk.log.length } }));

  test("pauses once if the user ignores it, and another field pauses again", async () => {
    tick();
    const { pauses } = await run(retitling(), {
      meanwhile: retitle(3),
      answer: accept({ decision: "ignore" }),
    });
    expect(pauses.map(({ changes }) => changes.map(({ field }) => field))).toEqual([
      ["meta.fetched_at"],
      ["title"],
    ]);
  });

  test("is not read again if its entry lists every field as volatile", async () => {
    await run(retitling("[1]").replaceAll("desk", "unchecked"));
    expect(desk.log).toEqual(["GET 1", "PATCH 1"]);
  });

  test("does not pause if its entry lists it as volatile", async () => {
    tick();
    const { pauses, notes } = await run(retitling().replaceAll("desk", "clocked"));
    expect(pauses).toEqual([]);
    expect(notes).toEqual(["These fields changed after they were read, and were ignored: meta.fetched_at."]);
  });
});

describe("the counter of a nested record", () => {
  const countWrites = () => (desk.extras = () => ({ sprint: { id: 1, done: desk.writes().length } }));

  test("does not pause where the plan's own writes may have changed it", async () => {
    countWrites();
    const { pauses, reply } = await run(retitling());
    expect(pauses).toEqual([]);
    expect(reply).toContain("sprint.done");
  });

  test("pauses a script that names it", async () => {
    countWrites();
    const { pauses } = await run(`${retitling()}\n    print(t.sprint.done)`);
    expect(pauses).toMatchObject([{ changes: [{ field: "sprint.done", was: 0, now: 1 }] }]);
  });
});

describe("a list", () => {
  const closing = (looks = "") => `async for t in codemode.paginate(desk.list_tickets, state="open", limit=2):
    if t.id != 2: (await desk.update_ticket(id=t.id, state="closed"))${looks}`;
  beforeEach(() => desk.reset(5));

  test("is read again once, after the answer, and only for the records that are changed", async () => {
    const { pauses } = await run(closing(), { meanwhile: () => (retitle(2)(), (desk.log = [])) });
    expect(pauses).toEqual([]);
    expect(desk.log.join()).toBe("GET page 1,GET page 2,GET page 3,PATCH 1,PATCH 3,PATCH 4,PATCH 5");
  });

  test("pauses before the first write for a record that has changed, on whichever page it is now", async () => {
    const { pauses } = await run(closing(), { meanwhile: () => (desk.tickets.delete(2), retitle(5)()) });
    expect(pauses).toEqual([
      { read: expect.stringMatching(/page=3.*, record 5$/), changes: titleChange(5), rows: [4] },
    ]);
    expect(desk.writes()).toEqual([]);
  });

  test("pauses once for all the records that have left it", async () => {
    const meanwhile = () => [3, 5].forEach((n) => desk.edit(n, { state: "closed" }));
    const { pauses } = await run(closing(), { meanwhile, answer: accept({ decision: "skip" }) });
    expect(pauses).toMatchObject([
      { problem: expect.stringContaining("no longer on the pages"), rows: [2, 4] },
    ]);
    expect(desk.writes()).toEqual(["PATCH 1", "PATCH 4"]);
  });

  test("raises no alarm where the run's own writes have moved it, or broken its later pages", async () => {
    desk.onRequest = (line) => /page [23]/.test(line) && desk.writes().length > 0 && 400;
    const { pauses, error } = await run(closing(".title == 0"));
    expect(pauses).toEqual([]);
    expect(error).toBeUndefined();
    expect(desk.writes()).toHaveLength(4);
  });
});

describe("resume after a stop reads the data anew", () => {
  const write = `await desk.update_ticket(id=t.id, title=t.title + "!")`;
  test.each([
    ["a loop that reads and writes", retitling()],
    ["reads that came first", `for t in [await desk.get_ticket(id=n) for n in (1, 2, 3)]: ${write}`],
    [
      "reads after an earlier stage",
      `(await desk.create_note(text="a")).text == 0
for t in [await desk.get_ticket(id=n) for n in (1, 2, 3)]: ${write}`,
    ],
    ["a list", `async for t in codemode.paginate(desk.list_tickets, limit=2): ${write}`],
  ])("for %s", async (_name, code) => {
    const first = await run(code, { meanwhile: () => [2, 3].forEach((n) => retitle(n)()) });
    expect(first.pauses).toHaveLength(1);
    const second = await run(code, { resume: first.id });
    expect(second.error).toBeUndefined();
    expect(second.pauses).toEqual([]);
    expect(desk.titles()).toBe("t1! theirs! theirs!");
  });
});

test("resume keeps a list that the job has begun to change, and pauses again", async () => {
  const code = `async for t in codemode.paginate(desk.list_tickets, limit=5):
    (await desk.update_ticket(id=t.id, title=t.title + "!")).title == 0`;
  const first = await run(code, { meanwhile: retitle(2) });
  expect(first.error!.message).toContain("pauses here again");
  const second = await run(code, { resume: first.id, answer: accept({ decision: "once" }) });
  expect(second.pauses).toMatchObject([{ changes: titleChange(2) }]);
  expect(desk.titles()).toBe("t1! t2! t3!");
});

test("a failure in the middle of sending repeats nothing on resume, and takes one prompt", async () => {
  const roomy = startGateway({}, { apis: { desk: desk.entry }, maxCallsPerSecond: 1000 });
  const code = retitling("range(1, 21)");
  desk.reset(20);
  desk.onRequest = (line) => line === "PATCH 10" && ((desk.onRequest = undefined), 400);
  const asked: Question[] = [];
  const ask = (question: Question) => (asked.push(question), accept());
  const { id } = await roomy.execute(code, { plan: true, ask });
  const { error } = await roomy.execute(code, { plan: true, ask, resume: id });
  expect(error).toBeUndefined();
  expect(asked.map((each) => planOf(each)!.length)).toEqual([20, 11]);
  expect(desk.titles()).toBe(Array.from(desk.tickets.keys(), (n) => `t${n}!`).join(" "));
  expect(desk.writes()).toHaveLength(21);
});

test("`run --yes` with no terminal stops at a pause", async () => {
  const cwd = tempFolder({
    "config.json": { codemode: { apis: { desk: desk.entry } } },
    "job.py": retitling(),
  });
  desk.onRequest = (line) => line === "PATCH 1" && retitle(2)();
  const { code, stderr } = await codemode(["run", "--config", "config.json", "--plan", "--yes", "job.py"], {
    cwd,
  });
  expect(code).toBe(1);
  expect(stderr).toContain("The plan was stopped");
  expect(desk.titles()).toBe("t1! theirs t3");
});

test("more checks than maxCallsPerSecond allows do not fail", async () => {
  const slow = startGateway({}, { apis: { desk: desk.entry }, maxCallsPerSecond: 2 });
  const code = `import asyncio\n${retitling()}\n    if n < 3: await asyncio.sleep(1.05)`;
  const { error } = await slow.execute(code, {
    plan: true,
    ask: (question) => (staleOf(question) ? STOP : accept()),
  });
  expect(error).toBeUndefined();
  expect(desk.log).toHaveLength(9);
});

test("a file that was edited while the user looked at the plan is not overwritten", async () => {
  const folder = tempFolder({ "a.txt": "one\ntwo\n" });
  const path = join(folder, "a.txt");
  const code = `text = await fs.read_text_file(path=${JSON.stringify(path)})
await fs.write_file(path=${JSON.stringify(path)}, content="new")`;
  const ask = (question: Question) =>
    staleOf(question) ? STOP : (writeFileSync(path, "one\n2\n"), accept());
  const { error } = await startGateway({ fs: filesystemServer(folder) }).execute(code, { plan: true, ask });
  expect(error!.message).toContain(String.raw`content was "one\ntwo\n" and is now "one\n2\n"`);
  expect(readFileSync(path, "utf8")).toBe("one\n2\n");
});
