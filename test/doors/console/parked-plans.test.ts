import { beforeEach, expect, test, vi } from "vitest";
import { staleOf } from "../../../src/core/plan.ts";
import { worded } from "../../../src/runs/approvals/wording.ts";
import { retitling, startDesk } from "../../runs/plans/stale/desk.ts";
import { eventually, join, startInProcess, tokensOf } from "../http/team.ts";
import { PATIENT, signIn } from "./client.ts";

vi.mock("../../../src/runs/approvals/wording.ts", { spy: true });

const desk = await startDesk();
const http = { tokens: tokensOf("ada", "lead"), approvers: ["lead"] };
const { url, gateway } = await startInProcess({ ...PATIENT, apis: { desk: desk.entry }, http });
const [ada, lead, host] = await Promise.all([signIn(url, "ada"), signIn(url, "lead"), join(url, "ada")]);
const PLAN = { code: retitling("[1, 2]"), plan: true };
beforeEach(() => desk.reset(2));

test("a parked run's page says who may answer, without wording the plan", async () => {
  const { resume } = await host.execute(PLAN);
  expect(worded).toHaveBeenCalled();
  vi.mocked(worded).mockClear();
  const { tries } = await ada(`runs/${resume}`);
  expect(tries[0].reply).toContain("it needs approval of a plan of 2 writes. Only an approver may give it.");
  expect(worded).not.toHaveBeenCalled();
  await host.execute({ resume, cancel: true });
});

test("a caller can stop their paused plan, but not go on with a part that no approver chose", async () => {
  const { resume } = await host.execute(PLAN);
  desk.edit(1, { title: "theirs" });
  await lead(`questions/${(await lead("questions"))[0].id}`, { action: "accept" });
  const run = gateway.executor.runs.find(({ id }) => id === resume)!;
  await eventually(() => expect(staleOf(run.question!.question)).toBeDefined());
  await run.question!.posted;

  const skip = { action: "accept", content: { decision: "skip" } } as const;
  await run.question!.answer(skip, "host");
  const [{ id }] = await ada("questions");
  await expect(ada(`questions/${id}`, skip)).rejects.toThrow(/^403 Someone else/);

  await ada(`questions/${id}`, { action: "decline" });
  await host.execute({ resume });
  expect(desk.writes()).toEqual([]);
  expect((await ada(`runs/${resume}/progress`)).writes).toEqual({ refused: 2 });
});
