// A plan holds writes back until the user has seen them together. A stage is the writes collected since the last
// one ended. The user is asked about the very rows that are then sent, in order, and each of those passes the gate's
// checks again with its placeholders filled in.
import { setImmediate as nextTurn } from "node:timers/promises";
import { type CallRecord, isWrite, wasSent } from "../../core/calls.ts";
import { CodemodeError } from "../../core/errors.ts";
import type { Handler, Service } from "../../core/sandbox.ts";
import { type JsonObject, mapValues } from "../../platform/json.ts";
import { count } from "../../platform/text.ts";
import { planFrom } from "../approvals/wording.ts";
import type { Answered, Call, CallScope, Collected } from "../decide/call.ts";
import type { Comparer } from "../replay/comparer.ts";
import { asCall, asksAbout } from "./changes.ts";
import { Placeholders } from "./placeholders.ts";
import { asOwnError, type PlanGate, Sender } from "./sender.ts";
import type { Step } from "./step.ts";

/** The requests that neither look at a file nor change one. */
const LEAVES_FILES_ALONE = /^(?!fs\.)|^fs\.(close|flush|host_path)$/;

export class Plan {
  readonly placeholders: Placeholders;
  readonly #steps: Step[] = [];
  /** The steps from this index on make up the open stage. */
  #staged = 0;
  /** By server, the number of its last collected write. */
  readonly #lastTo = new Map<string, number>();
  #lastWithFiles = 0;
  /** The stages with files that are being asked about or sent, and the script's file operations that wait for them. */
  #stagesWithFiles = 0;
  #waitingOperations = 0;
  /** Set once a stage was not sent. What the script writes to files from then on may tell of writes that never were. */
  #hasDropped = false;
  #sending: Promise<void> = Promise.resolve();
  readonly #closing = new AbortController();
  readonly #scope: CallScope;
  readonly #gate: PlanGate;
  readonly #sender: Sender;

  constructor(scope: CallScope, gate: PlanGate) {
    const { id, generation } = scope.run;
    const answerTo = (number: number): Answered | undefined => this.#steps[number - 1]?.answered;
    this.placeholders = new Placeholders(id, answerTo, generation.settings.maxNesting);
    this.#scope = scope;
    this.#gate = gate;
    this.#sender = new Sender(scope, gate, () => this.#steps.slice(this.#staged));
  }

  /** Whether the call must wait until the stage has been sent, as a read must that would miss one of its writes. */
  holdsUp(call: Call, comparer?: Comparer): boolean {
    if (call.files && this.#waitingOperations > 0) return true;
    const isLate = this.#lastWithFiles > this.#sender.ended && this.#scope.files.areUsedBy(call);
    if (isWrite(call)) return isLate && comparer?.matchesByFiles(call) === true;
    if (this.#scope.files.needsReal(call)) return true;
    return !!call.isOpen || isLate || (this.#lastTo.get(call.tool.server) ?? 0) > this.#sender.ended;
  }

  /** What a row says of arguments that hold placeholders. They count the writes from the start of their stage. */
  shown(
    args: JsonObject,
    numberOf = (write: number): number => write - this.#staged,
  ): Pick<CallRecord, "arguments" | "placeholders" | "needs"> {
    const { writes, placeholders, ...shown } = this.placeholders.show(this.placeholders.fill(args), numberOf);
    const needs = [...new Set(writes)].flatMap((number) => this.#steps[number - 1]?.row.id ?? []);
    return placeholders.length > 0
      ? { ...shown, placeholders, needs }
      : { ...shown, placeholders: undefined };
  }

  /** Takes the write into the stage, unless it can be sent at once. `isAsked` is the policy's word. */
  async collect(
    call: Call,
    row: CallRecord,
    isAsked: boolean,
  ): Promise<{ outcome: Promise<Answered> | Collected } | undefined> {
    const { run, sandbox, files } = this.#scope;
    const needsAnswer =
      !!run.spec.mode || (isAsked && !(await this.#gate.approvals.isExcepted(call.tool, call.args)));
    const isFree = !needsAnswer && this.#sender.ended === this.#steps.length;
    const usesFiles = files.areUsedBy(call);
    // One that uses files is a stage of its own, since only a stage ends the hold.
    if (isFree && !usesFiles) return undefined;
    const { changeCount } = files.ofTry;
    const step: Step = { number: this.#steps.length + 1, changeCount, call, row, isAsked: needsAnswer };
    this.#steps.push(step);
    this.#lastTo.set(call.tool.server, step.number);
    if (usesFiles) this.#lastWithFiles = step.number;
    if (!call.written.isWatched && !isFree) return { outcome: { write: step.number } };
    // The other calls of a gather join the stage first.
    const isWaiting = sandbox.untilIdle().then(() => nextTurn());
    isWaiting.then(() => this.settle(step.number)).catch(() => {});
    return { outcome: new Promise((resolve, reject) => (step.waiter = { resolve, reject })) };
  }

  /** Ends the stage, unless write `number` is in an earlier one. Gives that write's result. */
  async settle(number = Infinity): Promise<Answered | undefined> {
    const { hasHeld } = this.#scope.files.ofTry;
    if ((hasHeld && number === Infinity) || (number > this.#staged && this.#staged < this.#steps.length)) {
      const stage = this.#steps.slice(this.#staged);
      const hasFiles = hasHeld || this.#lastWithFiles > this.#staged;
      this.#staged = this.#steps.length;
      if (hasFiles) this.#stagesWithFiles++;
      this.#sending = this.#sending.then(() => this.#endStage(stage, hasFiles));
    }
    const known = this.#steps[number - 1]?.answered;
    if (known) return known;
    await this.#sending;
    this.#scope.run.signal.throwIfAborted();
    return this.#steps[number - 1]?.answered;
  }

  /** A script's use of a file waits for the collected writes that may read or change it, and for a stage that has files. */
  guardFiles(files: Service): Service {
    return mapValues(files, (handler, method): Handler => (request) => {
      if (this.#lastWithFiles > this.#staged && !LEAVES_FILES_ALONE.test(method))
        this.settle().catch(() => {});
      if (this.#stagesWithFiles === 0) return handler(request);
      this.#waitingOperations++;
      return this.#sending.then(() => {
        this.#waitingOperations--;
        return handler(request);
      });
    });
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
    const { run } = this.#scope;
    const unsent = this.#steps.filter(
      ({ row, answered }) => !answered && !wasSent(row) && row.state !== "refused",
    );
    if (unsent.length > 0 && !run.plan)
      run.notes.add(`${count(unsent.length, "collected write was", "collected writes were")} not sent.`);
  }

  async #endStage(calls: Step[], hasFiles: boolean): Promise<void> {
    const { run, files } = this.#scope;
    const signal = AbortSignal.any([run.signal, this.#closing.signal]);
    let stage = calls;
    try {
      const changes = hasFiles && !this.#hasDropped ? files.ofTry.held() : [];
      const isAsked =
        calls.some((step) => step.isAsked) || changes.some((change) => asksAbout(change, this.#scope));
      // A dry run goes on as long as it has nothing to show.
      if (run.isDry && !isAsked) return;
      if (signal.aborted && (isAsked || calls.length > 0 || files.isBehind || this.#hasDropped))
        throw new CodemodeError("cancelled", "Its run ended before it was sent.");

      // A file changes where the script last changed it, and at the latest before the first write that needs files.
      const first = calls.findIndex(({ call }) => files.areUsedBy(call));
      const before = first < 0 ? calls : calls.slice(0, first);
      const shown = isAsked ? changes.filter(({ isUsers }) => isUsers) : [];
      const steps: Step[] = [];
      for (const change of shown) {
        const { since: changeCount } = change;
        const number =
          before.findLast((step) => step.changeCount < changeCount)?.number ?? this.#sender.ended;
        steps.push({
          number,
          changeCount,
          isAsked,
          call: asCall(change, this.#scope),
          row: await files.propose(change),
        });
      }
      const after = calls.slice(before.length);
      const mixed = [...before, ...steps].toSorted((a, b) => a.number - b.number);
      stage = [...mixed, ...after];
      if (isAsked) await this.#ask(stage, signal);
      for (const change of changes) change.check();

      // After a failure that the script waits for, it goes on, and must find its files.
      const hasSentAll = await this.#sender.sendAll(mixed, stage, signal);
      const left = steps.filter(({ row }) => !wasSent(row));
      await this.#sender.sendAll(left, stage, signal);
      if (hasFiles) files.keep(changes.filter((change) => !isAsked || !change.isUsers));
      if (hasSentAll) await this.#sender.sendAll(after, stage, signal);
    } catch (cause) {
      const error = asOwnError(cause);
      this.#sender.leaveOut(stage, error);
      this.#hasDropped = true;
      const isUnapproved =
        error.code === "policy" && !stage.some(({ row }) => row.decision?.verdict === "approved");
      if (!signal.aborted)
        run.stop(new CodemodeError(error.code, error.message, { ...error.details, isUnapproved }));
    } finally {
      files.ofTry.hold();
      if (hasFiles) this.#stagesWithFiles--;
    }
  }

  /** Rejects unless the stage was approved. */
  async #ask(stage: Step[], signal: AbortSignal): Promise<void> {
    const { run } = this.#scope;
    const { differ } = await import("./diffs.ts");
    const diffsOf = differ(run.calls.made, run.generation.settings.maxNesting);
    const numbers = new Map(stage.flatMap(({ number, call }, at) => (call.apply ? [] : [[number, at + 1]])));
    const numberOf = (write: number): number => numbers.get(write) ?? 0;
    for (const { row, call } of stage.filter((step) => !step.call.apply)) {
      // The stage before may have been on its way when this write was collected.
      if (call.isOpen) run.calls.amend(row, { ...this.shown(call.args, numberOf), key: undefined });
      const diffs = diffsOf(call.tool.server, row.arguments ?? {});
      if (diffs.length > 0) run.calls.amend(row, { diffs });
    }
    const rows = stage.map(({ row }) => row);
    if (!run.isDry) return this.#gate.approvals.ofPlan(stage, signal);
    run.plan = planFrom(rows);
    throw new CodemodeError("policy", "This was a dry run, so no write was sent.");
  }
}
