import { stringifyJson } from "../../platform/json.ts";
import { clip, count } from "../../platform/text.ts";
import type { AuditRecord } from "./reader.ts";
import type { ScriptMark } from "../../core/calls.ts";

/** One run, for the list of runs. */
export interface RunSummary {
  run: string;
  time: string;
  caller?: string;
  session?: string;
  code?: string;
  /** "unfinished" where the run is still going, or its gateway died. */
  outcome: string;
  calls: number;
  ms?: number;
}

export function summarise(records: Iterable<AuditRecord>): RunSummary[] {
  const runs = new Map<string, RunSummary>();
  for (const record of records) {
    const { run, time, caller } = record;
    const summary = runs.get(run) ?? { run, time, caller, outcome: "unfinished", calls: 0 };
    runs.set(run, summary);
    if (record.event === "start") Object.assign(summary, { session: record.session, code: record.code });
    if (record.event === "call") summary.calls++;
    if (record.event === "end") Object.assign(summary, { outcome: record.outcome, ms: record.ms });
  }
  return [...runs.values()];
}

export function summaryLine({ run, time, caller, code = "", outcome, calls }: RunSummary): string {
  const who = caller === undefined ? [] : [oneLine(caller)];
  const script = clip(oneLine(code.trim()), 60);
  return [time, run, ...who, outcome.padEnd(10), count(calls, "call").padEnd(9), script].join("  ");
}

/** A run in full. A script's lines are marked, so that none can pass for a line of the log. */
export function runLines(records: readonly AuditRecord[]): string[] {
  const ended = new Set(records.flatMap((record) => (record.event === "call" ? [record.call] : [])));
  return records.flatMap((record) => {
    switch (record.event) {
      case "start": {
        const facts = [`session ${record.session}`, record.caller && `caller ${record.caller}`];
        if (record.retries) facts.push(`a retry of ${record.retries}`);
        const code = record.code.split(/\r?\n/).map((line) => `  | ${line}`);
        return [oneLine(`${record.time}  start  ${facts.filter(Boolean).join(", ")}`), ...code];
      }
      case "send":
        return ended.has(record.call)
          ? []
          : [callLine(record, [record.decision, "sent, with no end on record"])];
      case "call": {
        const { decision, state, ms, bytes, error } = record;
        const cost = [ms !== undefined && `${ms} ms`, bytes !== undefined && count(bytes, "byte")];
        return [callLine(record, [decision, state, ...cost, error])];
      }
      case "answer": {
        const { time, subject, isAccepted, by = "the user" } = record;
        return oneLine(`${time}  answer ${by} ${isAccepted ? "gave" : "refused"} ${subject}`);
      }
      case "end": {
        const { time, outcome, ms, error = "" } = record;
        return oneLine(`${time}  end    ${outcome}, ${ms} ms  ${error}`).trimEnd();
      }
    }
  });
}

function callLine(
  record: AuditRecord & { tool: string; arguments?: unknown; script?: ScriptMark },
  told: unknown[],
): string {
  const facts = [
    ...told,
    record.script && `script ${record.script.name} ${String(record.script.hash).slice(0, 12)}`,
  ];
  const args = stringifyJson(record.arguments) ?? "";
  return oneLine(`${record.time}  call   ${record.tool}(${args})  ${facts.filter(Boolean).join(", ")}`);
}

function oneLine(text: string): string {
  return text.replaceAll(/\r?\n/g, "\\n");
}
