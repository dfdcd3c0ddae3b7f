// A retry never sends a write a second time on its own, and never shows a read from another point of the script. A
// call that matches a finished one gets the recorded result. A write that matches none is sent only if no earlier
// write to that tool is left unexplained. A read that matches none is sent only if its server is not ahead.
import type { CodemodeError } from "../../core/errors.ts";
import type { JsonObject } from "../../platform/json.ts";
import { entryOf } from "../../platform/maps.ts";
import { type CallRecord, isWrite, wasSent } from "../../core/calls.ts";
import { fullName, type Tool } from "../../core/source.ts";
import { callKey, keyOf } from "../../ledger/keys.ts";
import { mayBeUndone, mayRepeatWrite, serverIsAhead } from "./objections.ts";
import { type Step, Timeline } from "./timeline.ts";

/** The calls of a job that were sent, and that no later call has sent again. */
export function outstanding(calls: readonly CallRecord[]): CallRecord[] {
  const sent = calls.filter(wasSent);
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
  readonly #timelines = new Map<string, Timeline>();
  /** The ids that this run's script has passed to `codemode.acknowledge`. */
  readonly #named = new Set<number>();
  /** By server: the repeatable tool that was sent last, and the last write that this run has replayed since. */
  readonly #resent = new Map<string, { tool: CallRecord["tool"]; replayed?: CallRecord }>();

  constructor(calls: readonly CallRecord[]) {
    for (const record of outstanding(calls).toSorted((a, b) => (a.order ?? 0) - (b.order ?? 0))) {
      const key = keyOf(record);
      if (key === undefined) continue;
      if (record.state === "failed") this.#refused.add(key);
      else if (isWrite(record)) this.#writesTo(record.tool).add(record);
      if (record.state === "failed" || !(isWrite(record) || record.result)) continue;
      if (mayUndo(record.tool)) this.#resent.set(record.tool.server, { tool: record.tool });
      else if (isWrite(record)) this.#resent.delete(record.tool.server);
      const step = this.#timelineOf(record.tool).add(record);
      if (record.state === "done") entryOf(this.#finished, key, () => []).push(step);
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
    if (resent && isWrite(step.record)) resent.replayed = step.record;
    this.#writesTo(tool).delete(step.record);
    return step.record;
  }

  /** Why a call that matched no record must not be sent. */
  objection(tool: Tool, args: JsonObject): CodemodeError | undefined {
    if (tool.repeatable && isWrite({ tool })) return undefined;
    const { tool: resent, replayed } = this.#resent.get(tool.server) ?? {};
    if (resent && replayed && !this.#named.has(replayed.id)) return mayBeUndone(tool, resent, replayed);
    if (!isWrite({ tool })) {
      const later = this.#timelineOf(tool).ahead();
      return later.length > 0 ? serverIsAhead(tool, later) : undefined;
    }
    // The new write may repeat an unmatched one, with a different timestamp.
    const key = callKey(tool, args);
    const obstacles = [...this.#writesTo(tool)].filter(
      (record) => !record.acknowledged && (record.key === key || !this.#refused.has(key)),
    );
    return obstacles.length > 0 ? mayRepeatWrite(tool, obstacles) : undefined;
  }

  /** Notes that the call will be sent. Gives the earlier write that it sends again, which is now this run's. */
  release(tool: Tool, args: JsonObject): CallRecord | undefined {
    if (!isWrite({ tool })) return undefined;
    const timeline = this.#timelineOf(tool);
    const repeated = tool.repeatable ? this.#candidates(tool, args).shift() : undefined;
    if (mayUndo(tool)) this.#resent.set(tool.server, { tool });
    if (tool.repeatable) timeline.onRepeated(repeated);
    else timeline.onNewWrite();
    const key = callKey(tool, args);
    const writes = this.#writesTo(tool);
    const resent =
      repeated?.record ?? [...writes].find((record) => record.key === key && record.state !== "done");
    if (resent) writes.delete(resent);
    return resent;
  }

  /** The unmatched writes to one tool, up to and including call `id`. Once they are acknowledged, calls pass them. */
  upTo(id: number): CallRecord[] {
    this.#named.add(id);
    const tools = [...this.#writes.values()].map((records) => Array.from(records));
    const records = tools.find((writes) => writes.some((record) => record.id === id)) ?? [];
    const { order = 0 } = records.find((record) => record.id === id) ?? {};
    return records.filter((record) => record.id <= id || (record.order ?? 0) <= order);
  }

  /** The records that could answer this call, without the reads that the script has gone past. */
  #candidates(tool: Tool, args: JsonObject): Step[] {
    const steps = this.#finished.get(callKey(tool, args)) ?? [];
    const timeline = this.#timelineOf(tool);
    while (steps[0] && !isWrite(steps[0].record) && timeline.isPassed(steps[0])) steps.shift();
    return steps;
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
