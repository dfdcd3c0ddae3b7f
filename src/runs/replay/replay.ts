// A retry never sends a write a second time on its own, and never shows a read from another point of the script. A
// call that matches a finished one gets the recorded result. A write that matches none is sent only if no earlier
// write to that tool is left unexplained. A read that matches none is sent only if its server is not ahead.
import type { CodemodeError } from "../../core/errors.ts";
import type { Progress } from "../../core/workspace.ts";
import { entryOf } from "../../platform/maps.ts";
import { type CallRecord, isSentCall, isWrite, keyOf } from "../../core/calls.ts";
import { fullName, type Tool } from "../../core/source.ts";
import { mayBeUndone, mayRepeatWrite, serverIsAhead } from "./objections.ts";
import { inOrder, type Step, Timeline } from "./timeline.ts";

/** The calls of a job that were sent, and that no later call has sent again. */
export function outstanding(calls: readonly CallRecord[]): CallRecord[] {
  const sent = calls.filter(isSentCall);
  const replaced = new Set(sent.map(({ replaces }) => replaces));
  return sent.filter(({ id }) => !replaced.has(id));
}

/** What a retry owes to the runs before it: their finished calls, and their writes of unknown outcome. */
export class Replay {
  /** Finished calls that no call of this run has matched yet, by key, oldest first. */
  readonly #finished = new Map<string, Step[]>();
  /** Unmatched writes, finished or unknown, by tool. */
  readonly #writes = new Map<string, Set<CallRecord>>();
  /** The keys of writes that were refused before. Such a write is known to be none of the finished ones. */
  readonly #refused = new Set<string>();
  /** The keys of reads that a plan has found to be out of date. */
  readonly #outdated = new Set<string>();
  readonly #timelines = new Map<string, Timeline>();
  /** The ids that this run's script has passed to `codemode.acknowledge`. */
  readonly #named: ReadonlySet<number>;
  /** By server: the repeatable tool that was sent last, and the last write that this run has replayed since. */
  readonly #resent = new Map<string, { tool: CallRecord["tool"]; replayed?: CallRecord }>();
  /** The earlier tries' finished calls, how many of them this run has replayed, and whether it has sent others. */
  readonly #counts = {
    reads: { finished: 0, replayed: 0, hasSentNew: false },
    writes: { finished: 0, replayed: 0, hasSentNew: false },
  };

  constructor(calls: readonly CallRecord[], named: ReadonlySet<number>) {
    this.#named = named;
    for (const record of inOrder(outstanding(calls))) {
      const key = keyOf(record);
      if (key === undefined) continue;
      if (record.isOutdated) {
        this.#outdated.add(key);
        continue;
      }
      if (record.state === "failed") this.#refused.add(key);
      else if (isWrite(record)) this.#writesTo(record.tool).add(record);
      if (record.state === "failed" || !(isWrite(record) || record.result)) continue;
      if (mayUndo(record.tool)) this.#resent.set(record.tool.server, { tool: record.tool });
      else if (isWrite(record)) this.#resent.delete(record.tool.server);
      const step = this.#timelineOf(record.tool).add(record);
      if (record.state !== "done") continue;
      entryOf(this.#finished, key, () => []).push(step);
      this.#countsOf(record.tool).finished++;
    }
  }

  get hasUnmatchedWrites(): boolean {
    return this.#counts.writes.replayed < this.#counts.writes.finished;
  }

  /** Writes show it best. A job that has made none is judged by its reads. */
  progress(isSameScript: boolean): Progress {
    const { reads, writes } = this.#counts;
    const { finished, replayed, hasSentNew } = writes.finished > 0 ? writes : reads;
    if (hasSentNew && replayed < finished) return "moved on";
    return writes.replayed > 0 || (isSameScript && reads.replayed > 0) ? "repeats" : "unclear";
  }

  /** Whether a finished call with this key is still unmatched. */
  has(tool: Tool, key: string): boolean {
    return this.#candidates(tool, key).length > 0;
  }

  /** The place of the call's record, if the earlier try made other calls first that this script may still make. */
  earlyPlace(tool: Tool, key: string): number | undefined {
    const [step] = this.#candidates(tool, key);
    return step && this.#timelineOf(tool).isEarly(step) ? step.place : undefined;
  }

  /** The record that answers this call. Each answers once, so a repeated call matches by occurrence. */
  claim(tool: Tool, key: string, areWritesHeld = false): CallRecord | undefined {
    const candidates = this.#candidates(tool, key);
    const [step] = candidates;
    const timeline = this.#timelineOf(tool);
    if (!step || tool.repeatable) return undefined;
    // A read whose result is gone is simply sent again.
    if (!isWrite(step.record) && !(step.record.result && timeline.mayReplayRead(step, areWritesHeld)))
      return undefined;
    candidates.shift();
    timeline.onReplayed(step);
    this.#countsOf(tool).replayed++;
    const resent = this.#resent.get(tool.server);
    if (resent && isWrite(step.record)) resent.replayed = step.record;
    this.#writesTo(tool).delete(step.record);
    return step.record;
  }

  /** Why a call that matched no record must not be sent. */
  objection(tool: Tool, key: string): CodemodeError | undefined {
    if (tool.repeatable && isWrite({ tool })) return undefined;
    const { tool: resent, replayed } = this.#resent.get(tool.server) ?? {};
    if (resent && replayed && !this.#named.has(replayed.id)) return mayBeUndone(tool, resent, replayed);
    if (!isWrite({ tool })) {
      // The old result is of no use, and no write of the job was to its record.
      if (this.#outdated.has(key)) return undefined;
      const later = this.#timelineOf(tool).ahead();
      return later.length > 0 ? serverIsAhead(tool, later) : undefined;
    }
    const unmatched = [...this.#writesTo(tool)];
    const open = unmatched.filter((record) => !record.acknowledged);
    // All writes of unknown outcome are named at once, so that one line can acknowledge them.
    const unknown = open.filter(({ state }) => state !== "done");
    if (unknown.some((record) => record.key === key)) return mayRepeatWrite(tool, unknown);
    // The new write may repeat an unmatched one, with a different timestamp, unless it is known to be another.
    const isKnown =
      this.#refused.has(key) || unmatched.some((each) => each.key === key && each.state !== "done");
    const obstacles = open.filter((record) => record.key === key || !isKnown);
    return obstacles.length > 0 ? mayRepeatWrite(tool, obstacles) : undefined;
  }

  /** Whether this run's script has passed this very id to `codemode.acknowledge`. */
  isNamed({ id }: CallRecord): boolean {
    return this.#named.has(id);
  }

  /** Notes that the call will be sent. Gives the earlier write that it sends again, which is now this run's. */
  release(tool: Tool, key: string): CallRecord | undefined {
    const repeated = tool.repeatable && isWrite({ tool }) ? this.#candidates(tool, key).shift() : undefined;
    if (repeated) this.#countsOf(tool).replayed++;
    else this.#countsOf(tool).hasSentNew = true;
    if (!isWrite({ tool })) return undefined;
    const timeline = this.#timelineOf(tool);
    if (mayUndo(tool)) this.#resent.set(tool.server, { tool });
    if (tool.repeatable) timeline.onRepeated(repeated);
    else timeline.onNewWrite();
    const writes = this.#writesTo(tool);
    const resent =
      repeated?.record ?? [...writes].find((record) => record.key === key && record.state !== "done");
    if (resent) writes.delete(resent);
    return resent;
  }

  /** The unmatched writes to one tool, up to and including call `id`. Once they are acknowledged, calls pass them. */
  upTo(id: number): CallRecord[] {
    const tools = [...this.#writes.values()].map((records) => Array.from(records));
    const records = tools.find((writes) => writes.some((record) => record.id === id)) ?? [];
    const { order = 0 } = records.find((record) => record.id === id) ?? {};
    return records.filter((record) => record.id <= id || (record.order ?? 0) <= order);
  }

  /** The records that could answer this call, without the reads that the script has gone past. */
  #candidates(tool: Tool, key: string): Step[] {
    const steps = this.#finished.get(key) ?? [];
    const timeline = this.#timelineOf(tool);
    while (steps[0] && !isWrite(steps[0].record) && timeline.isPassed(steps[0])) steps.shift();
    return steps;
  }

  #countsOf(tool: CallRecord["tool"]): { finished: number; replayed: number; hasSentNew: boolean } {
    return isWrite({ tool }) ? this.#counts.writes : this.#counts.reads;
  }

  #timelineOf({ server }: CallRecord["tool"]): Timeline {
    return entryOf(this.#timelines, server, () => new Timeline());
  }

  #writesTo(tool: CallRecord["tool"]): Set<CallRecord> {
    return entryOf(this.#writes, fullName(tool), () => new Set());
  }
}

/** A repeatable tool that only adds, such as one that makes a folder, undoes nothing. */
function mayUndo({ repeatable, effect }: CallRecord["tool"]): boolean {
  return repeatable === true && effect === "destructive";
}
