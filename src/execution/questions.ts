import { randomUUID } from "node:crypto";
import type { Answer, Question } from "../core/source.ts";
import { timerDelay } from "../core/timer.ts";

/** A question that a run is parked on. */
export interface OpenQuestion {
  /** Proves that an answer is to this question. It is never shown to a script or a model. */
  readonly token: string;
  readonly question: Question;
  /** What is at stake, in a few words. */
  readonly subject: string;
  /** Aborts once the question is closed, whoever answered. */
  readonly closed: AbortSignal;
  answer(answer: Answer): void;
  /** Whether a reply has told the host about it. */
  announced: boolean;
}

/** Where `codemode approve`, in another process, finds a question and leaves the answer. */
export interface Mailbox {
  post(run: string, question: OpenQuestion, caller?: string): void;
}

const NO_ANSWER: Answer = { action: "cancel" };

/** One run's questions to the user, one at a time. */
export class Questions {
  open: OpenQuestion | undefined;
  /** Once the user has let a question expire, the run is not parked again. */
  isUnattended = false;
  #last: Promise<unknown> = Promise.resolve();
  /** Spent on questions that the script took back. The run's clock stood still, so they count here. */
  #unansweredMs = 0;
  readonly #timeoutMs: number;
  readonly #onChange: () => void;

  constructor(timeoutMs: number, onChange: () => void) {
    this.#timeoutMs = timeoutMs;
    this.#onChange = onChange;
  }

  /** Runs `step` when the earlier ones have ended, so that it can rely on their answers. */
  inTurn<T>(step: () => Promise<T>): Promise<T> {
    const result = this.#last.then(step);
    this.#last = result.catch(() => {});
    return result;
  }

  /** Parks the run. Call it within `inTurn`. */
  ask(question: Question, subject: string, signal: AbortSignal): Promise<Answer> {
    if (this.isUnattended || signal.aborted) return Promise.resolve(NO_ANSWER);
    return new Promise((resolve) => {
      const closing = new AbortController();
      const sinceMs = performance.now() - this.#unansweredMs;
      const answer = (given: Answer): void => {
        if (closing.signal.aborted) return;
        closing.abort();
        clearTimeout(timer);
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
      this.open = {
        token: randomUUID(),
        question,
        subject,
        closed: closing.signal,
        answer,
        announced: false,
      };
      this.#onChange();
    });
  }
}
