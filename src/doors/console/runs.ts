import { CodemodeError } from "../../core/errors.ts";
import { hasEnded, type Job } from "../../core/records.ts";
import type { JobFilter } from "../../ledger/sql/jobs.ts";
import { findIn, type Found } from "../../ledger/store.ts";
import { stringifyJson } from "../../platform/json.ts";
import type { Run } from "../../runs/lifecycle/run.ts";
import { Refusal } from "../http/refusal.ts";
import { storedJob, storedLine } from "../present/job.ts";
import { type Desk, forShowing } from "./desk.ts";
import { waitingFor } from "./questions.ts";
import type { RunDetail, RunsView } from "./views.ts";

const PAGE_RUNS = 50;

export async function listRuns(
  desk: Desk,
  wanted: Pick<JobFilter, "text" | "status" | "before">,
): Promise<RunsView> {
  const { name, isAdmin } = desk.viewer;
  await saveLive(desk, (run) => (isAdmin || run.spec.caller === name) && run.keeper.isBehind);
  const filter = { ...wanted, limit: PAGE_RUNS + 1, of: isAdmin ? undefined : { caller: name } };
  const stored = await findIn(desk.stores, ({ jobs }) => jobs.list(filter));
  const lines = stored.map(({ item }) => item).toSorted((a, b) => b.last.startedAt - a.last.startedAt);
  const next = lines[PAGE_RUNS];
  const runs = lines.slice(0, PAGE_RUNS).map((line) => {
    const { code: _code, ...view } = storedLine(line, desk.gateway.config);
    return view;
  });
  return { runs: forShowing(desk, runs), older: next && next.last.startedAt + 1 };
}

export async function showRun(desk: Desk, id: string): Promise<RunDetail> {
  const { item, store } = await find(desk, id);
  const job = await storedJob(item, store, desk.gateway.config);
  const calls = job.calls.map((call) => ({ ...call, arguments: stringifyJson(call.arguments, 2) }));
  return forShowing(desk, { ...job, calls, mayCancel: !hasEnded(item.last) && owns(desk, item) });
}

export async function cancelRun(desk: Desk, id: string): Promise<void> {
  const { item, store } = await find(desk, id);
  if (!owns(desk, item)) throw new Refusal(403, "Only its own caller can stop a run. Ask them to.");
  const live = desk.gateway.executor.runs.find((run) => run.id === item.last.id);
  if (live) live.stop(new CodemodeError("cancelled", "Cancelled in the console."));
  else await store.runs.cancel(item.last);
}

function owns({ viewer: { name } }: Desk, { last }: Job): boolean {
  return name === undefined || last.caller === name;
}

/** Another caller's run gets the same answer as one that never existed, unless it waits for this viewer's approval. */
async function find(desk: Desk, id: string): Promise<Found<Job>> {
  await saveLive(desk, (run) => run.id === id || run.job === id);
  const [found] = await findIn(desk.stores, ({ jobs }) => jobs.show(id));
  const maySee =
    found &&
    (desk.viewer.isAdmin ||
      owns(desk, found.item) ||
      (await waitingFor(desk)).some(({ job }) => job === found.item.last.job));
  if (maySee) return found;
  throw new Refusal(404, "You have no run with this id. It may be older than the store keeps.");
}

/** A run that only reads is saved every few seconds. This gateway's own need not be shown that late. */
async function saveLive({ gateway }: Desk, isWanted: (run: Run) => boolean): Promise<void> {
  await Promise.allSettled(gateway.executor.runs.filter(isWanted).map((run) => run.keeper.save()));
}
