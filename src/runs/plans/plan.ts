// A plan holds writes back until the user has seen them together. A stage is the writes collected since the last
// one ended. The user is asked about the very rows that are then sent, in order, and each of those passes the gate's
// checks again with its placeholders filled in. The script went on as if each write had succeeded, so a failure stops
// the run, unless the script was waiting for that write and all after it.
import { setImmediate as nextTurn } from "node:timers/promises";
import { type CallRecord, isWrite, type Refusal, wasSent } from "../../core/calls.ts";
import { CodemodeError } from "../../core/errors.ts";
import type { Handler, Service } from "../../core/sandbox.ts";
import { messageOf } from "../../platform/errors.ts";
import { type JsonObject, mapValues, stringifyJson } from "../../platform/json.ts";
import { count } from "../../platform/text.ts";
import type { Approvals } from "../approvals/approvals.ts";
import { planFrom } from "../approvals/wording.ts";
import type { Answered, Call, CallScope, Collected } from "../decide/call.ts";
import { unwrap } from "../dispatch/unwrap.ts";
import type { Run } from "../lifecycle/run.ts";
import { Placeholders } from "./placeholders.ts";

/** The requests by which a script starts to use a file. */
const USES_PATH = /^fs\.(stat|list|open|set|remove|rename|make_folder)$/;

interface Step {
  number: number;
  call: Call;
  row: CallRecord;
  isAsked: boolean;
  answered?: Answered;
  /** Set where the script waits for the outcome. */
  waiter?: { resolve(answered: Answered): void; reject(error: unknown): void };
}

/** What a plan needs of the gate. */
interface Sender {
  readonly approvals: Approvals;
  sendPlanned(row: CallRecord, planned: Call, signal: AbortSignal): Promise<Answered>;
  refuse(row: CallRecord, error: unknown, tool: CallRecord["tool"], verdict: Refusal): void;
}

export function isPlanned({ spec, generation: { settings, policies } }: Run): boolean {
  return spec.mode !== undefined || (settings.approve === "plan" && policies.of(spec.caller).mayAsk);
}

export class Plan {
  readonly placeholders: Placeholders;
  readonly #steps: Step[] = [];
  /** The steps before this index have been sent or refused. */
  #ended = 0;
  /** The steps from this index on make up the open stage. */
  #staged = 0;
  /** By server, the number of its last collected write. */
  readonly #lastTo = new Map<string, number>();
  #lastWithFiles = 0;
  #sending: Promise<void> = Promise.resolve();
  readonly #closing = new AbortController();
  readonly #scope: CallScope;
  readonly #gate: Sender;

  constructor(scope: CallScope, gate: Sender) {
    const { id, generation } = scope.run;
    const answerTo = (number: number): Answered | undefined => this.#steps[number - 1]?.answered;
    this.placeholders = new Placeholders(id, answerTo, generation.settings.maxNesting);
    this.#scope = scope;
    this.#gate = gate;
  }

  /** Whether the call is a read that must wait until the stage has been sent. */
  holdsUp(call: Call): boolean {
    if (isWrite(call)) return false;
    const isLate = this.#lastWithFiles > this.#ended && this.#usesFiles(call);
    return !!call.isOpen || isLate || (this.#lastTo.get(call.tool.server) ?? 0) > this.#ended;
  }

  /** What a row says of arguments that hold placeholders. They count the writes from the start of their stage. */
  shown(args: JsonObject, offset = this.#staged): Pick<CallRecord, "arguments" | "placeholders" | "needs"> {
    const { writes, placeholders, ...shown } = this.placeholders.show(this.placeholders.fill(args), offset);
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
    const { run, sandbox } = this.#scope;
    const needsAnswer =
      !!run.spec.mode || (isAsked && !(await this.#gate.approvals.isExcepted(call.tool, call.args)));
    if (!needsAnswer && this.#ended === this.#steps.length) return undefined;
    const step: Step = { number: this.#steps.length + 1, call, row, isAsked: needsAnswer };
    this.#steps.push(step);
    this.#lastTo.set(call.tool.server, step.number);
    if (this.#usesFiles(call)) this.#lastWithFiles = step.number;
    if (!call.written.isWatched) return { outcome: { write: step.number } };
    // The other calls of a gather join the stage first.
    const isWaiting = sandbox.untilIdle().then(() => nextTurn());
    isWaiting.then(() => this.settle(step.number)).catch(() => {});
    return { outcome: new Promise((resolve, reject) => (step.waiter = { resolve, reject })) };
  }

  /** Ends the stage, unless write `number` is in an earlier one. Gives that write's result. */
  async settle(number = Infinity): Promise<Answered | undefined> {
    if (number > this.#staged && this.#staged < this.#steps.length) {
      const stage = this.#steps.slice(this.#staged);
      this.#staged = this.#steps.length;
      this.#sending = this.#sending.then(() => this.#askAndSend(stage));
    }
    const known = this.#steps[number - 1]?.answered;
    if (known) return known;
    await this.#sending;
    this.#scope.run.signal.throwIfAborted();
    return this.#steps[number - 1]?.answered;
  }

  /** A script's use of a file waits for the collected writes that may read or change it. */
  guardFiles(files: Service): Service {
    return mapValues(
      files,
      (handler, method): Handler =>
        (request) =>
          this.#lastWithFiles > this.#ended && USES_PATH.test(method)
            ? this.settle().then(() => handler(request))
            : handler(request),
    );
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

  #usesFiles({ tool, args }: Call): boolean {
    const { generation, spec } = this.#scope.run;
    const { folders, hostFolders } = generation.workspaceOf(spec.caller);
    const text = stringifyJson(args);
    const paths = [...folders, ...Object.entries(hostFolders).flat()];
    return tool.usesFiles === true || paths.some((path) => text.includes(JSON.stringify(path).slice(1, -1)));
  }

  async #askAndSend(stage: Step[]): Promise<void> {
    const { run } = this.#scope;
    const signal = AbortSignal.any([run.signal, this.#closing.signal]);
    const isAsked = stage.some((step) => step.isAsked);
    const refusal = isAsked && !signal.aborted ? await this.#ask(stage, signal).catch(asOwnError) : undefined;
    if (refusal && !signal.aborted) {
      this.#leaveOut(stage, refusal);
      return run.stop(
        new CodemodeError(refusal.code, refusal.message, { isUnapproved: refusal.code === "policy" }),
      );
    }
    for (const [index, step] of stage.entries()) {
      const { number, call, row, waiter } = step;
      if (signal.aborted) {
        const ended = new CodemodeError("cancelled", "Its run ended before it was sent.");
        return this.#leaveOut(stage.slice(index), ended);
      }
      const sending = this.#gate.sendPlanned(row, call, waiter ? call.signal : run.signal);
      const error = await sending.then((answered) => this.#take(step, answered)).catch(asOwnError);
      this.#ended = number;
      if (error)
        this.#onFailure(step, stage.slice(index + 1), `Write #${index + 1} of the plan failed`, error);
      sending.then(waiter?.resolve, waiter?.reject ?? (() => {}));
      if (error) return;
    }
  }

  #onFailure(failed: Step, rest: Step[], what: string, error: CodemodeError): void {
    this.#leaveOut(rest, new CodemodeError("policy", `${what}, so this one was not sent.`));
    if ([failed, ...rest, ...this.#steps.slice(this.#staged)].every(({ waiter }) => waiter)) return;
    this.#scope.run.stop(
      new CodemodeError(error.code, `${what}, so the run stopped. ${error.message}`, error.details),
    );
  }

  /** Throws if the tool said no. */
  #take(step: Step, answered: Answered): undefined {
    if (answered.result.isError)
      unwrap(answered.record.tool, answered.result, this.#scope.run.generation.settings.maxNesting);
    step.answered = answered;
  }

  /** Rejects unless the stage was approved. */
  async #ask(stage: Step[], signal: AbortSignal): Promise<void> {
    const { run } = this.#scope;
    const { Differ } = await import("./diffs.ts");
    const differ = new Differ(run.calls.made, run.generation.settings.maxNesting);
    for (const { row, call } of stage) {
      // The stage before may have been on its way when this write was collected.
      if (call.isOpen)
        run.calls.amend(row, { ...this.shown(call.args, stage[0]!.number - 1), key: undefined });
      const diffs = differ.of(call.tool.server, row.arguments ?? {});
      if (diffs.length > 0) run.calls.amend(row, { diffs });
    }
    const rows = stage.map(({ row }) => row);
    if (!run.isDry) return this.#gate.approvals.ofPlan(rows, signal);
    run.plan = planFrom(rows);
    throw new CodemodeError("policy", "This was a dry run, so no write was sent.");
  }

  #leaveOut(steps: Step[], error: CodemodeError): void {
    for (const { number, row, waiter } of steps) {
      this.#ended = number;
      this.#gate.refuse(row, error, row.tool, "unsent");
      waiter?.reject(error);
    }
  }
}

function asOwnError(error: unknown): CodemodeError {
  return error instanceof CodemodeError ? error : new CodemodeError("upstream", messageOf(error));
}
