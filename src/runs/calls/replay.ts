// A retry never sends a write a second time on its own, and never shows a read from another point of the script. A
// call that matches a finished one gets the recorded result. A write that matches none is sent only if no earlier
// write to that tool is left unexplained. A read that matches none is sent only if its server is not ahead.
import type { CodemodeError } from "../../core/errors.ts";
import type { JsonObject } from "../../platform/json.ts";
import { entryOf } from "../../platform/maps.ts";
import { type CallRecord, isFinished, isWrite } from "../../core/records.ts";
import { fullName, type Tool } from "../../core/source.ts";
import { callKey, keyOf } from "./journal.ts";
import { mayBeUndone, mayRepeatWrite, serverIsAhead } from "./objections.ts";
import { type Step, Timeline } from "./timeline.ts";

/** The calls of a journal that no later call has replayed or sent again. */
export function outstanding(journal: readonly CallRecord[]): CallRecord[] {
  const replaced = new Set(journal.map(({ replaces }) => replaces));
  return journal.filter(({ id }) => !replaced.has(id));
}

/** What a retry owes to the runs before it: their finished calls, and their writes of unknown outcome. */
export class Replay {
  /** Finished calls that no call of this run has matched yet, by key, oldest first. */
  readonly #finished = new Map<string, Step[]>();
  /** Unmatched writes, finished or unknown, by tool. */
  readonly #writes = new Map<string, Set<CallRecord>>();
  /** The keys of writes that were refused before. Such a write is known to be none of the finished ones. */
  readonly #refused = new Set<string>();
  readonly #timelines = new Map<string, Timeline>();
  /** For each call's id, the id that it had when it was really sent. */
  readonly #places = new Map<number, number>();

  /** By server: the last repeatable tool that this run called, and the first write that it has replayed since. */
  readonly #resent = new Map<string, { tool: Tool; replayed?: CallRecord }>();

  constructor(journal: readonly CallRecord[]) {
    for (const { id, state, replaces = id } of journal) {
      this.#places.set(id, (state === "replayed" && this.#places.get(replaces)) || id);
    }
    for (const record of outstanding(journal).toSorted((a, b) => this.#placeOf(a) - this.#placeOf(b))) {
      const key = keyOf(record);
      if (key === undefined) continue;
      if (record.state === "failed") this.#refused.add(key);
      else if (isWrite(record)) this.#writesTo(record.tool).add(record);
      if (record.state === "failed" || !(isWrite(record) || record.result)) continue;
      const step = this.#timelineOf(record.tool).add(record, this.#placeOf(record));
      if (isFinished(record)) entryOf(this.#finished, key, () => []).push(step);
    }
  }

  /** The place of the call's record, if the earlier try made other calls first that this script may still make. */
  earlyPlace(tool: Tool, args: JsonObject): number | undefined {
    const [step] = this.#candidates(tool, args);
    return step && this.#timelineOf(tool).isEarly(step) ? step.place : undefined;
  }

  /** The record that answers this call. Each answers once, so a repeated call matches by occurrence. */
  claim(tool: Tool, args: JsonObject): CallRecord | undefined {
    const candidates = this.#candidates(tool, args);
    const [step] = candidates;
    const timeline = this.#timelineOf(tool);
    if (!step || tool.repeatable) return undefined;
    // A read whose result is gone is simply sent again.
    if (!isWrite(step.record) && !(step.record.result && timeline.mayReplayRead(step))) return undefined;
    candidates.shift();
    timeline.onReplayed(step);
    const resent = this.#resent.get(tool.server);
    if (resent && isWrite(step.record)) resent.replayed ??= step.record;
    this.#writesTo(tool).delete(step.record);
    return step.record;
  }

  /** Why a call that matched no record must not be sent. */
  objection(tool: Tool, args: JsonObject): CodemodeError | undefined {
    if (!isWrite({ tool })) {
      const later = this.#timelineOf(tool).ahead();
      return later.length > 0 ? serverIsAhead(tool, later) : undefined;
    }
    if (tool.repeatable) return undefined;
    // The new write may repeat an unmatched one, with a different timestamp.
    const key = callKey(tool, args);
    const obstacles = [...this.#writesTo(tool)].filter(
      (record) => !record.acknowledged && (record.key === key || !this.#refused.has(key)),
    );
    return obstacles.length > 0 ? mayRepeatWrite(tool, obstacles) : undefined;
  }

  /** A warning for a call that is sent to a server which may have lost the effect of a replayed write. */
  warning({ server, repeatable }: Tool): string | undefined {
    const resent = repeatable ? undefined : this.#resent.get(server);
    return resent?.replayed && mayBeUndone(resent.tool, resent.replayed);
  }

  /** Notes that the call will be sent. Gives the earlier write that it sends again, which is now this run's. */
  release(tool: Tool, args: JsonObject): CallRecord | undefined {
    if (!isWrite({ tool })) return undefined;
    const timeline = this.#timelineOf(tool);
    const repeated = tool.repeatable ? this.#candidates(tool, args).shift() : undefined;
    // A tool that only adds, such as one that makes a folder, undoes nothing.
    if (tool.repeatable && tool.effect === "destructive") this.#resent.set(tool.server, { tool });
    if (tool.repeatable) timeline.onRepeated(repeated);
    else timeline.onNewWrite();
    const key = callKey(tool, args);
    const writes = this.#writesTo(tool);
    const resent =
      repeated?.record ?? [...writes].find((record) => record.key === key && !isFinished(record));
    if (resent) writes.delete(resent);
    return resent;
  }

  /** Lets calls pass the unmatched writes to one tool, up to and including call `id`. Gives those writes. */
  acknowledge(id: number): CallRecord[] {
    // The call may have been replayed, under a new id, since a reply named it.
    const place = this.#places.get(id);
    const tools = [...this.#writes.values()].map((records) => Array.from(records));
    for (const records of tools) {
      const named = records.find((record) => this.#placeOf(record) === place);
      if (!named) continue;
      const covered = records.filter((record) => record.id <= id || record === named);
      return covered.map((record) => Object.assign(record, { acknowledged: true }));
    }
    return [];
  }

  /** The records that could answer this call, without the reads that the script has gone past. */
  #candidates(tool: Tool, args: JsonObject): Step[] {
    const steps = this.#finished.get(callKey(tool, args)) ?? [];
    const timeline = this.#timelineOf(tool);
    while (steps[0] && !isWrite(steps[0].record) && timeline.isPassed(steps[0])) steps.shift();
    return steps;
  }

  #placeOf({ id }: CallRecord): number {
    return this.#places.get(id) ?? id;
  }

  #timelineOf({ server }: CallRecord["tool"]): Timeline {
    return entryOf(this.#timelines, server, () => new Timeline());
  }

  #writesTo(tool: CallRecord["tool"]): Set<CallRecord> {
    return entryOf(this.#writes, fullName(tool), () => new Set());
  }
}
