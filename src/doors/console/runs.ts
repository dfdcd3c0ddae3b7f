import { CodemodeError } from "../../core/errors.ts";
import { stringifyJson } from "../../platform/json.ts";
import { hasEnded, type RunRecord } from "../../core/records.ts";
import { type CallRecord, isWrite } from "../../core/calls.ts";
import type { JobFilter } from "../../ledger/sql/jobs.ts";
import type { RunStore } from "../../ledger/store.ts";
import { fullName } from "../../core/source.ts";
import { clip, middleCut } from "../../platform/text.ts";
import type { Run } from "../../runs/lifecycle/run.ts";
import { Refusal } from "../http/refusal.ts";
import { type Desk, findIn, forShowing } from "./desk.ts";
import { waitingFor } from "./questions.ts";
import type { CallLine, RunDetail, RunLine, RunsView } from "./views.ts";

const PAGE_RUNS = 50;
/** Past this many calls, the page has the first and the latest. */
const SHOWN_CALLS = 1000;
const ARGUMENT_CHARS = 2000;

export async function listRuns(
  desk: Desk,
  wanted: Pick<JobFilter, "text" | "status" | "before">,
): Promise<RunsView> {
  const { name, isAdmin } = desk.viewer;
  const filter = { ...wanted, limit: PAGE_RUNS + 1, of: isAdmin ? undefined : { caller: name } };
  const stored = await findIn(desk, ({ jobs }) => jobs.list(filter));
  const runs = stored.map(({ item }) => item.last).toSorted((a, b) => b.startedAt - a.startedAt);
  const next = runs[PAGE_RUNS];
  return {
    runs: runs.slice(0, PAGE_RUNS).map((run) => lineOf(desk, run)),
    older: next && next.startedAt + 1,
  };
}

export async function showRun(desk: Desk, id: string): Promise<RunDetail> {
  const { record, calls } = await find(desk, id);
  const half = SHOWN_CALLS / 2;
  const shown = calls.length > SHOWN_CALLS ? [...calls.slice(0, half), ...calls.slice(-half)] : calls;
  const { session, code, job, account } = record;
  const { printed, value, error, notes } = account;
  return {
    ...lineOf(desk, record),
    ...forShowing(desk, { session, code, printed, value: value?.text, error: error?.text, notes }),
    retries: job === id ? undefined : job,
    calls: shown.map((call) => callLine(desk, call)),
    callCount: calls.length,
    mayCancel: !hasEnded(record) && owns(desk, record),
  };
}

export async function cancelRun(desk: Desk, id: string): Promise<void> {
  const { record, store, live } = await find(desk, id);
  if (!owns(desk, record)) throw new Refusal(403, "Only its own caller can stop a run. Ask them to.");
  if (live) live.stop(new CodemodeError("cancelled", "Cancelled in the console."));
  else await store.runs.cancel(record);
}

function owns({ viewer: { name } }: Desk, { caller }: RunRecord): boolean {
  return name === undefined || caller === name;
}

/** Another caller's run gets the same answer as one that never existed, unless it waits for this viewer's approval. */
async function find(
  desk: Desk,
  id: string,
): Promise<{ record: RunRecord; calls: CallRecord[]; store: RunStore; live?: Run }> {
  const live = desk.gateway.executor.runs.find((run) => run.id === id);
  await live?.keeper.save().catch(() => {});
  const [found] = await findIn(desk, async ({ jobs }) => [(await jobs.show(id)) ?? []].flat());
  const maySee =
    found &&
    (desk.viewer.isAdmin ||
      owns(desk, found.item.last) ||
      (await waitingFor(desk)).some(({ job }) => job === found.item.last.job));
  if (maySee) return { record: found.item.last, calls: found.item.calls, store: found.store, live };
  throw new Refusal(404, "You have no run with this id. It may be older than the store keeps.");
}

function lineOf(desk: Desk, { id, status, caller, startedAt, code }: RunRecord): RunLine {
  const lines = code.trim().split("\n", 20);
  const telling = lines.find((line) => !/^(import |from |\s*$)/.test(line)) ?? lines[0] ?? "";
  const shown = forShowing(desk, { caller, line: telling });
  return { id, status, startedAt, caller: shown.caller, firstLine: clip(shown.line, 160) };
}

function callLine(desk: Desk, call: CallRecord): CallLine {
  const { id, state, atMs, ms } = call;
  const { tool, args, error } = forShowing(desk, {
    tool: fullName(call.tool),
    args: call.arguments && stringifyJson(call.arguments, 2),
    error: call.error,
  });
  return {
    id,
    state,
    atMs,
    ms,
    tool,
    error,
    isWrite: isWrite(call),
    arguments: args && middleCut(args, ARGUMENT_CHARS),
  };
}
