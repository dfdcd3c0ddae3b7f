import { callKey, type CallRecord, isWrite } from "../../core/calls.ts";
import type { CodemodeError } from "../../core/errors.ts";
import type { Turn } from "../../platform/queue.ts";
import type { Call, CallScope } from "../decide/call.ts";
import { cannotReplay, resultIsGone } from "./objections.ts";
import type { Replay } from "./replay.ts";
import { ReplayLine } from "./replay-line.ts";

/** The call of an earlier try that answers a call, or that the call sends again. */
export interface Match {
  replays?: CallRecord;
  replaces?: CallRecord;
}

/** Compares a retry's calls with those of the earlier tries, each at its right time. */
export class Comparer {
  readonly line: ReplayLine;
  readonly #scope: CallScope;
  readonly #replay: Replay;

  constructor(scope: CallScope, replay: Replay) {
    this.#scope = scope;
    this.#replay = replay;

    this.line = new ReplayLine(scope.sandbox);
  }

  /**
   * An objection stops the whole run, so that no `except` can step over the doubt. `isAhead` is set where a plan still
   * holds writes to the call's server.
   */
  async compare(call: Call, turn?: Turn, isAhead = false): Promise<Match> {
    const { tool, signal } = call;
    const key = this.#keyOf(call);
    const replay = this.#replay;
    const place = replay.earlyPlace(tool, key);
    if (place !== undefined) await this.line.wait(place);
    signal.throwIfAborted();
    const replays = replay.claim(tool, key, isAhead && !this.#scope.run.calls.writtenTo.has(tool.server));
    const obstacle = replays && this.#scope.files.ofTry.cannotRestore(replays.id);
    if (replays && !obstacle) {
      if (!replays.result && !replay.isNamed(replays)) this.#stop(resultIsGone(replays));
      this.line.onReplayed();
      return { replays };
    }
    // A read whose files are gone is simply sent again.
    if (obstacle && isWrite(replays)) this.#stop(cannotReplay(replays, obstacle));
    await turn?.ready;
    // The other calls of a gather may yet claim the records that stand in the way.
    if (replay.objection(tool, key)) await this.line.wait(Infinity);
    signal.throwIfAborted();
    const objection = replay.objection(tool, key);
    if (objection) this.#stop(objection);
    return { replaces: replay.release(tool, key) };
  }

  /** Whether the files that the call names now would have it taken for a finished one. */
  matchesByFiles(call: Call): boolean {
    const hasFiles = Object.keys(call.files?.digests ?? {}).length > 0;
    return hasFiles && this.#replay.has(call.tool, this.#keyOf(call));
  }

  /** What the job's own calls have done to a file since does not keep an earlier call from being replayed. */
  #keyOf({ tool, args, files }: Call): string {
    const asFound = files && callKey(tool, args, files.asFound);
    return asFound && this.#replay.has(tool, asFound) ? asFound : callKey(tool, args, files?.digests);
  }

  #stop(objection: CodemodeError): never {
    this.#scope.run.stop(objection);
    throw objection;
  }
}
