// Where a retry stands among the earlier tries' calls to one server. Replayed writes do not take the server back
// in time, so it may be ahead of the script. A recorded read is true only at the point where it was made, and a
// live read is true only if the server is not ahead.
import { type CallRecord, isWrite } from "../../core/calls.ts";

/** A call of an earlier try. */
export interface Step {
  record: CallRecord;
  /** Its place in the order of sending. */
  place: number;
  /** The place of the last write to the same server before it, or 0. */
  after: number;
}

/** In the order of sending. A read that ran ahead of writes which were never sent stands at the end of its last try. */
export function inOrder(calls: readonly CallRecord[]): CallRecord[] {
  const ends = new Map<string | undefined, number>();
  for (const { run, order = 0 } of calls) ends.set(run, Math.max(ends.get(run) ?? 0, order));
  const placeOf = ({ run, replayedBy, order = 0, isEarly }: CallRecord): number =>
    isEarly ? Math.max(ends.get(run) ?? 0, ends.get(replayedBy) ?? 0) + 0.5 : order;
  return calls.toSorted((a, b) => placeOf(a) - placeOf(b) || (a.order ?? 0) - (b.order ?? 0));
}

export class Timeline {
  readonly #writes: Step[] = [];
  /** How many recorded reads follow each write, and have not been replayed yet. */
  readonly #readsAfter = new Map<number, number>();
  /** The place of the write that the script has matched last. */
  #at = 0;
  #hasReplayed = false;
  #hasSentNew = false;
  /** Set while the script's last write was a repeatable one: "known" if an earlier try had made it too. */
  #repeated: "known" | "new" | undefined;

  /** Call it in order of place. */
  add(record: CallRecord): Step {
    const step = { record, place: record.order ?? 0, after: this.#writes.at(-1)?.place ?? 0 };
    if (isWrite(record)) this.#writes.push(step);
    else this.#countReads(step, 1);
    return step;
  }

  /** Whether other calls came first in the earlier try, and this script may still make them. */
  isEarly({ record, after }: Step): boolean {
    return after > this.#at || (isWrite(record) && (this.#readsAfter.get(this.#at) ?? 0) > 0);
  }

  isPassed({ after }: Step): boolean {
    return after < this.#at;
  }

  /**
   * After a write of its own, the script gets a live result wherever the server can give a true one. With
   * `areWritesHeld`, a plan still holds all such writes, and the read is of a record that they leave alone.
   */
  mayReplayRead({ record, after }: Step, areWritesHeld: boolean): boolean {
    if (areWritesHeld && record.isEarly) return after === this.#at;
    if (after !== this.#at || this.#repeated === "new") return false;
    return !(this.#hasSentNew || this.#repeated) || this.ahead().length > 0;
  }

  onReplayed(step: Step): void {
    if (!isWrite(step.record)) return this.#countReads(step, -1);
    this.#at = step.place;
    this.#hasReplayed = true;
    this.#repeated = undefined;
  }

  /** `step` is the earlier try's call with the same arguments. */
  onRepeated(step: Step | undefined): void {
    this.#at = step?.place ?? this.#at;
    this.#repeated = step ? "known" : "new";
  }

  onNewWrite(): void {
    this.#hasSentNew = true;
  }

  /** The writes that the server has seen and the script has not come to, unless the script has acknowledged them. */
  ahead(): CallRecord[] {
    if (!this.#hasReplayed) return [];
    const known = this.#writes.findLastIndex(({ record, place }) => place <= this.#at || record.acknowledged);
    const later = this.#writes.slice(known + 1).map(({ record }) => record);
    // A repeatable call, such as a navigation, takes the place of the later ones when it is sent again.
    return this.#repeated ? later.filter(({ tool }) => !tool.repeatable) : later;
  }

  #countReads({ after }: Step, change: number): void {
    this.#readsAfter.set(after, (this.#readsAfter.get(after) ?? 0) + change);
  }
}
