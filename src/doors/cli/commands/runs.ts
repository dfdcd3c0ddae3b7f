import type { Command } from "commander";
import { usageError } from "../../../core/errors.ts";
import { mapText } from "../../../platform/json.ts";
import { hasEnded, type Job, type RunRecord } from "../../../core/records.ts";
import type { RunStore } from "../../../ledger/store.ts";
import { clip, masker } from "../../../platform/text.ts";
import { attend } from "../../../runs/lifecycle/attend.ts";
import { callText } from "../../../ledger/call-text.ts";
import { StoredRun } from "../../../runs/lifecycle/stored-run.ts";
import { callView, runView } from "../../../runs/views.ts";
import { replyText } from "../../mcp/reply.ts";
import type { ConfigFlags } from "../config-flags.ts";
import { Stores } from "../stores.ts";
import { print, printJson, tell } from "../terminal.ts";

const RECENT_RUNS = 50;
const CANCEL_WAIT_MS = 15_000;

interface Flags extends ConfigFlags {
  json?: boolean;
  cancel?: boolean;
  all?: boolean;
}

export function define(command: Command): void {
  Stores.addFlags(command)
    .description("List the stored runs of all gateways, or show or cancel one.")
    .argument("[run]", "a run's id")
    .option("--cancel", "stop the run, whichever gateway has it")
    .option("--all", `list every run, not just the last ${RECENT_RUNS}`)
    .option("--json", "print JSON")
    .action(async (id: string | undefined, flags: Flags) => {
      if (flags.cancel && id === undefined) throw usageError("--cancel needs the id of a run.");
      await using stores = await Stores.open(flags);
      const limit = flags.all ? Number.MAX_SAFE_INTEGER : RECENT_RUNS;
      const mask = masker(stores.config.secrets);
      if (id === undefined) {
        const lines = await stores.find(({ jobs }) => jobs.list({ limit }));
        const runs = lines.map(({ item }) => item.last).toSorted((a, b) => a.startedAt - b.startedAt);
        return list(runs.slice(-limit), flags, mask);
      }
      const [found] = await stores.find(async ({ jobs }) => [(await jobs.show(id)) ?? []].flat());
      if (!found) throw usageError(`No run ${id} is stored. \`codemode runs\` lists those that are.`);
      await (flags.cancel
        ? cancel(found.item, found.store)
        : show(found.item, found.store, flags, mask, stores.config.settings.maxOutputChars));
    });
}

type Mask = (text: string) => string;

function list(runs: RunRecord[], { json }: Flags, mask: Mask): void {
  if (json) return printJson(mapText(runs.map(runView), mask));
  if (runs.length === 0)
    return tell('No run is stored. A gateway whose "store" is "memory" shows only in `codemode log`.');
  for (const run of runs) {
    const { startedAt, id, caller, code } = run;
    const cells = [
      new Date(startedAt).toISOString(),
      id,
      caller ?? [],
      run.status.padEnd(11),
      clip(mask(code).trim(), 60),
    ];
    print(cells.flat().join("  ").replaceAll(/\r?\n/g, "\\n"));
  }
}

async function show(job: Job, store: RunStore, { json }: Flags, mask: Mask, maxChars: number): Promise<void> {
  const record = job.last;
  const { images, ...report } = (await StoredRun.of(job, { store })).report();
  // Secrets are masked before long texts are cut, which could leave half of one.
  const outcome = { ...mapText(report, mask), images };
  const calls = mapText(job.calls, mask);
  const reply = replyText(outcome, maxChars);
  if (json) return printJson(mapText({ ...runView(record), calls: calls.map(callView), reply }, mask));
  const { id, session, caller, startedAt, code } = record;
  const facts = [
    `${id}  ${record.status}`,
    `session ${session}`,
    caller ? `caller ${caller}` : [],
    new Date(startedAt).toISOString(),
  ];
  // The script and the reply are marked, so that no line of theirs can pass for one of ours.
  const lines = [
    facts.flat().join(", ").replaceAll("\n", "\\n"),
    code.replaceAll(/^/gm, "  | "),
    ...calls.map((call) => `${call.state.padEnd(8)}  ${callText(call)}`),
    reply.replaceAll(/^/gm, "  > "),
  ];
  print(mask(lines.join("\n")));
}

/** As with `resume`, any id of a chain of retries stands for its last try. */
async function cancel(job: Job, store: RunStore): Promise<void> {
  const record = job.last;
  if (hasEnded(record) && record.status !== "interrupted") return tell(`Run ${record.id} has ended already.`);
  const run = await StoredRun.of(job, { store });
  await run.stop();
  await attend(run, { patienceMs: CANCEL_WAIT_MS });
  tell(
    run.end ? `Run ${run.id} is cancelled.` : `Run ${run.id} has been told to stop, and has not stopped yet.`,
  );
  if (!run.end) process.exitCode = 1;
}
