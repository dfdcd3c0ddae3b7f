import type { Command } from "commander";
import { usageError } from "../../../core/errors.ts";
import { mapText } from "../../../platform/json.ts";
import { hasEnded, type RunRecord } from "../../../core/records.ts";
import type { RunStore } from "../../../core/run-store.ts";
import { clip, masker } from "../../../platform/text.ts";
import { attend } from "../../../runs/attend.ts";
import { callText } from "../../../runs/calls/call-text.ts";
import { StoredRun } from "../../../runs/stored-run.ts";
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
      const found = await stores.find((store) => store.list({ id, limit }));
      const mask = masker(stores.config.secrets);
      if (id === undefined)
        return list(
          found
            .map(({ item }) => item)
            .toSorted((a, b) => a.startedAt - b.startedAt)
            .slice(-limit),
          flags,
          mask,
        );
      if (!found[0]) throw usageError(`No run ${id} is stored. \`codemode runs\` lists those that are.`);
      const { store, item } = found[0];
      await (flags.cancel
        ? cancel(item, store)
        : show(item, store, flags, mask, stores.config.settings.maxOutputChars));
    });
}

type Mask = (text: string) => string;

/** Nothing went wrong in a dry run, or in any other run that ended because its plan was not approved. */
function statusText({ status, account }: RunRecord): string {
  return account.error?.details?.isPlanDeclined ? "unapproved" : status;
}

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
      statusText(run).padEnd(11),
      clip(mask(code).trim(), 60),
    ];
    print(cells.flat().join("  ").replaceAll(/\r?\n/g, "\\n"));
  }
}

async function show(
  record: RunRecord,
  store: RunStore,
  { json }: Flags,
  mask: Mask,
  maxChars: number,
): Promise<void> {
  const { images, ...report } = (await StoredRun.of(record, store)).report();
  // Secrets are masked before long texts are cut, which could leave half of one.
  const outcome = { ...mapText(report, mask), images };
  const calls = [...outcome.inherited, ...outcome.calls];
  const reply = replyText(outcome, maxChars);
  if (json) return printJson(mapText({ ...runView(record), calls: calls.map(callView), reply }, mask));
  const { id, session, caller, startedAt, code } = record;
  const facts = [
    `${id}  ${statusText(record)}`,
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
async function cancel(named: RunRecord, store: RunStore): Promise<void> {
  const record = (await store.latestTry(named.caller, named.id)) ?? named;
  if (hasEnded(record) && record.status !== "interrupted") return tell(`Run ${record.id} has ended already.`);
  const run = await StoredRun.of(record, store);
  await run.stop();
  await attend(run, { patienceMs: CANCEL_WAIT_MS });
  tell(
    run.end ? `Run ${run.id} is cancelled.` : `Run ${run.id} has been told to stop, and has not stopped yet.`,
  );
  if (!run.end) process.exitCode = 1;
}
