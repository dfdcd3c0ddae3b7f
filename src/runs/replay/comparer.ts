import type { CallRecord } from "../../core/calls.ts";
import type { Sandbox } from "../../core/sandbox.ts";
import type { Turn } from "../../platform/queue.ts";
import type { Call } from "../decide/call.ts";
import type { Run } from "../lifecycle/run.ts";
import type { Replay } from "./replay.ts";
import { ReplayLine } from "./replay-line.ts";

/** The call of an earlier try that answers a call, or that the call sends again. */
export interface Match {
  replays?: CallRecord;
  replaces?: CallRecord;
}

/** Compares a retry's calls with those of the earlier tries, each at its right time. */
export class Comparer {
  readonly #run: Run;
  readonly #replay: Replay;
  readonly #line: ReplayLine;

  constructor(run: Run, replay: Replay, sandbox: Sandbox) {
    this.#run = run;
    this.#replay = replay;
    this.#line = new ReplayLine(sandbox);
  }

  /** Call the result when a call that has just arrived is about to be compared, or has been refused. */
  expect(): () => void {
    return this.#line.expect();
  }

  /** An objection stops the whole run, so that no `except` can step over the doubt. */
  async compare({ tool, args, signal }: Call, turn?: Turn): Promise<Match> {
    const replay = this.#replay;
    const place = replay.earlyPlace(tool, args);
    if (place !== undefined) await this.#line.wait(place);
    signal.throwIfAborted();
    const replays = replay.claim(tool, args);
    if (replays) {
      this.#line.onReplayed();
      return { replays };
    }
    await turn?.ready;
    // The other calls of a gather may yet claim the records that stand in the way.
    if (replay.objection(tool, args)) await this.#line.wait(Infinity);
    signal.throwIfAborted();
    const objection = replay.objection(tool, args);
    if (!objection) return { replaces: replay.release(tool, args) };
    this.#run.stop(objection);
    throw objection;
  }
}
