// Sends the writes of a stage, in order. The script went on as if each write had succeeded, so a failure stops the run,
// unless the script was waiting for that write and all after it.
import { type CallRecord, type Refusal, wasSent } from "../../core/calls.ts";
import { CodemodeError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Approvals } from "../approvals/approvals.ts";
import type { Answered, Call, CallScope } from "../decide/call.ts";
import { unwrap } from "../dispatch/unwrap.ts";
import type { Step } from "./step.ts";

/** What a plan needs of the gate. */
export interface PlanGate {
  readonly approvals: Approvals;
  sendPlanned(row: CallRecord, planned: Call, signal: AbortSignal): Promise<Answered>;
  refuse(row: CallRecord, error: unknown, tool: CallRecord["tool"], verdict: Refusal): void;
}

export class Sender {
  /** The writes up to this number have been sent or refused. */
  ended = 0;
  readonly #scope: CallScope;
  readonly #gate: PlanGate;
  /** Gives the writes that the script has collected since the last stage ended. */
  readonly #openStage: () => Step[];

  constructor(scope: CallScope, gate: PlanGate, openStage: () => Step[]) {
    this.#scope = scope;
    this.#gate = gate;
    this.#openStage = openStage;
  }

  /** Gives false at a failure that the script waits for, as it does for all the writes after it. Any other throws. */
  async sendAll(steps: Step[], stage: Step[], signal: AbortSignal): Promise<boolean> {
    const { run } = this.#scope;
    for (const step of steps) {
      const { number, call, row, waiter } = step;
      if (signal.aborted) throw new CodemodeError("cancelled", "Its run ended before it was sent.");
      const sending = this.#gate.sendPlanned(row, call, waiter ? call.signal : run.signal);
      const error = await sending.then((answered) => this.#take(step, answered)).catch(asOwnError);
      this.ended = Math.max(this.ended, number);
      if (!error) {
        if (row.isFlagged) this.#stopIfRelied(step, stage);
        waiter?.resolve(await sending);
        continue;
      }
      const rest = stage.slice(stage.indexOf(step) + 1).filter((each) => !each.call.apply);
      const what = `Write #${stage.indexOf(step) + 1} of the plan failed`;
      const leftOut = new CodemodeError("policy", `${what}, so this one was not sent.`);
      const isAwaited = [step, ...rest, ...this.#openStage()].every((each) => each.waiter);
      const stopped = `${what}, so the run stopped. ${error.message}`;
      if (!isAwaited) run.stop(new CodemodeError(error.code, stopped, error.details));
      await sending.then(waiter?.resolve, waiter?.reject ?? (() => {}));
      if (!isAwaited) throw leftOut;
      this.leaveOut(rest, leftOut);
      return false;
    }
    return true;
  }

  /** Throws if the script collected further writes as if this flagged one had succeeded. */
  #stopIfRelied(step: Step, stage: Step[]): void {
    const at = stage.indexOf(step);
    const later = [...stage.slice(at + 1), ...this.#openStage()];
    if (later.length === 0 || [step, ...later].every((each) => each.waiter)) return;
    const message = `Write #${at + 1} of the plan may have failed, so the run stopped. ${step.row.error}`;
    const error = new CodemodeError("tool", message, { flagged: [step.row.id] });
    this.#scope.run.stop(error);
    step.waiter?.reject(error);
    throw error;
  }

  /** Throws if the tool said no. */
  #take(step: Step, answered: Answered): undefined {
    if (answered.result.isError)
      unwrap(answered.record.tool, answered.result, this.#scope.run.generation.settings.maxNesting);
    step.answered = answered;
  }

  leaveOut(steps: Step[], error: CodemodeError): void {
    for (const { number, row, waiter, answered } of steps) {
      this.ended = Math.max(this.ended, number);
      if (answered || wasSent(row)) continue;
      this.#gate.refuse(row, error, row.tool, "unsent");
      waiter?.reject(error);
    }
  }
}

export function asOwnError(error: unknown): CodemodeError {
  return error instanceof CodemodeError ? error : new CodemodeError("upstream", messageOf(error));
}
