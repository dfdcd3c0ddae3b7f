// A plan's checks and pauses, when its gateway is killed, its policy is edited, or its caller may not answer.
import { beforeEach, expect, test } from "vitest";
import { staleOf } from "../../../../src/core/plan.ts";
import type { Question } from "../../../../src/index.ts";
import { eventually, join, startInProcess, tokensOf } from "../../../doors/http/team.ts";
import { project } from "../../../e2e/restarting.ts";
import { editable } from "../../../gateway/editing.ts";
import { codemode } from "../../../support/cli.ts";
import { retitling, startDesk } from "./desk.ts";

const desk = await startDesk();
const settings = { apis: { desk: desk.entry }, approve: "plan", policy: { ask: ["@write"] } };
const { start, cwd } = project(settings);
const approve = (...args: string[]) => codemode(["approve", ...args], { cwd });
const waiting = async () => JSON.parse((await approve("--json")).stdout);
const TWENTY = retitling("range(1, 21)");
const ALL_RETITLED = Array.from({ length: 20 }, (_, at) => `t${at + 1}!`).join(" ");
beforeEach(() => desk.reset(20));

test("after a kill while parked, the approval holds and the reads are checked", async () => {
  const first = await start();
  const { resume } = await first.execute(TWENTY);
  await first.kill();
  await approve(resume, "--yes");
  desk.log = [];
  const { isError } = await (await start()).execute({ resume });
  expect(isError).toBe(false);
  expect(desk.titles()).toBe(ALL_RETITLED);
  expect(desk.log).toEqual([...desk.tickets.keys()].flatMap((n) => [`GET ${n}`, `PATCH ${n}`]));
});

test("after a kill in the middle of sending, the rest is sent once with no new prompt", async () => {
  const first = await start();
  const { resume } = await first.execute(TWENTY);
  const killed = new Promise((resolve) => {
    desk.onRequest = (line) => line === "GET 10" && first.kill().then(resolve);
  });
  await approve(resume, "--yes");
  await killed;
  desk.onRequest = undefined;
  const { text } = await (await start()).execute({ resume });
  expect(text).not.toContain("Parked");
  expect(desk.titles()).toBe(ALL_RETITLED);
  expect(desk.writes()).toHaveLength(20);
});

test("a pause ends with its gateway, and the next try pauses for itself", async () => {
  // No write changes ticket 2, so only its place as an early read has it checked.
  const code = `await desk.update_ticket(id=1, state="closed")
t = await desk.get_ticket(id=2)
await desk.update_ticket(id=3, title=t.title)`;
  const first = await start();
  const { resume } = await first.execute(code);
  desk.edit(2, { title: "theirs" });
  await approve(resume, "--yes");
  expect((await first.execute({ resume })).text).toContain("data that the plan relied on has changed");
  const stale = { read: "desk.get_ticket(id=2)" };
  expect(await waiting()).toMatchObject([{ question: { approval: { stale, plan: [{ number: 2 }] } } }]);
  await first.kill();
  expect(await waiting()).toEqual([]);

  const second = await start();
  const parked = await second.execute({ resume });
  expect(await waiting()).toMatchObject([{ question: { approval: { stale } } }]);
  expect(desk.writes()).toEqual(["PATCH 1"]);
  await approve(parked.resume, "--yes");
  expect((await second.execute({ resume })).text).toContain("no longer held");
  expect(desk.writes()).toEqual(["PATCH 1", "PATCH 3"]);
});

test("a pause that nobody answers in time stops the plan", async () => {
  const isPause = ({ message }: any) => message.includes("paused");
  const elicit = (params: any) =>
    isPause(params) ? new Promise(() => {}) : { action: "accept", content: { decision: "once" } };
  const host = await project({ ...settings, approvalTimeout: 1 }).start({ elicit });
  desk.onRequest = (line) => line === "PATCH 1" && desk.edit(2, { title: "theirs" });
  const { text } = await host.execute(retitling());
  expect(text).toMatch(/Nobody said in time whether to go on.* 1 of 3/);
  expect(desk.writes()).toEqual(["PATCH 1"]);
});

test.each(["deny", "ask"])(
  "a read that an edit puts under %s is not made again, and pauses",
  async (rule) => {
    const { codemode: gateway, edit } = editable({});
    await edit({}, settings);
    const problems: unknown[] = [];
    async function ask(question: Question) {
      if (staleOf(question)) problems.push(staleOf(question)!.problem);
      else await edit({}, { ...settings, policy: { ask: ["@write"], [rule]: ["desk.get_ticket"] } });
      return { action: problems.length > 0 ? "decline" : "accept" } as const;
    }
    await gateway.execute(retitling("[1]"), { ask });
    expect(problems).toEqual([expect.stringMatching(/^It may not be read again/)]);
    expect(desk.log).toEqual(["GET 1"]);
  },
);

test("with approvers, a run's own caller cannot send on after a pause", async () => {
  const http = { tokens: tokensOf("ada", "lead"), approvers: ["lead"] };
  const { url, gateway } = await startInProcess({ apis: settings.apis, http });
  const { resume } = await (await join(url, "ada")).execute({ code: retitling("[1]"), plan: true });
  desk.edit(1, { title: "theirs" });
  const [plan] = await gateway.store.questions.waiting();
  await gateway.store.questions.answer(plan!, { answer: { action: "accept" }, by: "lead" });
  const run = gateway.executor.runs.find(({ id }) => id === resume)!;
  await eventually(() => expect(staleOf(run.question!.question)).toBeDefined());
  await run.question!.answer({ action: "accept" }, "host");
  expect(await gateway.store.questions.waiting()).toMatchObject([{ asks: { byOthers: true, stale: {} } }]);
  expect(desk.writes()).toEqual([]);
});
