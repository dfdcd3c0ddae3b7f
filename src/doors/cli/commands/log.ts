import type { Command } from "commander";
import { configFrom } from "../../../config/load.ts";
import { wasSent } from "../../../core/calls.ts";
import { usageError } from "../../../core/errors.ts";
import type { RunRecord } from "../../../core/records.ts";
import { auditFolder } from "../../../ledger/audit/files.ts";
import { type AuditRecord, readAudit, type RemovalRecord } from "../../../ledger/audit/reader.ts";
import { messageOf } from "../../../platform/errors.ts";
import { matchesGlob } from "../../../platform/glob.ts";
import { count } from "../../../platform/text.ts";
import { countsText, nameText } from "../../callers/wording.ts";
import { eventsOf, jobsIn } from "../../present/events.ts";
import { storedJob, storedLine } from "../../present/job.ts";
import { jobLines, listLine, oneLine } from "../../present/lines.ts";
import type { JobView, LineView, RunView, Tally } from "../../present/views.ts";
import { addPlaceFlags, type CommonFlags } from "../config-flags.ts";
import { RECENT_RUNS, Stores } from "../stores.ts";
import { print, printJson, tell } from "../terminal.ts";

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

interface Flags extends CommonFlags {
  /** In milliseconds since 1970. */
  since?: number;
  /** A glob over `server.tool`, or a server's name. */
  tool?: string;
  failed?: boolean;
  writes?: boolean;
  removals?: boolean;
}

export function define(command: Command): void {
  addPlaceFlags(command)
    .description("List or show the runs of the store, and those that only the audit log has.")
    .argument("[run]", "the id of any of a run's tries")
    .option("--all", `list every run, not just the last ${RECENT_RUNS}`)
    .option("--since <when>", "only runs since then: a span such as 2h or 7d, or a date", timeOf)
    .option("--tool <glob>", "only runs that called such a tool, or that server")
    .option("--failed", "only runs with a try that did not succeed")
    .option("--writes", "only runs that sent a write")
    .option("--caller <name>", "only this caller's runs")
    .option("--removals", "only what `codemode callers remove` has done")
    .option("--json", "print JSON; for one run, its audit events")
    .action(async (id: string | undefined, flags: Flags) => {
      if (flags.removals && (id ?? flags.tool ?? flags.failed ?? flags.writes) !== undefined)
        throw usageError("A removal belongs to no run, so --removals goes only with --since and --caller.");
      await using stores = await Stores.open(flags).catch(async (error: unknown) => {
        tell(`Only this machine's runs are shown, since the config is wrong. ${messageOf(error)}`);
        return new Stores(await configFrom({}, process.cwd()));
      });
      const skipped = { torn: 0, newer: 0 };
      const removals: RemovalRecord[] = [];
      const records = readAudit(
        (why) => skipped[why]++,
        (removal) => removalFits(removal, flags) && removals.push(removal),
      );
      if (id !== undefined) await show(id, stores, records, flags);
      else {
        // This reads the whole log, and so finds the removals too.
        const logged = loggedJobs(records);
        if (flags.removals) listRemovals(removals, flags);
        else await list(stores, logged, removals, flags);
      }
      if (skipped.torn) tell(`Skipped ${count(skipped.torn, "line")} that a gateway did not finish writing.`);
      if (skipped.newer)
        tell(`Skipped ${count(skipped.newer, "line")} from a newer codemode. Upgrade to read them.`);
    });
}

async function list(
  stores: Stores,
  logged: Map<string, JobView>,
  removals: RemovalRecord[],
  flags: Flags,
): Promise<void> {
  const { all, json } = flags;
  const limit = all || isNarrow(flags) ? Number.MAX_SAFE_INTEGER : RECENT_RUNS;
  const merged = new Map<string, LineView>();
  for (const { item } of await stores.find(({ jobs }) => jobs.list({ limit }))) {
    const inFile = logged.get(item.last.id) ?? logged.get(item.last.job);
    const line = storedLine(item, stores.config);
    merged.set(inFile?.id ?? line.id, inFile && !isMasked(item.last) ? withStatus(inFile, line) : line);
  }
  for (const job of logged.values()) if (!merged.has(job.id)) merged.set(job.id, job);
  const lines = [...merged.values()]
    .filter((line) => jobFits(line, flags))
    .toSorted(byTime)
    .slice(all ? 0 : -RECENT_RUNS);
  // Programs take each item of the JSON list for a run.
  if (json) return printJson(lines.map(listed));
  const texts = [...lines, ...removals]
    .toSorted(byTime)
    .slice(all ? 0 : -RECENT_RUNS)
    .map((each) => ("deleted" in each ? removalLine(each) : listLine(each)));
  if (texts.length > 0) print(texts.join("\n"));
  else tell(`No run${isNarrow(flags) ? " that fits" : ""} is in the store or in ${auditFolder()}.`);
}

function listRemovals(removals: RemovalRecord[], flags: Flags): void {
  const sorted = removals.toSorted(byTime);
  if (flags.json) printJson(sorted);
  else if (sorted.length > 0) print(sorted.map(removalLine).join("\n"));
  else tell(`No removal${isNarrow(flags) ? " that fits" : ""} is in ${auditFolder()}.`);
}

function removalLine({ time, caller, deleted }: RemovalRecord): string {
  return oneLine(time, `callers remove ${nameText(caller)} deleted ${countsText(deleted) || "nothing"}`);
}

function removalFits(removal: RemovalRecord, flags: Flags): boolean {
  const { since = -Infinity, caller = removal.caller, tool, failed, writes } = flags;
  const asksForRuns = (tool ?? failed ?? writes) !== undefined;
  return !asksForRuns && caller === removal.caller && Date.parse(removal.time) >= since;
}

function byTime(a: { time: string }, b: { time: string }): number {
  return Date.parse(a.time) - Date.parse(b.time);
}

function listed(line: LineView): object {
  const calls = line.tally.reduce((sum, each) => sum + each.count, 0);
  return { run: line.id, ...line, tries: undefined, calls };
}

async function show(id: string, stores: Stores, records: Iterable<AuditRecord>, flags: Flags): Promise<void> {
  const [found] = await stores.find(({ jobs }) => jobs.show(id));
  const { tries = [] } = found?.item ?? loggedJobs(readAudit(() => {})).get(id) ?? {};
  const own: AuditRecord[] = [];
  for (const record of records) if (tries.some((run) => run.id === record.run)) own.push(record);
  const [inFile] = jobsIn(own, true);
  let job = found ? await storedJob(found.item, found.store, stores.config) : inFile;
  if (!job) throw usageError(`No run ${id} is on record. \`codemode log\` lists them.`);
  if (inFile && found && !found.item.tries.every(isMasked)) {
    const stored = new Map(job.tries.map((run) => [run.id, run]));
    const logged = inFile.tries.map((run) => withStatus(run, stored.get(run.id) ?? run));
    job = { ...withStatus(inFile, job), tries: logged };
  }
  const { since = -Infinity, caller = job.caller } = flags;
  const starts = new Map(job.tries.map((run) => [run.id, Date.parse(run.time)]));
  const calls = job.calls.filter(
    (call) =>
      caller === job.caller && starts.get(call.run)! + (call.atMs ?? 0) >= since && callFits(call, flags),
  );
  if (!flags.json) return print([...jobLines({ ...job, calls }), ...own.flatMap(decisionLine)].join("\n"));
  const chosen = new Set(calls.map((call) => `${call.id} ${call.tool}`));
  const isChosen = (event: AuditRecord): boolean =>
    !("tool" in event) || chosen.has(`${event.call} ${event.tool}`);
  printJson(eventsOf(job, own).filter((event) => !isNarrow(flags) || isChosen(event)));
}

/** By the id of each try. */
function loggedJobs(records: Iterable<AuditRecord>): Map<string, JobView> {
  return new Map(jobsIn(records, false).flatMap((job) => job.tries.map(({ id }) => [id, job])));
}

/** Version 1 of the store kept no targets, no masked copy and no refused calls. Its runs are shown from the audit file. */
function isMasked(run: RunRecord): boolean {
  return run.targets !== undefined;
}

function withStatus<View extends RunView>(view: View, { status, outcome }: RunView): View {
  return { ...view, status, outcome };
}

function decisionLine(record: AuditRecord): string[] {
  if (record.event === "stop") return [oneLine(record.time, `stop ${record.by} stopped run ${record.run}`)];
  if (record.event !== "answer") return [];
  const { time, subject, isAccepted, by = "the user" } = record;
  return [oneLine(time, `answer ${by} ${isAccepted ? "gave" : "refused"} ${subject}`)];
}

function isNarrow({ since, tool, failed, writes, caller }: Flags): boolean {
  return (since ?? tool ?? failed ?? writes ?? caller) !== undefined;
}

function jobFits(job: LineView, filter: Flags): boolean {
  const { since = -Infinity, tool, failed, writes, caller = job.caller } = filter;
  const isGoing = job.status === "running" || job.status === "parked";
  const lastMs = isGoing ? Date.now() : Date.parse(job.time) + (job.ms ?? 0);
  // Only a try that did not succeed can have a retry.
  const hasFailed = job.attempt > 1 || ["failed", "unapproved", "interrupted"].includes(job.status);
  if (lastMs < since || job.caller !== caller || (failed && !hasFailed)) return false;
  return (tool === undefined && !writes) || job.tally.some((calls) => callFits(calls, filter));
}

function callFits(call: Omit<Tally, "count">, { tool, writes }: Flags): boolean {
  if (writes && !(call.isWrite && wasSent(call))) return false;
  return tool === undefined || [tool, `${tool}.*`].some((glob) => matchesGlob(glob, call.tool));
}

/** `text` is a span such as "2h", or a date. */
function timeOf(text: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([smhdw])$/.exec(text) ?? [];
  const timeMs = amount
    ? Date.now() - Number(amount) * (UNIT_MS[unit] ?? 0)
    : Date.parse(/^\d{4}-\d\d/.test(text) ? text : "");
  if (!Number.isNaN(timeMs)) return timeMs;
  throw usageError(
    `--since takes a span such as 30m, 2h or 7d, or a date such as 2026-12-24, and not "${text}".`,
  );
}
