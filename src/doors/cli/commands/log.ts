import type { Command } from "commander";
import { auditFolder } from "../../../ledger/audit/files.ts";
import { type AuditFilter, RunSieve } from "../../../ledger/audit/filter.ts";
import { runLines, summarise, summaryLine } from "../../../ledger/audit/listing.ts";
import { type AuditRecord, readAudit } from "../../../ledger/audit/reader.ts";
import { usageError } from "../../../core/errors.ts";
import { count } from "../../../platform/text.ts";
import { print, printJson, tell } from "../terminal.ts";

const RECENT_RUNS = 50;

interface Flags extends AuditFilter {
  json?: boolean;
  all?: boolean;
}

export function define(command: Command): void {
  command
    .description("Read the audit log: the recent runs, or one run's script and calls.")
    .argument("[run]", "a run's id")
    .option("--all", `list every run, not just the last ${RECENT_RUNS}`)
    .option("--since <when>", "only runs since then: a span such as 2h or 7d, or a date")
    .option("--tool <glob>", "only runs that called such a tool, or that server")
    .option("--failed", "only runs that failed")
    .option("--writes", "only runs that sent a write")
    .option("--caller <name>", "only this caller's runs")
    .option("--json", "print JSON")
    .action((run: string | undefined, flags: Flags) => {
      const skipped = { torn: 0, newer: 0 };
      const records = readAudit((why) => skipped[why]++);
      if (run === undefined) listRuns(records, flags);
      else showRun(run, records, flags);
      if (skipped.torn) tell(`Skipped ${count(skipped.torn, "line")} that a gateway did not finish writing.`);
      if (skipped.newer)
        tell(`Skipped ${count(skipped.newer, "line")} from a newer codemode. Upgrade to read them.`);
    });
}

function listRuns(records: Iterable<AuditRecord>, flags: Flags): void {
  const { json, all } = flags;
  const sieve = new RunSieve(flags);
  const runs = summarise(sieve.watch(records))
    .filter(({ run }) => sieve.hasRun(run))
    .slice(all ? 0 : -RECENT_RUNS);
  if (json) printJson(runs);
  else if (runs.length > 0) print(runs.map(summaryLine).join("\n"));
  else tell(`No run${sieve.isNarrow ? " that fits" : ""} is on record in ${auditFolder()}.`);
}

function showRun(run: string, records: Iterable<AuditRecord>, flags: Flags): void {
  const { json } = flags;
  let own: AuditRecord[] = [];
  for (const record of records) if (record.run === run) own.push(record);
  if (own.length === 0) throw usageError(`No run ${run} is on record. \`codemode log\` lists them.`);
  const sieve = new RunSieve(flags);
  const chosen = new Set(
    own.flatMap((record) => ("tool" in record && sieve.fits(record) ? [record.call ?? record] : [])),
  );
  own = own.filter((record) => !("tool" in record) || chosen.has(record.call ?? record));
  if (json) printJson(own);
  else print(runLines(own).join("\n"));
}
