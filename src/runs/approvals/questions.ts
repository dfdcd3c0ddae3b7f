import { randomUUID } from "node:crypto";
import { messageOf } from "../../platform/errors.ts";
import { isObject } from "../../platform/json.ts";
import { isForOthers, isRefusal, type QuestionRecord } from "../../core/records.ts";
import type { RunStore } from "../../core/run-store.ts";
import type { Answer, Question } from "../../core/source.ts";
import { timerDelay } from "../../platform/timer.ts";

/** A question that a run is parked on. */
export interface OpenQuestion extends Omit<QuestionRecord, "answer"> {
  /** Aborts once the question is closed, whoever answered. */
  readonly closed: AbortSignal;
  /** Gives the reason if `codemode approve` cannot find the question. */
  readonly posted: Promise<string | void>;
  answer(answer: Answer): void | Promise<unknown>;
  /** Whether a reply has told the host about it. */
  announced: boolean;
}

type Asker = Pick<QuestionRecord, "run" | "caller"> & { journal: string };

const NO_ANSWER: Answer = { action: "cancel" };

/** Takes the answers that come through the caller's own host. An approver's come through the store. */
export function fromHost(question: Question, take: OpenQuestion["answer"]): OpenQuestion["answer"] {
  return (answer) => (isForOthers(question) && !isRefusal(answer) ? undefined : take(answer));
}

/** One run's questions to the user, one at a time. */
export class Questions {
  open: OpenQuestion | undefined;
  /** Once the user has let a question expire, the run is not parked again. */
  isUnattended = false;
  #last: Promise<unknown> = Promise.resolve();
  /** Spent on questions that the script took back. The run's clock stood still, so they count here. */
  #unansweredMs = 0;
  readonly #asker: Asker;
  readonly #store: RunStore;
  readonly #timeoutMs: number;
  readonly #onChange: () => void;
  readonly #isInterrupted: () => boolean;
  readonly #needsOthers: () => boolean;

  constructor(
    asker: Asker,
    store: RunStore,
    timeoutMs: number,
    onChange: () => void,
    isInterrupted: () => boolean,
    needsOthers: () => boolean,
  ) {
    this.#asker = asker;
    this.#store = store;
    this.#timeoutMs = timeoutMs;
    this.#onChange = onChange;
    this.#isInterrupted = isInterrupted;
    this.#needsOthers = needsOthers;
  }

  /** Runs `step` when the earlier ones have ended, so that it can rely on their answers. */
  inTurn<T>(step: () => Promise<T>): Promise<T> {
    const result = this.#last.then(step);
    this.#last = result.catch(() => {});
    return result;
  }

  /** Parks the run, unless an earlier try was given an answer under `key`. Call it within `inTurn`. */
  async ask(question: Question, subject: string, signal: AbortSignal, key?: string): Promise<Answer> {
    const { run, journal } = this.#asker;
    const earlier =
      key && journal !== run && (await this.#store.lasting?.takeAnswer(journal, key).catch(() => {}));
    if (earlier) return earlier;
    if (this.isUnattended || signal.aborted) return NO_ANSWER;
    if (isObject(question.approval) && this.#needsOthers())
      question = { ...question, approval: { ...question.approval, byOthers: true } };
    return new Promise((resolve) => {
      const expiresAt = Date.now() + this.#timeoutMs - this.#unansweredMs;
      const record = { ...this.#asker, token: randomUUID(), subject, question, key, expiresAt };
      const closing = new AbortController();
      const sinceMs = performance.now() - this.#unansweredMs;
      const answer = (given: Answer): void => {
        if (closing.signal.aborted) return;
        closing.abort();
        clearTimeout(timer);
        this.#store.withdraw(record, given.action === "cancel" && this.#isInterrupted()).catch(() => {});
        this.#unansweredMs = signal.aborted ? performance.now() - sinceMs : 0;
        this.open = undefined;
        this.#onChange();
        resolve(given);
      };
      const timer = setTimeout(
        () => {
          this.isUnattended = true;
          answer(NO_ANSWER);
        },
        timerDelay(this.#timeoutMs - this.#unansweredMs),
      );
      signal.addEventListener("abort", () => answer(NO_ANSWER), { signal: closing.signal });
      const posted = this.#store.post(record, answer).catch(messageOf);
      this.open = {
        ...record,
        closed: closing.signal,
        posted,
        answer: fromHost(question, answer),
        announced: false,
      };
      this.#onChange();
    });
  }
}
