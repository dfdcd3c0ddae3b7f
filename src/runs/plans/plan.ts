// A plan holds writes back until the user has seen them together. A stage is the writes collected since the last
// one ended. What is asked about is built from the very calls that are then sent, in order, and each of those passes
// the gate again with its placeholders filled in. The script went on as if each write had succeeded, so a failure
// stops the run, unless the script was waiting for that write and all after it.
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Decision, Refusal } from "../../core/audit.ts";
import { CodemodeError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import { type Json, mapValues, stringifyJson } from "../../platform/json.ts";
import type { Handler, Service } from "../../core/sandbox.ts";
import { count } from "../../platform/text.ts";
import { choiceOf } from "../approvals/approvals.ts";
import type { Answered, Call, Collected, Collector, RunCalls } from "../calls/call.ts";
import { unwrap } from "../calls/unwrap.ts";
import type { Run } from "../run.ts";
import { Placeholders } from "./placeholders.ts";

/** The requests by which a script starts to use a file. */
const USES_PATH = /^fs\.(stat|list|open|set|remove|rename|make_folder)$/;

interface Step {
  number: number;
  call: Call;
  isAsked: boolean;
  answered?: Answered;
  /** Set where the script waits for the outcome. */
  waiter?: { resolve(answered: Answered): void; reject(error: unknown): void };
}

type Send = (planned: Call, signal: AbortSignal, decision: Decision) => Promise<Answered>;
type Refuse = (call: Call, decision: Refusal, error: string) => void;

export function isPlanned({ spec, generation: { settings, policies } }: Run): boolean {
  return spec.options.plan === true || (settings.approve === "plan" && policies.of(spec.caller).mayAsk);
}

export class Plan implements Collector {
  readonly mark: string;
  readonly hasPlaceholder: (value: Json) => boolean;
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
  readonly #placeholders: Placeholders;
  readonly #calls: RunCalls;
  readonly #send: Send;
  readonly #refuse: Refuse;

  constructor(calls: RunCalls, send: Send, refuse: Refuse) {
    const { id, generation } = calls.run;
    this.#placeholders = new Placeholders(
      id,
      (number) => this.#steps[number - 1]?.answered,
      generation.settings.maxNesting,
    );
    this.mark = this.#placeholders.mark;
    this.hasPlaceholder = (value) => this.#placeholders.isIn(value);
    [this.#calls, this.#send, this.#refuse] = [calls, send, refuse];
  }

  fill<Value extends Json>(value: Value): Value {
    return this.#placeholders.fill(value);
  }

  holdsUp({ tool, isOpen, args }: Call): boolean {
    if (this.#ended === this.#steps.length) return isOpen === true;
    const isLate = this.#lastWithFiles > this.#ended && this.#usesFiles(tool, args);
    return isOpen === true || isLate || (this.#lastTo.get(tool.server) ?? 0) > this.#ended;
  }

  takes(isAsked: boolean): boolean {
    return isAsked || this.#calls.run.spec.options.plan === true || this.#ended < this.#steps.length;
  }

  async collect(call: Call, isAsked: boolean): Promise<Answered | Collected> {
    const { run, sandbox } = this.#calls;
    const step: Step = {
      number: this.#steps.length + 1,
      call,
      isAsked: isAsked || run.spec.options.plan === true,
    };
    this.#steps.push(step);
    this.#lastTo.set(call.tool.server, step.number);
    if (this.#usesFiles(call.tool, call.args)) this.#lastWithFiles = step.number;
    call.turn.pass();
    if (!call.written.isWatched) return { write: step.number };
    // The other calls of a gather join the stage first.
    const isWaiting = sandbox.untilIdle().then(() => nextTurn());
    isWaiting.then(() => this.settle(step.number)).catch(() => {});
    return new Promise((resolve, reject) => (step.waiter = { resolve, reject }));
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
    this.#calls.run.signal.throwIfAborted();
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
    const unsent = this.#steps.filter(({ call }) => call.decision === "unsent").length;
    if (unsent > 0)
      this.#calls.run.notes.add(`${count(unsent, "collected write was", "collected writes were")} not sent.`);
  }

  #usesFiles(tool: Call["tool"], args: Json): boolean {
    const { generation, spec } = this.#calls.run;
    const { folders, hostFolders } = generation.workspaceOf(spec.caller);
    const text = stringifyJson(args);
    const paths = [...folders, ...Object.entries(hostFolders).flat()];
    return tool.usesFiles === true || paths.some((path) => text.includes(JSON.stringify(path).slice(1, -1)));
  }

  async #askAndSend(stage: Step[]): Promise<void> {
    const { run } = this.#calls;
    const signal = AbortSignal.any([run.signal, this.#closing.signal]);
    const isAsked = stage.some((step) => step.isAsked);
    const refusal = isAsked && !signal.aborted ? await this.#ask(stage, signal).catch(asOwnError) : undefined;
    if (refusal && !signal.aborted) {
      this.#leaveOut(stage, "declined", refusal);
      return run.stop(refusal);
    }
    for (const [index, step] of stage.entries()) {
      const { number, call, waiter } = step;
      if (signal.aborted)
        return this.#leaveOut(
          stage.slice(index),
          "unsent",
          new CodemodeError("cancelled", "Its run ended before it was sent."),
        );
      const sending = this.#send(call, waiter ? call.signal : run.signal, isAsked ? "approved" : "allowed");
      const error = await sending.then((answered) => this.#take(step, answered)).catch(asOwnError);
      this.#ended = number;
      const rest = error ? stage.slice(index + 1) : [];
      const what = `Write #${index + 1} of the plan failed`;
      if (error)
        this.#leaveOut(rest, "unsent", new CodemodeError("policy", `${what}, so this one was not sent.`));
      if (error && [step, ...rest, ...this.#steps.slice(this.#staged)].some((each) => !each.waiter))
        run.stop(
          new CodemodeError(error.code, `${what}, so the run stopped. ${error.message}`, error.details),
        );
      sending.then(waiter?.resolve, waiter?.reject ?? (() => {}));
      if (error) return;
    }
  }

  /** Throws if the tool said no. */
  #take(step: Step, answered: Answered): undefined {
    if (answered.result.isError)
      unwrap(answered.record.tool, answered.result, this.#calls.run.generation.settings.maxNesting);
    step.answered = answered;
  }

  /** Gives the error for a plan that was not approved. */
  async #ask(stage: Step[], signal: AbortSignal): Promise<CodemodeError | undefined> {
    const { run } = this.#calls;
    const { questionAbout } = await import("./question.ts");
    const shown = stage.map(({ call }) => ({
      tool: call.tool,
      // The stage before may have been on its way when this write was collected.
      ...this.#placeholders.show(this.fill(call.args), stage[0]!.number - 1),
    }));
    const { question, key } = questionAbout(shown, run);
    const subject = `approval of a plan of ${count(stage.length, "write")}`;
    const answer = await run.questions.inTurn(() => run.questions.ask(question, subject, signal, key));
    if (choiceOf(answer) !== "deny") return undefined;
    const cause = run.questions.isUnattended
      ? 'Nobody approved the plan in time (the "approvalTimeout" setting)'
      : "The user did not approve the plan";
    const message = `${cause}, so its ${count(stage.length, "write was", "writes were")} not sent. Ask the user before you try again.`;
    return new CodemodeError("policy", message, { isPlanDeclined: true });
  }

  #leaveOut(steps: Step[], decision: Refusal, error: CodemodeError): void {
    for (const { number, call, waiter } of steps) {
      this.#ended = number;
      call.decision = decision;
      this.#refuse(
        { ...call, args: this.#placeholders.show(call.args, 0).arguments },
        decision,
        error.message,
      );
      waiter?.reject(error);
    }
  }
}

function asOwnError(error: unknown): CodemodeError {
  return error instanceof CodemodeError ? error : new CodemodeError("upstream", messageOf(error));
}
