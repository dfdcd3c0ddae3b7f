import type { Command } from "commander";
import { auditFolder } from "../../audit/files.ts";
import { runLines, summarise, summaryLine } from "../../audit/listing.ts";
import { type AuditRecord, readAudit } from "../../audit/reader.ts";
import { CodemodeError } from "../../core/errors.ts";
import { count } from "../../core/text.ts";
import { print, printJson, tell } from "../terminal.ts";

const RECENT_RUNS = 50;

interface Flags {
  json?: boolean;
  all?: boolean;
}

export function define(command: Command): void {
  command
    .description("Read the audit log: the recent runs, or one run's script and calls.")
    .argument("[run]", "a run's id")
    .option("--all", `list every run, not just the last ${RECENT_RUNS}`)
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

function listRuns(records: Iterable<AuditRecord>, { json, all }: Flags): void {
  const runs = summarise(records).slice(all ? 0 : -RECENT_RUNS);
  if (json) printJson(runs);
  else if (runs.length > 0) print(runs.map(summaryLine).join("\n"));
  else tell(`No run is on record in ${auditFolder()}.`);
}

function showRun(run: string, records: Iterable<AuditRecord>, { json }: Flags): void {
  const own: AuditRecord[] = [];
  for (const record of records) if (record.run === run) own.push(record);
  if (own.length === 0)
    throw new CodemodeError("usage", `No run ${run} is on record. \`codemode log\` lists them.`);
  if (json) printJson(own);
  else print(runLines(own).join("\n"));
}
