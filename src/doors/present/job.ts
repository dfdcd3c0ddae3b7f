// Makes the views of a job from the store's rows.
import { type CallRecord, isWrite, wasSent } from "../../core/calls.ts";
import type { Config } from "../../core/config.ts";
import type { Job, RunRecord } from "../../core/records.ts";
import { fullName } from "../../core/source.ts";
import type { JobLine } from "../../ledger/sql/jobs.ts";
import type { Mask } from "../../ledger/sql/rows.ts";
import type { RunStore } from "../../ledger/store.ts";
import { mapText, masked } from "../../platform/json.ts";
import { entryOf } from "../../platform/maps.ts";
import { masker } from "../../platform/mask.ts";
import { clip, count, formatNumber } from "../../platform/text.ts";
import { waysToAnswer } from "../../runs/approvals/approvers.ts";
import type { Outcome } from "../../runs/lifecycle/outcome.ts";
import { outcomeOf } from "../../runs/lifecycle/stored-run.ts";
import { notesOf } from "./notes.ts";
import { replyText } from "./reply.ts";
import type { CallView, JobView, LineView, RunView, Tally, TryView } from "./views.ts";

const SUMMARY_PARTS = 5;
const CODE_CHARS = 60;

/** The store has masked the secrets of the run's own config. The reader's config may name more. */
export function storedLine({ last, tally }: JobLine, { secrets }: Config): LineView {
  return lineOf(last.job, runView(maskedRun(last, masker(secrets))), tally);
}

/** With the `consoleUrl` of a team's gateway, a parked run's reply points there, as the one that its host got does. */
export async function storedJob(
  job: Job,
  store: RunStore,
  config: Config,
  consoleUrl?: string,
): Promise<JobView> {
  // Secrets are masked before long texts are cut, which could leave half of one.
  const mask = masker(config.secrets);
  const runs = job.tries.map((run) => maskedRun(run, mask));
  const calls = job.calls.filter(({ checks }) => !checks).map((call) => maskedCall(call, mask));
  const waiting = await waitingOf(job, store);
  const tries = runs.map((last, at): TryView => {
    const soFar = runs.slice(0, at + 1);
    const known = calls.filter((call) => soFar.some(({ id }) => id === call.run));
    const ways = consoleUrl === undefined ? {} : waysToAnswer(last, consoleUrl, config.settings.http);
    const outcome = { ...outcomeOf({ tries: soFar, last, calls: known }), ...waiting, ...ways };
    // A question that has been answered leaves its run parked until the gateway next saves it.
    if (outcome.status === "parked" && !waiting) outcome.status = "running";
    const { printed, value, error } = outcome;
    const reply = replyText(outcome, config.settings.maxOutputChars);
    const parts = { printed, value: value?.text, traceback: error?.text, notes: notesOf(outcome) };
    return { ...runView(last), reply, ...parts };
  });
  return jobOf(job.last.job, tries, calls.map(callView));
}

/** A reply says only what waits and who may answer it. A page asks each second, so the plan is not worded for that. */
async function waitingOf(
  { last }: Job,
  store: RunStore,
): Promise<Pick<Outcome, "question" | "waitingFor"> | undefined> {
  if (last.status !== "parked") return undefined;
  const record = (await store.questions.waiting()).find(({ run }) => run === last.id);
  if (!record) return undefined;
  const { subject, asks } = record;
  const byOthers = asks.kind !== "form" && asks.byOthers === true;
  return { waitingFor: subject, question: { message: subject, approval: { byOthers } } };
}

export function jobOf(id: string, tries: TryView[], calls: CallView[]): JobView {
  const tally = calls.map(({ tool, isWrite: writes, state }) => ({ tool, isWrite: writes, state, count: 1 }));
  return { ...lineOf(id, tries.at(-1)!, tally), tries, calls };
}

function lineOf(id: string, last: RunView, counted: Tally[]): LineView {
  const tally = summed(counted, ({ tool, isWrite: writes, state }) => `${writes} ${state} ${tool}`);
  return { ...last, id, summary: summaryOf(tally, last.code), tally };
}

/** Writes of unknown outcome come first and reads last, so that a long summary is cut where it matters least. */
function summaryOf(tally: Tally[], code: string): string {
  if (tally.length === 0) return `no calls: ${clip(firstLineOf(code), CODE_CHARS)}`;
  const rank = (each: Tally): number => (each.state === "unknown" ? 0 : each.isWrite ? 1 : 2);
  const parts = summed(tally, labelOf).toSorted((a, b) => rank(a) - rank(b));
  const shown = parts.slice(0, SUMMARY_PARTS).map((part) => `${formatNumber(part.count)} × ${labelOf(part)}`);
  const others = parts.slice(SUMMARY_PARTS).reduce((sum, part) => sum + part.count, 0);
  return shown.join(", ") + (others > 0 ? ` and ${count(others, "other call")}` : "");
}

function labelOf({ tool, state }: Tally): string {
  if (state === "done") return tool;
  return `${tool} (${wasSent({ state }) ? state : "not sent"})`;
}

function summed(tally: Tally[], keyOf: (each: Tally) => string): Tally[] {
  const sums = new Map<string, Tally>();
  for (const each of tally) entryOf(sums, keyOf(each), () => ({ ...each, count: 0 })).count += each.count;
  return [...sums.values()];
}

function firstLineOf(code: string): string {
  const lines = code.trim().split(/\r?\n/, 20);
  return lines.find((line) => !/^(import |from |\s*$)/.test(line)) ?? lines[0] ?? "";
}

function maskedRun(run: RunRecord, mask: Mask): RunRecord {
  const { images, ...account } = run.account;
  return { ...run, code: mask(run.code), account: { ...mapText(account, mask), images } };
}

function maskedCall(call: CallRecord, mask: Mask): CallRecord {
  const { error, label, decision } = call;
  return {
    ...call,
    ...mapText({ error, label }, mask),
    arguments: masked(call.arguments, mask),
    decision: decision && { ...decision, reason: decision.reason && mask(decision.reason) },
  };
}

function runView(run: RunRecord): RunView {
  const { id, status, caller, session, attempt, code, startedAt, endedAt } = run;
  const { error } = run.account;
  return {
    id,
    status,
    outcome: error && status === "failed" ? error.code : status,
    time: new Date(startedAt).toISOString(),
    ms: endedAt && endedAt - startedAt,
    caller,
    session,
    attempt,
    code,
    error: error?.message,
  };
}

function callView(call: CallRecord): CallView {
  const { id, run, state, decision, error, atMs, ms, bytes, script, replaces } = call;
  return {
    id,
    run,
    tool: fullName(call.tool),
    isWrite: isWrite(call),
    state,
    arguments: call.arguments,
    decision: decision?.verdict,
    by: decision?.by,
    route: decision?.route,
    reason: decision?.reason,
    error,
    atMs,
    ms,
    bytes,
    script,
    replaces,
  };
}
