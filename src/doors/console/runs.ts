import { isSkipped, isWrite } from "../../core/calls.ts";
import { hasEnded, type Job, type RunRecord, type Stop, stopBy, stopError } from "../../core/records.ts";
import type { JobFilter, Whose } from "../../ledger/sql/jobs.ts";
import { findIn, type Found } from "../../ledger/store.ts";
import { stringifyJson } from "../../platform/json.ts";
import { localUser } from "../../runs/approvals/answer.ts";
import type { Run } from "../../runs/lifecycle/run.ts";
import { Refusal } from "../http/refusal.ts";
import { storedJob, storedLine } from "../present/job.ts";
import { type Desk, forShowing, owns } from "./desk.ts";
import { listQuestions } from "./questions.ts";
import type { ProgressView } from "./review-views.ts";
import type { QuestionHead, RunDetail, RunsView } from "./views.ts";

const PAGE_RUNS = 50;

export async function listRuns(
  desk: Desk,
  wanted: Pick<JobFilter, "text" | "status" | "before">,
): Promise<RunsView> {
  const { name, isAdmin, isApprover } = desk.viewer;
  await saveLive(desk, (run) => (isAdmin || run.spec.caller === name) && run.keeper.isBehind);
  const filter = { ...wanted, limit: PAGE_RUNS + 1, of: jobsOf(desk) };
  const stored = await findIn(desk.stores, ({ jobs }) => jobs.list(filter));
  const lines = stored.map(({ item }) => item).toSorted((a, b) => b.last.startedAt - a.last.startedAt);
  const next = lines[PAGE_RUNS];
  const runs = lines.slice(0, PAGE_RUNS).map((line) => {
    const { code: _code, ...view } = storedLine(line, desk.gateway.config);
    return view;
  });
  return {
    runs: forShowing(desk, runs),
    older: next && next.last.startedAt + 1,
    showsCallers: isAdmin || isApprover,
  };
}

export async function showRun(desk: Desk, id: string): Promise<RunDetail> {
  const { item, store, waiting } = await find(desk, id);
  const { config, consoleUrl } = desk.gateway;
  // The single user's console also shows the runs of other gateways, whose approvers it does not know.
  const job = await storedJob(item, store, config, desk.viewer.name === undefined ? undefined : consoleUrl);
  const calls = job.calls.map((call) => ({ ...call, arguments: stringifyJson(call.arguments, 2) }));
  const mayCancel = mayStop(desk, item) && canGoOn(item.last);
  return { ...forShowing(desk, { ...job, calls }), mayCancel, waiting };
}

/** Much less than `showRun` gives, since a card asks for it again and again while a large plan is sent. */
export async function showProgress(desk: Desk, id: string): Promise<ProgressView> {
  const { item, waiting } = await find(desk, id);
  const { status, account } = item.last;
  const writes: ProgressView["writes"] = {};
  for (const call of item.calls.filter(isWrite)) {
    // The ledger has one state for writes that the user skipped and those that the end of their run left unsent.
    const state = call.state === "skipped" && !isSkipped(call) ? "refused" : call.state;
    writes[state] = (writes[state] ?? 0) + 1;
  }
  return {
    // A question that has been answered leaves its run parked until the gateway next saves it.
    status: status === "parked" && waiting.length === 0 ? "running" : status,
    error: forShowing(desk, account.error?.message),
    writes,
  };
}

export async function showScript(desk: Desk, id: string): Promise<{ code: string }> {
  return { code: forShowing(desk, (await find(desk, id)).item.last.code) };
}

export async function cancelRun(desk: Desk, id: string): Promise<void> {
  const { item, store } = await find(desk, id);
  if (!mayStop(desk, item))
    throw new Refusal(403, "You cannot stop this run. Ask the person who started it.");
  const { gateway, viewer } = desk;
  const { last } = item;
  const by = viewer.name ?? localUser();
  const stop: Stop =
    last.caller === viewer.name ? { message: "Cancelled in the console." } : stopBy(by, "in the console");
  // A run of this gateway need not wait for the store. The store is told too, in case the gateway ends first.
  const live = canGoOn(last) ? gateway.executor.runs.find((run) => run.id === last.id) : undefined;
  live?.stop(stopError(stop));
  if (!(await store.runs.cancel(last, stop)) && !live)
    throw new Refusal(409, "This try has ended or is being stopped already, so nothing was changed.");
  gateway.generation.audit?.record(last.id, last.caller, { event: "stop", by, route: "console" });
}

/** An interrupted run goes on when its caller resumes it, and may then send what was approved. */
function canGoOn(run: RunRecord): boolean {
  return !run.stop && (!hasEnded(run) || run.status === "interrupted");
}

/** A run with no caller is the machine's own user's. An admin sees it, and leaves it to them. */
function mayStop(desk: Desk, { last: { caller } }: Job): boolean {
  return owns(desk, caller) || (desk.viewer.isAdmin && caller !== undefined);
}

/** The jobs that the viewer may list, search and open. Admins have all that are in the store, as the single user has. */
function jobsOf({ viewer }: Desk): Whose | undefined {
  const { name, isAdmin, isApprover, removedAt = 0 } = viewer;
  if (isAdmin || name === undefined) return undefined;
  if (!isApprover) return { caller: name };
  // What was decided before a name was removed is not its next holder's to see.
  return { caller: name, decidedBy: { name, since: removedAt } };
}

/** An approver may also open a run while it waits for them. Any other run gets the same answer as one that never was. */
async function find(desk: Desk, id: string): Promise<Found<Job> & { waiting: QuestionHead[] }> {
  await saveLive(desk, (run) => run.id === id || run.job === id);
  const [found] = await findIn(desk.stores, ({ jobs }) => jobs.show(id));
  if (found) {
    const { job } = found.item.last;
    // The questions are read first, so that one that the viewer answers meanwhile counts in one way or the other.
    const waiting = (await listQuestions(desk)).filter((question) => question.job === job);
    const whose = jobsOf(desk);
    if (!whose || waiting.length > 0 || (await found.store.jobs.isOf(job, whose)))
      return { ...found, waiting };
  }
  throw new Refusal(404, "You have no run with this id. It may be older than the store keeps.");
}

/** A run that only reads is saved every few seconds. This gateway's own need not be shown that late. */
async function saveLive({ gateway }: Desk, isWanted: (run: Run) => boolean): Promise<void> {
  await Promise.allSettled(gateway.executor.runs.filter(isWanted).map((run) => run.keeper.save()));
}
