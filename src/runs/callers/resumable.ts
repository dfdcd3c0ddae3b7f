import { CodemodeError } from "../../core/errors.ts";
import { FIXED_LIMITS } from "../../core/limits.ts";
import { hasEnded, type RunRecord } from "../../core/records.ts";
import type { RunStore } from "../../core/run-store.ts";
import { attend, type Attended } from "../attend.ts";
import type { Run, RunSpec } from "../run.ts";
import { StoredRun } from "../stored-run.ts";

/** One caller's runs that `resume` can name. Any id of a chain of retries stands for its last try. */
export class Resumable {
  readonly going = new Set<Run>();
  /** Runs that have ended, until a reply has told how. The oldest is first. */
  #untold: Run[] = [];
  readonly #caller: string | undefined;
  readonly #store: RunStore;

  constructor(caller: string | undefined, store: RunStore) {
    this.#caller = caller;
    this.#store = store;
  }

  async find(id: string): Promise<Attended> {
    const going = [...this.going].find((run) => run.id === id);
    if (going) return going;
    const record = await this.#latestTry(id);
    const own = [...this.going, ...this.#untold].find((run) => run.id === record.id);
    return own && record.status !== "interrupted" ? own : StoredRun.of(record, this.#store);
  }

  /** What a retry of run `id` starts from. Starting from an earlier try would repeat the later tries' writes. */
  async toRetry(id: string): Promise<NonNullable<RunSpec["retries"]>> {
    await [...this.going].find((run) => run.id === id)?.keep();
    const run = await this.#latestTry(id);
    if (hasEnded(run) && run.status !== "done") return { run, calls: await this.#store.calls(run.journal) };
    const which = run.id === id ? `Run ${id}` : `Run ${id} was retried as ${run.id}, which`;
    const next =
      run.status === "done"
        ? "succeeded, so there is nothing to retry. Send new work without resume."
        : `has not ended. Wait for it with just resume="${run.id}", or add cancel=true to stop it.`;
    throw new CodemodeError("resume", `${which} ${next} Nothing was run.`);
  }

  /** The run that an earlier copy of this request started, if its host never heard of it. */
  async takeUnanswered(request: string): Promise<RunRecord | undefined> {
    // A host resends at once, so the run whose stream broke may still be stopping.
    for (const run of this.going)
      if (run.spec.request === request && run.isCutOff && run.signal.aborted) await attend(run, {});
    return this.#store.lasting?.takeUnanswered(this.#caller, request).catch(() => undefined);
  }

  onEnd(run: Run): void {
    this.going.delete(run);
    this.#untold = [...this.#untold.filter((each) => !each.isReported), run].slice(
      -FIXED_LIMITS.resumableRuns,
    );
  }

  /** Another caller's id gets the same answer as one that never was. */
  async #latestTry(id: string): Promise<RunRecord> {
    const record = await this.#store.latestTry(this.#caller, id);
    if (record) return record;
    throw new CodemodeError(
      "resume",
      `No run ${JSON.stringify(id.slice(0, 40))} can be resumed here: it has expired or succeeded, or the gateway ` +
        `${this.#store.lasting ? "uses another store" : "has restarted"}. Nothing was run. ` +
        "Check which writes happened, then send the code without resume.",
    );
  }
}
