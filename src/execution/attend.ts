import { CodemodeError } from "../core/errors.ts";
import { timerDelay } from "../core/timer.ts";
import type { OpenQuestion } from "./questions.ts";
import type { Run, Watcher } from "./run.ts";

/** A run this close to its deadline is waited for: its end is more use than "still running". */
const LAST_STRETCH_MS = 3000;
/** However long the user took to answer, the run gets this long to finish within the same reply. */
const AFTER_ANSWER_MS = 5000;

/** Waits until there is something to tell: the run's end, a question that `watcher` cannot put, or its patience's. */
export function attend(run: Run, watcher: Watcher): Promise<void> {
  return new Promise((resolve) => {
    const { signal, ask, patienceMs = Infinity } = watcher;
    const giveUpAt = performance.now() + patienceMs;
    let timer: NodeJS.Timeout | undefined;
    let asked: OpenQuestion | undefined;

    const leave = (): void => {
      clearTimeout(timer);
      run.watchers.delete(waiting);
      signal?.removeEventListener("abort", onAbort);
      resolve();
    };
    const onAbort = (): void => {
      // Giving up on a later wait is no reason to lose a long run. `cancel` stops those.
      if (run.isInBackground) leave();
      else run.stop(new CodemodeError("cancelled", "Cancelled by the host."));
    };
    const waitFor = (delayMs: number): void => {
      clearTimeout(timer);
      if (delayMs === Infinity) return;
      timer = setTimeout(() => {
        if (run.clock.endsInMs > LAST_STRETCH_MS && !run.signal.aborted) leave();
        else if (!run.end) timer = setTimeout(leave, LAST_STRETCH_MS * 2);
      }, timerDelay(delayMs));
    };
    const put = async (open: OpenQuestion, askUser: NonNullable<Watcher["ask"]>): Promise<void> => {
      asked = open;
      clearTimeout(timer);
      try {
        open.answer(await askUser(open.question, open.closed));
      } catch {
        // The host could not ask after all, so the reply says how else to answer.
        if (!open.closed.aborted) return leave();
      }
      if (run.watchers.has(waiting) && !run.questions.open) {
        waitFor(Math.max(giveUpAt - performance.now(), AFTER_ANSWER_MS));
      }
    };
    const onChange = (): void => {
      const { open } = run.questions;
      if (run.end) leave();
      else if (open && ask && open !== asked) void put(open, ask);
      else if (open && !ask && !open.announced) leave();
    };

    const waiting: Watcher = { ...watcher, onChange };
    run.watchers.add(waiting);
    waitFor(patienceMs);
    signal?.addEventListener("abort", onAbort);
    if (signal?.aborted) onAbort();
    onChange();
  });
}
