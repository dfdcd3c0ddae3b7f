// Every tool call passes this gate, whatever its source and whichever door started the script. A call is sent only
// after every check below has let it through, in that order, and whichever check refuses it is named in the audit
// log. The tool is found in the run's own generation, so a call goes to the server that was checked and shown.
import { untilAborted } from "../../platform/abort.ts";
import type { Decision, Refusal } from "../../core/audit.ts";
import { messageOf } from "../../platform/errors.ts";
import { isNestedPast } from "../../platform/json.ts";
import { type Turn, Turns } from "../../platform/queue.ts";
import { fullName } from "../../core/source.ts";
import { Approvals } from "../approvals/approvals.ts";
import { isPlanned, Plan } from "../plans/plan.ts";
import { account } from "./account.ts";
import type { Answered, Call, Collected, RunCalls, WrittenCall } from "./call.ts";
import * as checks from "./checks.ts";
import { ReplayLine } from "./replay-line.ts";
import { answerFromJournal, audit, send } from "./send.ts";
import { Suspects } from "./suspects.ts";

type Check = (call: Call, calls: RunCalls) => void | Promise<void>;

/** Each check, with what the audit log calls a refusal by it. */
const CHECKS: [Check, Refusal][] = [
  [checks.limits, "limited"],
  [account, "unsent"],
  [checks.name, "invalid"],
  [checks.policy, "denied"],
  [checks.schema, "invalid"],
  [checks.stage, "unsent"],
  [checks.policy, "denied"],
  [checks.replay, "held"],
  [checks.plan, "unsent"],
  [checks.filled, "unsent"],
  [checks.approval, "declined"],
  [checks.queue, "unsent"],
  [checks.connection, "unsent"],
  [checks.record, "unsent"],
  [checks.ownership, "unsent"],
  [checks.policyAgain, "denied"],
  [checks.stillWanted, "unsent"],
];

/** A plan sends its writes one at a time, while the script's later calls wait for it in their turns. */
const NO_TURN: Turn = { ready: undefined, pass: () => {} };

/** The gate for the calls of one run. */
export class Gate {
  readonly plan: Plan | undefined;
  readonly #calls: RunCalls;
  readonly #turns = new Turns();

  constructor(parts: Pick<RunCalls, "run" | "caller" | "sandbox" | "workspace">) {
    this.#calls = {
      ...parts,
      approvals: new Approvals(parts.run.questions, parts.run.generation.targetOf, parts.run.spec.caller),
      started: { total: 0, secondMs: -Infinity, inSecond: 0 },
      replayLine: new ReplayLine(parts.sandbox),
      suspects: new Suspects(),
      scripts: new Map(),
      invitations: new Map(),
      writesInFlight: new Set(),
    };
    const send = (planned: Call, signal: AbortSignal, decision: Decision): Promise<Answered> => {
      const { written, earlier } = planned;
      return this.#pass({
        written,
        signal,
        turn: NO_TURN,
        decision,
        planned,
        earlier,
      } as Call) as Promise<Answered>;
    };
    if (isPlanned(parts.run))
      this.plan = this.#calls.plan = new Plan(this.#calls, send, this.#refuse.bind(this));
  }

  /** For a caller that can do nothing with a placeholder. */
  enter(written: WrittenCall, signal: AbortSignal): Promise<Answered> {
    return this.enterOrCollect({ ...written, isWatched: true }, signal) as Promise<Answered>;
  }

  /** The call takes its turn on arrival. From then on the turn keeps it in order, however long a check waits. */
  enterOrCollect(written: WrittenCall, signal: AbortSignal): Promise<Answered | Collected> {
    const { run, replayLine } = this.#calls;
    const call = { written, signal, turn: this.#turns.take(written.server), decision: "allowed" } as Call;
    if (run.replay) call.markArrived = replayLine.expect();
    run.servers.add(written.server);
    return this.#pass(call);
  }

  /** Call it when the script has ended. The writes that it left in flight get until the run's deadline to finish. */
  async close(): Promise<void> {
    const { run, writesInFlight, suspects } = this.#calls;
    if (this.plan) await this.plan.close();
    if (writesInFlight.size > 0) await untilAborted(Promise.all(writesInFlight), run.signal).catch(() => {});
    if (suspects.note) run.notes.add(suspects.note);
  }

  async #pass(call: Call): Promise<Answered | Collected> {
    for (const [check, refusal] of CHECKS) {
      try {
        const waiting = check(call, this.#calls);
        if (waiting) await waiting;
      } catch (error) {
        this.#refuse(call, refusal, messageOf(error));
        throw error;
      }
      if (call.decision === "replayed") return answerFromJournal(call, this.#calls);
      if (call.collected) return call.collected;
    }
    return send(call, this.#calls);
  }

  #refuse(call: Call, decision: Refusal, error: string): void {
    const { written, tool, record } = call as Partial<Call> & Pick<Call, "written">;
    const { run, caller } = this.#calls;
    run.span?.startCall(tool, decision).end(decision);
    call.markArrived?.();
    call.turn.pass();
    call.leaveQueue?.();
    if (record) caller.journal.settle(run, Object.assign(record, { error, replaces: undefined }), "failed");
    // Before the schema check has named them, positional arguments stand under "0", "1" and so on.
    const args = call.args ?? { ...Object.fromEntries(written.args.entries()), ...written.kwargs };
    audit(run, {
      event: "call",
      call: record?.id,
      tool: tool ? fullName(tool) : `${written.server}.${written.tool}`,
      arguments: isNestedPast(args, run.generation.settings.maxNesting) ? undefined : args,
      decision,
      script: this.#calls.scripts.get(written.via),
      error,
    });
  }
}
