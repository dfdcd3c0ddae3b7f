// Makes the views of a job from the audit file, which may outlast the store, and audit events from a view.
import type { AuditEvent } from "../../core/audit.ts";
import type { CallState } from "../../core/calls.ts";
import { FORMAT_VERSION } from "../../ledger/audit/files.ts";
import type { AuditRecord } from "../../ledger/audit/reader.ts";
import { entryOf } from "../../platform/maps.ts";
import { jobOf } from "./job.ts";
import type { CallView, JobView, TryView } from "./views.ts";

/** Earlier releases logged a plan that was not approved as a "policy" error with this message. */
const UNAPPROVED = /^(The user did not approve|Nobody approved) the plan/;

type CallEvent = AuditRecord & { event: "send" | "call" };
/** A call is known by its number, or where it has none, by its one event. */
type Gathered = { id: string; tries: TryView[]; calls: Map<number | CallEvent, CallView> };

/** The jobs that these events tell of. Without `keepsArguments`, the whole log fits in memory. */
export function jobsIn(records: Iterable<AuditRecord>, keepsArguments: boolean): JobView[] {
  const runs = new Map<string, { job: Gathered; run: TryView }>();
  const begin = (record: AuditRecord): { job: Gathered; run: TryView } => {
    const { run: id, time, caller } = record;
    const { session = "", code = "", retries } = record.event === "start" ? record : {};
    const job: Gathered = runs.get(retries ?? "")?.job ?? { id, tries: [], calls: new Map() };
    const unfinished = { status: "unfinished", outcome: "unfinished" } as const;
    const run = { id, ...unfinished, time, caller, session, attempt: job.tries.length + 1, code };
    job.tries.push(run);
    return { job, run };
  };
  for (const record of records) {
    const { job, run } = entryOf(runs, record.run, () => begin(record));
    if (record.event === "end") Object.assign(run, endOf(record));
    if (!("tool" in record) || record.decision === "replayed" || record.checks) continue;
    const key = record.call ?? record;
    if (!keepsArguments) delete record.arguments;
    job.calls.set(key, callOf(record, run, job.calls.get(key)));
  }
  const jobs = new Set(Array.from(runs.values(), ({ job }) => job));
  return Array.from(jobs, ({ id, tries, calls }) => jobOf(id, tries, [...calls.values()]));
}

function endOf({ outcome, ms, error = "" }: AuditEvent & { event: "end" }): Partial<TryView> {
  const word = outcome === "policy" && UNAPPROVED.test(error) ? "unapproved" : outcome;
  const status = word === "done" || word === "unapproved" || word === "interrupted" ? word : "failed";
  return { status, outcome: word, ms, error: error || undefined };
}

/** `before` is what the call's earlier events said. */
function callOf(record: CallEvent, run: TryView, before: CallView | undefined): CallView {
  const { call: id, tool, decision, by, route, reason, script } = record;
  const { ms, bytes, error } = record.event === "call" ? record : {};
  const isSend = record.event === "send";
  const state = isSend ? "unknown" : stateIn(record);
  return {
    id,
    run: run.id,
    tool,
    isWrite: isSend || record.isWrite === true || before?.isWrite === true,
    state,
    arguments: record.arguments,
    decision: state === "proposed" || decision === "replayed" ? undefined : decision,
    by,
    route,
    reason,
    error,
    atMs: Date.parse(record.time) - Date.parse(run.time) - (ms ?? 0),
    ms,
    bytes,
    script,
  };
}

/** Earlier releases gave no state to a call that was not sent. */
function stateIn(record: CallEvent): CallState {
  if (record.event === "send") return "sent";
  return record.state ?? (record.decision === "unsent" ? "skipped" : "refused");
}

/** The job's events on record, in the view's words, with those that its gateway did not write, such as after a kill. */
export function eventsOf(job: JobView, records: readonly AuditRecord[]): AuditRecord[] {
  return job.tries.flatMap((run, at) => {
    const { id, caller, session, code, status, outcome, error } = run;
    const own = records.filter((record) => record.run === id);
    const calls = job.calls.filter((call) => call.run === id);
    const lastMs = calls.reduce((most, call) => Math.max(most, (call.atMs ?? 0) + (call.ms ?? 0)), 0);
    const ms = run.ms ?? Math.round(lastMs);
    const endedMs = Math.max(Date.parse(run.time) + ms, Date.parse(own.at(-1)?.time ?? run.time));
    const made = (event: AuditEvent, time = new Date(endedMs).toISOString()): AuditRecord => ({
      v: FORMAT_VERSION,
      time,
      run: id,
      caller,
      ...event,
    });
    const start = made({ event: "start", session, code, retries: job.tries[at - 1]?.id }, run.time);
    const end =
      own.find(({ event }) => event === "end") ??
      made({ event: "end", outcome, ms, calls: calls.length, error });
    const isGoing = status === "running" || status === "parked" || status === "unfinished";
    return [
      ...(own.some(({ event }) => event === "start") ? [] : [start]),
      ...own.filter(({ event }) => event !== "end"),
      ...unrecorded(calls, own).map((event) => made(event)),
      ...(isGoing ? [] : [{ ...end, outcome, status }]),
    ];
  });
}

function unrecorded(calls: CallView[], records: AuditRecord[]): AuditEvent[] {
  const events = records.filter((record) => "tool" in record);
  const states = new Map(events.map((record) => [record.call, stateIn(record)]));
  // The store may lag behind the file, so a call that is on its way there is no news.
  const isNews = ({ id, state }: CallView): boolean =>
    id !== undefined && (!states.has(id) || (state !== "sent" && state !== states.get(id)));
  return calls.filter(isNews).map(({ id, run: _run, atMs: _atMs, decision = "unsent", ...facts }) => ({
    event: "call",
    call: id,
    ...facts,
    decision,
  }));
}
