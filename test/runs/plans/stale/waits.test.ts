// Records that are edited while a question waits, after their check or after the run's own write to them.
import { beforeEach, describe, expect, test } from "vitest";
import { planOf, staleOf } from "../../../../src/core/plan.ts";
import type { Answer, Question } from "../../../../src/index.ts";
import { startGateway } from "../../../support/gateway.ts";
import { startDesk } from "./desk.ts";

const desk = await startDesk();
const gateway = startGateway({}, { apis: { desk: desk.entry }, maxCallsPerSecond: 1000 });
beforeEach(() => desk.reset(3));

/** `during` has what happens while each question waits, in their order. `decisions` answer the pauses. */
async function run(code: string, during: (() => unknown)[], decisions: string[] = [], resume?: string) {
  const questions: Question[] = [];
  const ask = (question: Question): Answer => {
    during[questions.push(question) - 1]?.();
    return { action: "accept", content: { decision: (staleOf(question) && decisions.shift()) ?? "once" } };
  };
  const execution = await gateway.execute(code, { plan: true, ask, resume });
  const pauses = questions.flatMap((each) => staleOf(each) ?? []);
  return { ...execution, pauses, plans: questions.map((each) => planOf(each)!) };
}

const nothing = () => {};
const retitle = (n: number, title: string) => () => desk.edit(n, { title });
const LIST = "tickets = await desk.list_tickets(limit=5)";

describe.each([
  ["alone", "t = await desk.get_ticket(id=1)"],
  ["in a list", `${LIST}\nt = tickets[0]`],
])("a record that was read %s, and written in an earlier stage", (_name, reads) => {
  const code = `${reads}
assert (await desk.update_ticket(id=1, title=t.title + "!")).title
await desk.update_ticket(id=1, title="last")`;

  test("pauses if it is edited while the next stage waits", async () => {
    const { pauses } = await run(code, [nothing, retitle(1, "theirs")], ["skip"]);
    expect(pauses).toMatchObject([{ changes: [{ field: "title", was: "t1!", now: "theirs" }] }]);
    expect(desk.titles()).toBe("theirs t2 t3");
  });

  test("pauses if it is deleted then", async () => {
    const { pauses } = await run(code, [nothing, () => desk.tickets.delete(1)], ["skip"]);
    expect(pauses).toMatchObject([{ problem: expect.stringMatching(/fails now|no longer on the pages/) }]);
  });

  test("shows what the server made of the first write, and does not pause for that", async () => {
    desk.extras = () => (desk.writes().length > 0 ? { title: "T1!", edits: desk.writes().length } : {});
    const { pauses, plans } = await run(code, []);
    expect(plans[1]).toMatchObject([{ label: "T1!", before: { title: "T1!" } }]);
    expect(pauses).toEqual([]);
  });

  test("is asked about again after a stop, as it is now, and its first write is not repeated", async () => {
    const first = await run(code, [nothing, retitle(1, "theirs")], ["deny"]);
    expect(first.error!.message).toContain("asks about the same remaining writes");
    const { plans } = await run(code, [], [], first.id);
    expect(plans).toMatchObject([[{ before: { title: "theirs" } }]]);
    expect(desk.writes()).toHaveLength(2);
  });
});

describe("while a plan is paused for one record", () => {
  const each = `for t in tickets: await desk.update_ticket(id=t.id, title="ours")`;

  test("an edit to another of its list pauses it again", async () => {
    const { pauses } = await run(`${LIST}\n${each}`, [retitle(1, "a"), retitle(3, "b")], ["skip", "skip"]);
    expect(pauses.map(({ changes }) => changes[0]!.now)).toEqual(["a", "b"]);
    expect(desk.titles()).toBe("a ours b");
  });

  test("a second edit to the field that is to be written pauses it again", async () => {
    const { pauses } = await run(`${LIST}\n${each}`, [retitle(1, "a"), retitle(1, "b")], ["once", "skip"]);
    expect(pauses[1]!.changes).toEqual([{ field: "title", was: "a", now: "b" }]);
    expect(desk.titles()).toBe("b ours ours");
  });

  test("an edit to a record between two of the plan's writes to it pauses it again", async () => {
    const code = `for n in (1, 2): await desk.get_ticket(id=n)
for n in (1, 2, 1): await desk.update_ticket(id=n, title="ours")`;
    await run(code, [retitle(2, "a"), retitle(1, "b")], ["skip", "skip"]);
    expect(desk.titles()).toBe("b a t3");
  });

  test("a field that always changes asks once for each record", async () => {
    desk.extras = () => ({ fetched_at: desk.log.length });
    const { pauses } = await run(`${LIST}\n${each}`, []);
    expect(pauses).toHaveLength(3);
    expect(desk.titles()).toBe("ours ours ours");
  });
});
