import type { CallRecord, ScriptMark } from "../../core/calls.ts";
import type { Tool } from "../../core/source.ts";
import { messageOf } from "../../platform/errors.ts";
import { isNestedPast } from "../../platform/json.ts";
import type { Proposal } from "../lifecycle/run-calls.ts";
import { isInterruption } from "../lifecycle/run-error.ts";
import type { Run } from "../lifecycle/run.ts";
import type { Plan } from "../plans/plan.ts";
import type { Call, WrittenCall } from "./call.ts";
import { refusalBy } from "./checks.ts";

/** What the gate writes in the ledger about one run's calls, those that it refuses included. */
export class Rows {
  /** The saved scripts that the run has started, by the id of the call. */
  readonly #scripts = new Map<number | undefined, ScriptMark | undefined>();
  readonly #run: Run;
  readonly #plan: Plan | undefined;

  constructor(run: Run, plan: Plan | undefined) {
    this.#run = run;
    this.#plan = plan;
  }

  /** The rows of the calls that this saved script makes will name it. */
  onScriptStarted(row: CallRecord, tool: Tool): void {
    this.#scripts.set(row.id, markOf(tool));
  }

  proposalOf({ tool, args, isOpen, written, files }: Call): Proposal {
    const run = this.#run;
    const target = run.generation.targetOf(tool.server);
    run.targets[target.id] = target.parts;
    const script = this.#scripts.get(written.via) ?? markOf(tool);
    const proposal = { tool, target: target.id, files: files?.digests, script };
    return { ...proposal, arguments: args, ...(isOpen && this.#plan?.shown(args)) };
  }

  proposeRefused(written: WrittenCall, call: Partial<Call>): CallRecord {
    const { calls, generation } = this.#run;
    const { maxNesting } = generation.settings;
    const tool = call.tool ?? { server: written.server, name: written.tool, effect: "read" };
    // Before the schema check has named them, positional arguments stand under "0", "1" and so on.
    const args = call.args ?? { ...Object.fromEntries(written.args.entries()), ...written.kwargs };
    const script = this.#scripts.get(written.via);
    return calls.propose({ tool, arguments: isNestedPast(args, maxNesting) ? undefined : args, script });
  }

  /** Ends a row that has not left. In a run that is interrupted the row waits on, since a next try may send it. */
  refuse(row: CallRecord, error: unknown, tool?: CallRecord["tool"], verdict = refusalBy(error)): void {
    const { calls, span, signal, isDry } = this.#run;
    const waitsOn = isInterruption(signal.reason) || (isDry && verdict === "unsent");
    if (!waitsOn) {
      const to = verdict === "unsent" ? "skipped" : "refused";
      calls.move(row, { to, decision: { ...row.decision, verdict }, error: messageOf(error) });
    }
    if (row.order === undefined) {
      const word = row.decision?.verdict ?? verdict;
      span?.startCall(tool, word).end(word);
    }
  }
}

function markOf({ name, script }: Tool): ScriptMark | undefined {
  return script ? { name, hash: script } : undefined;
}
