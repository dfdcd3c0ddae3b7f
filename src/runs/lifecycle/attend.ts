import { CodemodeError } from "../../core/errors.ts";
import type { Route } from "../../core/questions.ts";
import type { LogLevel } from "../../core/log.ts";
import type { Answer, Progress, Question } from "../../core/source.ts";
import { timerDelay } from "../../platform/timer.ts";
import type { OpenQuestion } from "../approvals/questions.ts";
import type { Outcome } from "./outcome.ts";

export interface Asker {
  /** How the answer to this question comes. */
  routeOf(question: Question): Route;
  ask(question: Question, closed: AbortSignal): Promise<Answer>;
}

/**
 * Where a run's host is. It is "waiting" while the request that started the run has had no reply, "asking" while it
 * puts the run's question to its user, "away" once it has heard that the run goes on, and "told" once it knows the end.
 */
export type Host = "waiting" | "asking" | "away" | "told";

/** A door that is waiting for a run. */
export interface Watcher {
  /** Aborts when nobody is waiting any more. */
  signal?: AbortSignal;
  /** How long to wait before answering with the output so far. */
  patienceMs?: number;
  /** Puts a question to the user. Without it or `showElsewhere`, a question ends the wait. */
  asker?: Asker | undefined;
  /** If the host cannot ask a question, this shows it in another place while the wait goes on. Gives false if it fails. */
  showElsewhere?(open: OpenQuestion): Promise<boolean> | undefined;
  onOutput?(text: string, stream: "stdout" | "stderr"): void;
  /** Hears the same output before it is read as UTF-8. */
  onBytes?(bytes: Uint8Array, stream: "stdout" | "stderr"): void;
  /** Gives the next piece of the script's standard input, and an empty one at its end. */
  readInput?(signal: AbortSignal): Promise<Uint8Array>;
  onLog?(level: LogLevel, message: string): void;
  onProgress?(progress: Progress): void;
  /** The run's state has changed: it ended, or was parked or released. */
  onChange?(): void;
}

/** A run as a door sees it, whether this gateway runs it or only the store knows it. */
export interface Attended {
  readonly id: string;
  readonly job: string;
  /** In milliseconds since 1970. */
  readonly startedAt: number;
  readonly endedAt: number | undefined;
  readonly watchers: Set<Watcher>;
  readonly end: object | undefined;
  readonly question: OpenQuestion | undefined;
  /** Infinite while its clock stands still. */
  readonly endsInMs: number;
  readonly host: Host;
  stop(reason: CodemodeError): void | Promise<void>;
  /** Set where the run's watchers are told of changes only while it is followed. */
  follow?(): () => void;
  /** Call it before a reply gives out the id of a run that has not ended. It brings the store up to date. */
  leave(host: "asking" | "away"): Promise<void>;
  /** The facts for a reply. Reading them changes nothing. */
  report(): Outcome;
  /** Await it before the last report goes out. The next report leaves out its output, files and notes. */
  markTold(): Promise<void>;
}

/** A run this close to its deadline is waited for: its end is more use than "still running". */
const LAST_STRETCH_MS = 3000;
/** However long the user took to answer, the run gets this long to finish within the same reply. */
const AFTER_ANSWER_MS = 5000;

/** Waits until there is something to tell: the run has ended, `watcher` cannot put a question, or time is up. */
export function attend(run: Attended, watcher: Watcher): Promise<void> {
  return new Promise((resolve) => {
    const { signal, asker, showElsewhere, patienceMs = Infinity } = watcher;
    const giveUpAt = performance.now() + patienceMs;
    let timer: NodeJS.Timeout | undefined;
    const unfollow = run.follow?.();
    let asked: OpenQuestion | undefined;

    const leave = (): void => {
      clearTimeout(timer);
      run.watchers.delete(waiting);
      unfollow?.();
      signal?.removeEventListener("abort", onAbort);
      resolve();
    };
    const onAbort = (): void => {
      // A long run goes on when the host gives up a later wait for it. Only `cancel` stops it.
      if (run.host === "away") leave();
      else void run.stop(new CodemodeError("cancelled", "Cancelled by the host."));
    };
    const waitFor = (delayMs: number): void => {
      clearTimeout(timer);
      if (delayMs === Infinity) return;
      timer = setTimeout(() => {
        if (run.endsInMs > LAST_STRETCH_MS) leave();
        else if (!run.end) timer = setTimeout(leave, LAST_STRETCH_MS * 2);
      }, timerDelay(delayMs));
    };
    const waitOn = (): void => {
      if (run.watchers.has(waiting)) waitFor(Math.max(giveUpAt - performance.now(), AFTER_ANSWER_MS));
    };
    /** Gives false if the question still waits and is shown nowhere, so that a reply must say how to answer. */
    const show = async (open: OpenQuestion): Promise<boolean> =>
      (await showElsewhere?.(open)) === true || open.closed.aborted;
    const put = async (open: OpenQuestion, { ask, routeOf }: Asker): Promise<void> => {
      clearTimeout(timer);
      try {
        void open.markShown();
        await open.answer(await ask(open.question, open.closed), routeOf(open.question));
      } catch {
        // The host could not ask after all.
        if (!open.closed.aborted) {
          waitOn();
          if (!(await show(open))) leave();
          return;
        }
      }
      if (!run.question) waitOn();
    };
    const offer = async (open: OpenQuestion): Promise<void> => {
      if (!(await show(open)) && !open.isAnnounced) leave();
    };
    const onChange = (): void => {
      const open = run.question;
      if (run.end) return leave();
      if (!open || open === asked) return;
      asked = open;
      void (asker ? put(open, asker) : offer(open));
    };

    const waiting: Watcher = { ...watcher, onChange };
    run.watchers.add(waiting);
    waitFor(patienceMs);
    signal?.addEventListener("abort", onAbort);
    if (signal?.aborted) onAbort();
    onChange();
  });
}
