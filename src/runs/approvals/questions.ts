import { randomUUID } from "node:crypto";
import type { CallRecord } from "../../core/calls.ts";
import {
  type AdmittedBy,
  type Ending,
  type Given,
  isForHost,
  type QuestionRecord,
  type Route,
} from "../../core/questions.ts";
import type { Answer, FormAnswer, Question } from "../../core/source.ts";
import { mailbox, type Worded } from "../../ledger/mailbox.ts";
import { messageOf } from "../../platform/errors.ts";
import { timerDelay } from "../../platform/timer.ts";
import { isInterruption } from "../lifecycle/run-error.ts";
import type { Generation, Runtime } from "../runtime.ts";
import { answer, type Answerer, mayAnswerOwn } from "./answer.ts";
import { needsApprover } from "./approvers.ts";
import type { Asked } from "./wording.ts";

/** A question that a run is parked on. */
export interface OpenQuestion extends Worded {
  /** Aborts once the question is closed, whoever answered. */
  readonly closed: AbortSignal;
  /** Gives the reason if `codemode approve` cannot find the question. */
  readonly posted: Promise<string | void>;
  /** Whether a reply has told the host about it. */
  isAnnounced: boolean;
  announce(): Promise<void>;
  markShown(): Promise<void>;
  /** Takes an answer from the run's own caller. */
  answer(answer: Answer, route: Route): Promise<void>;
}

/** What the questions need of their run. */
interface Parked {
  readonly id: string;
  readonly job: string;
  readonly spec: {
    caller: string | undefined;
    retry?: object;
    admission?: { by: AdmittedBy };
  };
  readonly signal: AbortSignal;
  readonly runtime: Runtime;
  readonly generation: Generation;
  readonly keeper: { save(): Promise<void> };
}

type Subject = { subject: string; asks: QuestionRecord["asks"]; rows?: CallRecord[] };

/** One run's questions to the user, one at a time. */
export class Questions {
  open: OpenQuestion | undefined;
  /** Once the user has let a question expire, the run is not parked again. */
  isUnattended = false;
  /** Closes the open question, if there is one, with no answer. */
  close = (): void => {};
  #last: Promise<unknown> = Promise.resolve();
  #hasAsked = false;
  /** Spent on questions that the script took back. The run's clock stood still, so they count here. */
  #unansweredMs = 0;
  readonly #run: Parked;
  readonly #onChange: () => void;

  constructor(run: Parked, onChange: () => void) {
    this.#run = run;
    this.#onChange = onChange;
  }

  /** Runs `step` when the earlier ones have ended, so that it can rely on their answers. */
  inTurn<T>(step: () => Promise<T>): Promise<T> {
    const result = this.#last.then(step);
    this.#last = result.catch(() => {});
    return result;
  }

  /** Puts a question that is no approval, such as a server's own. Call it within `inTurn`. */
  async askForm(question: Question, subject: string, signal: AbortSignal): Promise<FormAnswer> {
    const answered = await this.ask({ subject, asks: { kind: "form", question } }, signal);
    if (!answered) return { action: "cancel" };
    // A program that answers through the library shows no form, and relies on the defaults.
    return { ...answered.given.answer, isWhole: answered.given.route !== "library" };
  }

  /** Parks the run. Gives nothing if nobody answers. Call it within `inTurn`. */
  async ask(about: Subject, signal: AbortSignal): Promise<{ token: string; given: Given } | undefined> {
    const { worded } = await import("./wording.ts");
    if (this.isUnattended || signal.aborted) return undefined;
    const timeoutMs = this.#run.generation.settings.approvalTimeout * 1000 - this.#unansweredMs;
    const record = this.#recordOf(about, timeoutMs);
    const sinceMs = performance.now();
    const asked = worded(record, about.rows ?? [], this.#run.runtime.store);
    const given = await this.#park(record, asked, timeoutMs, signal);
    this.#unansweredMs = signal.aborted ? this.#unansweredMs + performance.now() - sinceMs : 0;
    return given && { token: record.token, given };
  }

  #recordOf({ subject, asks }: Subject, timeoutMs: number): QuestionRecord {
    const { id, job, spec, generation, runtime } = this.#run;
    const { audit, auditRetention, maxAuditSize } = generation.settings;
    const byOthers = needsApprover(spec.caller, generation, runtime.generation);
    // An answer that names only the job cannot be meant for an earlier question if there was none.
    const isShown = !this.#hasAsked && !spec.retry;
    this.#hasAsked = true;
    return {
      token: randomUUID(),
      run: id,
      job,
      caller: spec.caller,
      admittedBy: spec.admission?.by,
      subject,
      asks: asks.kind === "form" ? asks : { ...asks, byOthers },
      expiresAt: Date.now() + timeoutMs,
      isShown,
      audit: audit ? { auditRetention, maxAuditSize } : undefined,
    };
  }

  async #park(
    record: QuestionRecord,
    asked: Asked,
    timeoutMs: number,
    signal: AbortSignal,
  ): Promise<Given | undefined> {
    const { keeper, generation, runtime } = this.#run;
    const { store } = runtime;
    const closing = new AbortController();
    let close!: (given?: Given) => void;
    const answered = new Promise<Given | undefined>((resolve) => (close = resolve));
    const look = async (): Promise<void> => {
      const given = await store.questions.answerTo(record);
      if (given) close(given);
    };
    const give = async (reply: Answer, who: Answerer): Promise<void> => {
      try {
        await stored;
        await answer(asked, reply, who, generation.audit);
        await look();
      } catch {
        // While the store is down nobody else can answer, and a write will still not leave unrecorded.
        close({ answer: reply, ...who, at: Date.now() });
      }
    };

    // The rows go first, since whoever finds the question words it from those.
    const stored = keeper.save().then(() => store.questions.post(record));
    const posting = stored.then(() => undefined, messageOf);
    const mailed = store.kind === "file" ? undefined : postToMailbox(asked, give);
    const markShown = async (): Promise<void> => {
      await Promise.allSettled([
        stored.then(() => store.questions.markShown(record)),
        mailed && mailbox.markShown(record),
      ]);
    };
    const open: OpenQuestion = {
      ...asked,
      closed: closing.signal,
      posted: store.kind === "memory" ? Promise.resolve(mailed?.problem) : posting,
      isAnnounced: false,
      markShown,
      announce: () => ((open.isAnnounced = true), markShown()),
      answer: async (reply, route) => {
        // A host may have given an answer that holds no choice by itself, so no person is named for it.
        const mayBeHosts = route === "host" && isForHost(asked.question) && !reply.content?.decision;
        const by = mayBeHosts ? "the host" : record.caller;
        if (mayAnswerOwn(asked.question, reply)) await give(reply, { route, by });
      },
    };
    const unwatch = store.watch(record.job, () => void look().catch(() => {}));
    const timer = setTimeout(() => ((this.isUnattended = true), close()), timerDelay(timeoutMs));
    signal.addEventListener("abort", () => close(), { signal: closing.signal });
    this.open = open;
    this.close = close;
    this.#onChange();

    const given = await answered;
    closing.abort();
    clearTimeout(timer);
    unwatch();
    mailed?.withdraw?.();
    this.open = undefined;
    // An approval stays in the store with its answer, or to be answered while no gateway has the run.
    const stays = record.asks.kind !== "form" && (given || isInterruption(this.#run.signal.reason));
    const ending = this.#endingOf(given, signal);
    if (!stays) stored.then(() => store.questions.withdraw(record, ending)).catch(() => {});
    this.#onChange();
    return given;
  }

  #endingOf(given: Given | undefined, signal: AbortSignal): Ending {
    const at = given?.at ?? Date.now();
    if (given)
      return {
        how: given.answer.action === "accept" ? "answered" : "declined",
        by: given.by,
        route: given.route,
        at,
      };
    if (this.isUnattended) return { how: "expired", at };
    return { how: signal.aborted && !this.#run.signal.aborted ? "dropped" : "closed", at };
  }
}

function postToMailbox(
  { box: _box, store: _store, ...question }: Asked,
  give: (reply: Answer, who: Answerer) => Promise<void>,
): { withdraw?: () => void; problem?: string } {
  const onAnswer = ({ answer: reply, by, route = "approve", exception }: Given): void =>
    void give(reply, { by, route, exception });
  try {
    return { withdraw: mailbox.post(question, onAnswer) };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}
