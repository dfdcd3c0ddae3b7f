// A plan holds writes back until the user has seen them together. A stage is the writes collected since the last
// one ended. The user is asked about the very rows that are then sent, in order, and each of those passes the gate's
// checks again with its placeholders filled in.

import { type CallRecord, isSkipped, isWrite, wasSent } from "../../core/calls.ts";
import { CodemodeError } from "../../core/errors.ts";
import type { GuestRequest, Service } from "../../core/sandbox.ts";
import type { JsonObject } from "../../platform/json.ts";
import { count } from "../../platform/text.ts";
import type { Answered, Call, CallScope, Collected, Place } from "../decide/call.ts";
import type { Comparer } from "../replay/comparer.ts";
import { FileGuard } from "./file-guard.ts";
import { Lull } from "./lull.ts";
import { endBy, endByWatched, type StageEnd, StageEnds } from "./more.ts";
import { Placeholders } from "./placeholders/placeholders.ts";
import { type Shown, shownOf } from "./placeholders/shown.ts";
import { EarlyReads } from "./reads/early-reads.ts";
import { ScriptOrder } from "./reads/script-order.ts";
import { type PlanGate, Sender } from "./sender.ts";
import { StageEnder } from "./stage.ts";
import type { Step } from "./step.ts";

export class Plan {
  readonly placeholders: Placeholders;
  readonly order: ScriptOrder;
  readonly #early: EarlyReads;
  readonly #steps: Step[] = [];
  /** The steps from this index on make up the open stage. */
  #staged = 0;
  /** By server, the number of its last collected write. */
  readonly #lastTo = new Map<string, number>();
  #lastWithFiles = 0;
  readonly #files = new FileGuard();
  /** Where the script stands, while its next use of a file would end the stage. */
  #place: Place = {};
  readonly lull: Lull;
  /** The last write that the script waits for, while the other calls of a gather may still join it. */
  #awaited: Step | undefined;
  readonly #ends: StageEnds;

  #sending: Promise<void> = Promise.resolve();
  readonly #closing = new AbortController();
  readonly #scope: CallScope;
  readonly #gate: PlanGate;
  readonly #sender: Sender;
  readonly #ender: StageEnder;

  constructor(scope: CallScope, gate: PlanGate) {
    const answerTo = (number: number): Answered | undefined => this.#steps[number - 1]?.answered;
    this.placeholders = new Placeholders(scope.run, answerTo);
    this.#scope = scope;
    this.#gate = gate;
    this.#early = new EarlyReads(scope);
    this.#sender = new Sender(scope, gate, () => this.#steps.slice(this.#staged), this.#early.all);
    this.#ender = new StageEnder(scope, this.#sender);
    this.#ends = new StageEnds(scope);
    this.lull = new Lull(scope.sandbox, () => this.#steps.length);
    this.order = new ScriptOrder(scope.run.calls.made);
  }

  /** Why the call must wait until the stage has been sent, if it must. A read, for one, could miss a write. */
  holdsUp(call: Call, comparer?: Comparer): StageEnd["cause"] | undefined {
    const { files } = this.#scope;
    if (call.files && this.#files.hasWaiting) return "toolFile";
    const isLate = this.#lastWithFiles > this.#sender.ended && files.areUsedBy(call);
    if (isWrite(call)) return isLate && comparer?.matchesByFiles(call) ? "toolFile" : undefined;
    if (files.needsReal(call) || isLate) return "toolFile";
    if (call.isOpen) return "passed";
    if (!this.isAhead(call)) return undefined;
    return this.#staged > this.#sender.ended || !this.#early.allow(call) ? "read" : undefined;
  }

  /** Whether the call's server has collected writes that are still to be sent. */
  isAhead({ tool }: Call): boolean {
    return (this.#lastTo.get(tool.server) ?? 0) > this.#sender.ended;
  }

  /** Resolves when a call that was held up may go on. If a stage is being sent, waiting for that may be enough. */
  async makeWayFor(call: Call, comparer?: Comparer): Promise<void> {
    if (this.#staged > this.#sender.ended) await this.#sending;
    const cause = this.holdsUp(call, comparer);
    if (cause) await this.settle(endBy(cause, call));
    this.#scope.run.signal.throwIfAborted();
  }

  /** For a read that `isAhead`. It gives nothing if the read fails. */
  readEarly(call: Call, row: CallRecord, send: () => Promise<Answered>): Promise<Answered | undefined> {
    return this.#early.make({ after: this.#steps.length, call }, row, send);
  }

  /** A read that a retry has replayed is relied on as much as one that it has sent. */
  onReplayed(call: Call, answered: Answered): void {
    // One that ran early in the last try may not have been checked there.
    const isEarly = answered.record.isEarly || (!isWrite(call) && this.isAhead(call));
    if (isEarly) this.#early.add({ after: this.#steps.length, call, answered });
  }

  /** Call it before a write of the plan is sent. */
  onSending(): void {
    this.#early.placeUpTo(this.#sender.ended);
  }

  /** What a row says of arguments that hold placeholders. They count the writes from the start of their stage. */
  shown(args: JsonObject): Shown {
    const numberOf = (write: number): number =>
      this.#steps[write - 1]?.row.decision?.number ?? write - this.#staged;
    return shownOf(args, this.placeholders, this.#steps, numberOf);
  }

  /** Takes the write into the stage, unless it can be sent at once. `isAsked` is set if the policy asks about it. */
  async collect(
    call: Call,
    row: CallRecord,
    isAsked: boolean,
  ): Promise<{ outcome: Promise<Answered> | Collected } | undefined> {
    const { run, files } = this.#scope;
    const needsAnswer =
      !!run.spec.mode ||
      isSkipped(row) ||
      (isAsked && !(await this.#gate.approvals.isExcepted(call.tool, call.args)));
    const isFree = !needsAnswer && this.#sender.ended === this.#steps.length;
    const usesFiles = files.areUsedBy(call);
    // One that uses files is a stage of its own, since only a stage ends the hold.
    if (isFree && !usesFiles) return undefined;
    const { changeCount } = files.ofTry;
    const step: Step = { number: this.#steps.length + 1, changeCount, call, row, isAsked: needsAnswer };
    this.#steps.push(step);
    this.#early.onCollected(step);
    this.order.onCollected(step);
    this.#lastTo.set(call.tool.server, step.number);
    if (usesFiles) this.#lastWithFiles = step.number;
    if (!call.written.isWatched && !isFree)
      return { outcome: { write: step.number, ...(usesFiles && { usesFiles }) } };
    if (!this.#awaited) this.#endAtLull().catch(() => {});
    this.#awaited = step;
    return { outcome: new Promise((resolve, reject) => (step.waiter = { resolve, reject })) };
  }

  /**
   * Ends the stage, unless write `number` is in an earlier one, and gives that write's result. `end` says why the stage
   * ends before the script does.
   */
  async settle(end?: StageEnd, number = Infinity): Promise<Answered | undefined> {
    const { hasHeld } = this.#scope.files.ofTry;
    if ((hasHeld && number === Infinity) || (number > this.#staged && this.#staged < this.#steps.length)) {
      const stage = this.#steps.slice(this.#staged);
      const hasFiles = hasHeld || this.#lastWithFiles > this.#staged;
      this.#staged = this.#steps.length;
      this.#early.onStageEnd();
      this.#sending = this.#sending.then(() => this.#endStage(stage, hasFiles, end));
      if (hasFiles) this.#files.holdUntil(this.#sending);
    }
    const known = this.#steps[number - 1]?.answered;
    if (known) return known;
    await this.#sending;
    this.#scope.run.signal.throwIfAborted();
    return this.#steps[number - 1]?.answered;
  }

  /** The script's use of `files` under this plan, and the requests that only such a script makes. */
  serviceWith(files: Service): Service {
    const onUse = (): void => {
      if (this.#lastWithFiles > this.#staged)
        this.settle({ cause: "file", place: this.#place }).catch(() => {});
    };
    return {
      ...this.#files.around(files, onUse),
      "run.line": ({ params }: GuestRequest<Place>) => void (this.#place = params),
      "run.drop_files": () => this.#ender.dropFiles(),
      "run.end_stage": async ({ params: place }: GuestRequest<Place & { cause: string }>) => {
        if (place.cause === "calls") await this.settle({ cause: "calls", place });
        // A script that has failed has its stage sent only for the sake of a clean-up.
        else if (this.#steps.slice(this.#sender.ended).some(({ call }) => call.written.isCleanUp))
          await this.settle({ cause: "failure", place });
      },
    };
  }

  /** The numbers of the writes that the user has skipped, and of those that need one. */
  get skipped(): number[] {
    return this.#steps.filter(({ row }) => isSkipped(row)).map(({ number }) => number);
  }

  isSkipped(number: number): boolean {
    const step = this.#steps[number - 1];
    return step !== undefined && isSkipped(step.row);
  }

  /** The script has ended, so nothing more is sent. Gives the number of the last write that was. */
  drop(): number {
    this.#closing.abort();
    void this.settle().catch(() => {});
    return this.#steps.findLast(({ answered }) => answered)?.number ?? 0;
  }

  async close(): Promise<void> {
    this.drop();
    await this.#sending;
    this.placeholders.close();
    this.order.restore();
    const { run } = this.#scope;
    if (!run.signal.aborted) this.#ends.onScriptEnd();
    const unsent = this.#steps.filter(
      ({ row, answered }) => !answered && !wasSent(row) && row.state !== "refused" && !isSkipped(row),
    );
    // A stop over stale data has said how many are left, with those that the user refused.
    const isCounted =
      run.signal.reason instanceof CodemodeError && run.signal.reason.details.staleRead !== undefined;
    if (unsent.length > 0 && !run.plan && !isCounted)
      run.notes.add(`${count(unsent.length, "collected write was", "collected writes were")} not sent.`);
  }

  async #endAtLull(): Promise<void> {
    await this.lull.reached();
    const { call, number } = this.#awaited!;
    this.#awaited = undefined;
    await this.settle(endByWatched(call), number);
  }

  async #endStage(calls: Step[], hasFiles: boolean, end?: StageEnd): Promise<void> {
    const signal = AbortSignal.any([this.#scope.run.signal, this.#closing.signal]);
    // A write must not overtake a read that the script made before it.
    if (calls.length > 0) await this.#early.ended();
    const ask = (steps: Step[]): Promise<void> => this.#ask(steps, signal, end);
    if (await this.#ender.end({ calls, hasFiles, ask }, signal)) this.#early.placeUpTo(this.#sender.ended);
  }

  /** Rejects unless the stage was approved. */
  async #ask(stage: Step[], signal: AbortSignal, end?: StageEnd): Promise<void> {
    const { askAbout } = await import("./ask.ts");
    const asking = {
      run: this.#scope.run,
      approvals: this.#gate.approvals,
      placeholders: this.placeholders,
      steps: this.#steps,
      ends: this.#ends,
      sender: this.#sender,
    };
    return askAbout(stage, end, asking, signal);
  }
}
