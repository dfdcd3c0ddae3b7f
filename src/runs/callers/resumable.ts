import { CodemodeError } from "../../core/errors.ts";
import { FIXED_LIMITS } from "../../core/limits.ts";
import { hasEnded, type Job } from "../../core/records.ts";
import type { Attended } from "../lifecycle/attend.ts";
import type { Run } from "../lifecycle/run.ts";
import { StoredRun } from "../lifecycle/stored-run.ts";
import type { Runtime } from "../runtime.ts";

/** One caller's runs that `resume` can name. Any id of a job stands for its last try. */
export class Resumable {
  readonly going = new Set<Run>();
  /** Runs that have ended, until a reply has told how. The oldest is first. */
  #untold: Run[] = [];
  readonly #caller: string | undefined;
  readonly #runtime: Runtime;

  constructor(caller: string | undefined, runtime: Runtime) {
    this.#caller = caller;
    this.#runtime = runtime;
  }

  async find(id: string): Promise<Attended> {
    const going = [...this.going].find((run) => run.id === id);
    if (going) return going;
    const job = await this.#jobOf(id);
    const own = [...this.going, ...this.#untold].find((run) => run.id === job.last.id);
    return own && job.last.status !== "interrupted" ? own : StoredRun.of(job, this.#runtime);
  }

  /** The job that a retry of run `id` goes on with. */
  async toRetry(id: string): Promise<Job> {
    await [...this.going]
      .find((run) => run.id === id)
      ?.keeper.save()
      .catch(() => {});
    const job = await this.#jobOf(id);
    const { last } = job;
    if (hasEnded(last) && last.status !== "done" && !last.previews) return job;
    const which = last.id === id ? `Run ${id}` : `Run ${id} was retried as ${last.id}, which`;
    const next = last.previews
      ? `was a dry run of run ${last.previews}. Resume that one.`
      : last.status === "done"
        ? `succeeded, so there is nothing to retry. To get its result, send just resume="${last.id}".`
        : `has not ended. Wait for it with just resume="${last.id}", or add cancel=true to stop it.`;
    throw new CodemodeError("resume", `${which} ${next} Nothing was run.`);
  }

  onEnd(run: Run): void {
    this.going.delete(run);
    this.#untold = [...this.#untold.filter(({ host }) => host !== "told"), run].slice(
      -FIXED_LIMITS.untoldRuns,
    );
  }

  /** Another caller's id gets the same answer as one that never was. */
  async #jobOf(id: string): Promise<Job> {
    const { store } = this.#runtime;
    const job = await store.jobs.take(this.#caller, id);
    if (job) return job;
    throw new CodemodeError(
      "resume",
      `No run ${JSON.stringify(id.slice(0, 40))} can be resumed here: it has expired, or the gateway ` +
        `${store.kind === "memory" ? "has restarted" : "uses another store"}. Nothing was run. ` +
        "Check which writes happened, then send the code without resume.",
    );
  }
}
