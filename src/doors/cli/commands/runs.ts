import type { Command } from "commander";
import type { Config } from "../../../core/config.ts";
import { usageError } from "../../../core/errors.ts";
import { hasEnded, type Job, stopBy } from "../../../core/records.ts";
import { AuditLog } from "../../../ledger/audit/writer.ts";
import type { RunStore } from "../../../ledger/store.ts";
import { localUser } from "../../../runs/approvals/answer.ts";
import { attend } from "../../../runs/lifecycle/attend.ts";
import { StoredRun } from "../../../runs/lifecycle/stored-run.ts";
import { storedJob, storedLine } from "../../present/job.ts";
import { jobLines, listLine } from "../../present/lines.ts";
import { addPlaceFlags, type CommonFlags } from "../config-flags.ts";
import { RECENT_RUNS, Stores } from "../stores.ts";
import { print, printJson, tell } from "../terminal.ts";

const CANCEL_WAIT_MS = 15_000;

interface Flags extends CommonFlags {
  cancel?: boolean;
  search?: string;
}

export function define(command: Command): void {
  addPlaceFlags(command)
    .description("List the stored runs of all gateways, or show or cancel one.")
    .argument("[run]", "the id of any of a run's tries")
    .option("--cancel", "stop the run, whichever gateway has it")
    .option(
      "--search <text>",
      "only runs with this in a tool's name, a call's arguments, a script or its output",
    )
    .option("--all", `list every run, not just the last ${RECENT_RUNS}`)
    .option("--json", "print JSON")
    .action(async (id: string | undefined, flags: Flags) => {
      if (flags.cancel && id === undefined) throw usageError("--cancel needs the id of a run.");
      if (flags.search !== undefined && id !== undefined)
        throw usageError("--search narrows the list of runs. Leave out either it or the id.");
      await using stores = await Stores.open(flags);
      if (id === undefined) return await list(stores, flags);
      const [found] = await stores.find(({ jobs }) => jobs.show(id));
      if (!found)
        throw usageError(
          `No run ${id} is stored. \`codemode runs\` lists those that are, and \`codemode log\` older ones.`,
        );
      if (flags.cancel) return await cancel(found.item, found.store, stores.config);
      const job = await storedJob(found.item, found.store, stores.config);
      if (flags.json) printJson(job);
      else print(jobLines(job).join("\n"));
    });
}

async function list(stores: Stores, { all, search, json }: Flags): Promise<void> {
  const limit = all ? Number.MAX_SAFE_INTEGER : RECENT_RUNS;
  const lines = (await stores.find(({ jobs }) => jobs.list({ limit, text: search })))
    .toSorted((a, b) => a.item.last.startedAt - b.item.last.startedAt)
    .slice(-limit)
    .map(({ item }) => storedLine(item, stores.config));
  if (json) printJson(lines);
  else if (lines.length > 0) print(lines.map(listLine).join("\n"));
  else if (search) tell("No stored run matches.");
  else tell('No run is stored. A gateway whose "store" is "memory" shows only in `codemode log`.');
}

/** As with `resume`, any id of a chain of retries stands for its last try. */
async function cancel(job: Job, store: RunStore, { settings }: Config): Promise<void> {
  const record = job.last;
  if (hasEnded(record) && record.status !== "interrupted") return tell(`Run ${record.id} has ended already.`);
  const by = localUser();
  const stop = record.caller === undefined ? { message: "Cancelled." } : stopBy(by, "with `codemode runs`");
  // Only the first to stop a run has stopped it.
  if ((await store.runs.cancel(record, stop)) && settings.audit) {
    const audit = new AuditLog([], (_level, message) => tell(message), settings);
    audit.record(record.id, record.caller, { event: "stop", by, route: "runs" });
    audit.close();
  }
  const run = await StoredRun.of((await store.jobs.take(record.caller, record.id)) ?? job, { store });
  await attend(run, { patienceMs: CANCEL_WAIT_MS });
  tell(
    run.end ? `Run ${run.id} is cancelled.` : `Run ${run.id} has been told to stop, and has not stopped yet.`,
  );
  if (!run.end) process.exitCode = 1;
}
