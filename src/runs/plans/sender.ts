// Sends the writes of a stage, in order. Where the script went on as if a write had succeeded, its failure stops the
// run. Where the script waits for it, the script hears of the failure, and what it still wants afterwards is sent.
import { setImmediate as nextTurn } from "node:timers/promises";
import { type CallRecord, type Refusal, wasSent } from "../../core/calls.ts";
import { CodemodeError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Approvals } from "../approvals/approvals.ts";
import type { Answered, Call, CallScope } from "../decide/call.ts";
import { unwrap } from "../dispatch/unwrap.ts";
import { skippedError, skipsWithNeeds } from "./skips/skips.ts";
import type { Checks } from "./stale/checks.ts";
import type { EarlyRead, Step } from "./step.ts";

/** What a plan needs of the gate. */
export interface PlanGate {
  readonly approvals: Approvals;
  sendPlanned(row: CallRecord, planned: Call, signal: AbortSignal): Promise<Answered>;
  dispatch(row: CallRecord, call: Call): Promise<Answered>;
  refuse(row: CallRecord, error: unknown, tool: CallRecord["tool"], verdict?: Refusal): void;
}

export class Sender {
  /** The writes up to this number have been sent, refused or skipped. */
  ended = 0;
  /** The last stage in which the script was told of a failure. */
  #failedIn: Step[] | undefined;
  /** Set while the script may still be acting on that failure. */
  #isReacting = false;
  readonly #scope: CallScope;
  readonly #gate: PlanGate;
  /** Gives the writes that the script has collected since the last stage ended. */
  readonly #openStage: () => Step[];
  readonly #earlyReads: readonly EarlyRead[];
  #checks: Checks | undefined;

  constructor(scope: CallScope, gate: PlanGate, openStage: () => Step[], earlyReads: readonly EarlyRead[]) {
    this.#earlyReads = earlyReads;
    this.#scope = scope;
    this.#gate = gate;
    this.#openStage = openStage;
  }

  /** Call it before the user is asked about a stage. */
  async beforeAsking(stage: Step[], signal: AbortSignal): Promise<void> {
    if (stage.some(({ found }) => found?.isWritten))
      await (await this.#loadChecks()).beforeAsking(stage, signal);
  }

  /** Sends `steps`, which are a part of `stage`. Throws if the rest of the stage must not be sent. */
  async sendAll(steps: Step[], stage: Step[], signal: AbortSignal): Promise<void> {
    for (const step of steps) {
      if (await this.#isWanted(step, stage, signal)) await this.#check(step, stage, signal);
      // The user may have skipped it while the plan was paused, or the script may have given it up.
      if (await this.#isWanted(step, stage, signal)) await this.#send(step, stage);
      this.ended = Math.max(this.ended, step.number);
    }
  }

  /** Checks the reads that ran early, and whose place is after the last of these writes. */
  async checkLastReads(steps: Step[], signal: AbortSignal): Promise<void> {
    await this.#checks?.afterStage(steps.at(-1)?.number ?? this.ended, signal).catch((error: unknown) => {
      if (!signal.aborted) this.#scope.run.stop(asOwnError(error));
    });
  }

  /** Whether the step is skipped. That is so once the user has skipped its row, or a row that it needs. */
  isSkipped({ row }: Step): boolean {
    return skipsWithNeeds(row, this.#scope.run.calls);
  }

  /** Call it when a stage has been sent. A script that heard of a skip sooner could end, and keep the rest unsent. */
  endSkipped(steps: Step[]): void {
    for (const step of steps) {
      this.ended = Math.max(this.ended, step.number);
      if (!this.isSkipped(step)) continue;
      const error = skippedError(step.row);
      this.#gate.refuse(step.row, error, step.row.tool, "skipped");
      step.waiter?.reject(error);
    }
  }

  leaveOut(steps: Step[], error: CodemodeError): void {
    for (const step of steps) {
      const { number, row, waiter, answered } = step;
      this.ended = Math.max(this.ended, number);
      if (answered || wasSent(row) || this.isSkipped(step)) continue;
      this.#gate.refuse(row, error, row.tool, "unsent");
      waiter?.reject(error);
    }
  }

  async #isWanted(step: Step, stage: Step[], signal: AbortSignal): Promise<boolean> {
    const { run, sandbox } = this.#scope;
    const { call, waiter } = step;
    if (this.isSkipped(step)) return false;
    if (this.#isReacting && !call.apply) {
      // The script gets the failure first. Then it may cancel its other writes, as a task group does, or end.
      await nextTurn();
      await sandbox.untilIdle();
      await nextTurn();
      this.#isReacting = false;
    }
    // A script that ends over a failure keeps its changes to files, as it would without a plan.
    const hasEndedOverFailure = this.#failedIn === stage && !run.signal.aborted && (waiter ?? call.apply);
    if (signal.aborted && !hasEndedOverFailure)
      throw new CodemodeError("cancelled", "Its run ended before it was sent.");
    if (!waiter || !(signal.aborted || call.signal.aborted)) return true;
    this.leaveOut([step], new CodemodeError("cancelled", "The script gave it up before it was sent."));
    return false;
  }

  async #loadChecks(): Promise<Checks> {
    if (this.#checks) return this.#checks;
    const { Checks } = await import("./stale/checks.ts");
    return (this.#checks ??= new Checks(this.#scope, this.#gate, this.#earlyReads));
  }

  async #check(step: Step, stage: Step[], signal: AbortSignal): Promise<void> {
    const checks = await this.#loadChecks();
    try {
      await checks.before(step, stage, signal);
    } catch (error) {
      // If the run has ended, `#isWanted` decides next what becomes of the step.
      if (!signal.aborted) throw error;
    }
  }

  async #send(step: Step, stage: Step[]): Promise<void> {
    const { call, row, waiter } = step;
    const sending = this.#gate.sendPlanned(row, call, waiter ? call.signal : this.#scope.run.signal);
    const error = await sending.then((answered) => this.#take(step, answered)).catch(asOwnError);
    this.ended = Math.max(this.ended, step.number);
    if (waiter) {
      await sending.then(waiter.resolve, waiter.reject);
      if (!error && !row.isFlagged) return;
      this.#failedIn = stage;
      this.#isReacting = true;
    } else if (error) this.#stopAtFailure(error, stage.indexOf(step) + 1);
    else if (row.isFlagged) this.#stopIfRelied(step, stage);
  }

  #stopAtFailure(error: CodemodeError, number: number): never {
    const what = `Write #${number} of the plan failed`;
    const message = `${what}, so the run stopped. ${error.message}`;
    this.#scope.run.stop(new CodemodeError(error.code, message, error.details));
    throw new CodemodeError("policy", `${what}, so this one was not sent.`);
  }

  /** Throws if the script collected further writes as if this flagged one had succeeded. */
  #stopIfRelied(step: Step, stage: Step[]): void {
    const number = stage.indexOf(step) + 1;
    const later = [...stage.slice(number), ...this.#openStage()];
    if (later.every((each) => this.isSkipped(each))) return;
    const message = `Write #${number} of the plan may have failed, so the run stopped. ${step.row.error}`;
    const error = new CodemodeError("tool", message, { flagged: [step.row.id] });
    this.#scope.run.stop(error);
    throw error;
  }

  /** Throws if the tool said no. */
  #take(step: Step, answered: Answered): undefined {
    if (answered.result.isError)
      unwrap(answered.record.tool, answered.result, this.#scope.run.generation.settings.maxNesting);
    step.answered = answered;
  }
}

export function asOwnError(error: unknown): CodemodeError {
  return error instanceof CodemodeError ? error : new CodemodeError("upstream", messageOf(error));
}
