// Which reads the writes of one stage rely on, and which of those are still to be checked.
import { type CallRecord, wasSent } from "../../../core/calls.ts";
import { someLeaf } from "../../../platform/json.ts";
import { grouped } from "../../../platform/maps.ts";
import type { Found } from "../../records/found.ts";
import { idText } from "../../records/target.ts";
import type { EarlyRead, Step } from "../step.ts";

export class Reliance {
  readonly steps: Step[];
  readonly #numbers: Map<Step, number>;
  readonly #byRecord: Map<string, Step[]>;
  readonly #byRead: Map<CallRecord, Step[]>;
  /** The records that are still to be checked, by their keys. */
  readonly #unchecked = new Map<string, Found>();
  /** Records that were read alone, by server and id. */
  readonly #single: Map<string, Found[]>;
  /** Records that were read in a list, by server. */
  readonly #listed: Map<string, Found[]>;

  /** `early` are the reads that will be checked at their own places. */
  constructor(steps: Step[], early: readonly EarlyRead[]) {
    const known = steps.flatMap((step) => (step.found ? [{ step, found: step.found }] : []));
    this.steps = steps;
    this.#numbers = new Map(steps.map((step, at) => [step, at + 1]));
    this.#byRecord = grouped(known.map(({ step, found }) => [found.key, step]));
    this.#byRead = grouped(known.map(({ step, found }) => [found.row, step]));
    for (const { found } of known) if (!found.isWritten) this.#unchecked.set(found.key, found);
    for (const { answered } of early) this.markChecked(answered.record);

    const records = [...this.#unchecked.values()];
    const single = records.filter(({ isListed }) => !isListed);
    this.#single = grouped(single.map((found) => [`${found.tool.server} ${found.id}`, found]));
    this.#listed = grouped(records.flatMap((found) => (found.isListed ? [[found.tool.server, found]] : [])));
  }

  markChecked(read: CallRecord): void {
    for (const { found } of this.#byRead.get(read) ?? []) this.#unchecked.delete(found!.key);
  }

  /** The unchecked records that were read in the server's lists. They count as checked from now on. */
  takeListed(server: string): Found[] {
    const listed = this.#listed.get(server) ?? [];
    this.#listed.delete(server);
    return this.#take(listed);
  }

  /** The same for the record of one write. Where that is not known, it may be any whose id is among the arguments. */
  takeSingle({ found, call }: Step): Found[] {
    if (found) return this.#take([found]);
    const named: Found[] = [];
    someLeaf(call.args, (leaf) => {
      named.push(...(this.#single.get(`${call.tool.server} ${idText(leaf)}`) ?? []));
      return false;
    });
    return this.#take(named);
  }

  /** The reads of single records that are still to be checked. */
  uncheckedReads(): CallRecord[] {
    return [...this.#unchecked.values()].filter(({ isListed }) => !isListed).map(({ row }) => row);
  }

  /** The records that have writes left, and that no check is still to cover. `early` are the reads that will be checked. */
  uncovered(early: readonly EarlyRead[]): Found[] {
    const due = new Set(early.map(({ answered }) => answered.record));
    const records = [...this.#byRecord.values()].flatMap((steps) => steps.find(isToBeSent)?.found ?? []);
    return records.filter(({ key, row }) => !this.#unchecked.has(key) && !due.has(row));
  }

  /** Whether the run has written to the record since it was read. */
  isWritten({ key, isWritten }: Found): boolean {
    return isWritten || (this.#byRecord.get(key) ?? []).some(({ row }) => wasSent(row));
  }

  /** The writes to this record that are still to be sent. */
  writesTo({ key }: Found): Step[] {
    return (this.#byRecord.get(key) ?? []).filter(isToBeSent);
  }

  /** The writes to the record of an early read, and those that the script collected before it next read early. */
  relyingOn(early: readonly EarlyRead[], at: number): Step[] {
    const { after, answered } = early[at]!;
    let next = at;
    while (early[next]?.after === after) next++;
    const until = early[next]?.after ?? Infinity;
    const following = this.steps.filter(({ number }) => number > after && number <= until);
    const relying = [...(this.#byRead.get(answered.record) ?? []), ...following].filter(isToBeSent);
    return relying.length > 0 ? relying : this.steps.filter(isToBeSent);
  }

  /** Each step once, in order, with the number under which the user approved it. */
  numbered(steps: Step[]): Map<Step, number> {
    const numbered = steps.map((step) => [step, this.#numbers.get(step)!] as const);
    return new Map(numbered.toSorted(([, a], [, b]) => a - b));
  }

  #take(records: Found[]): Found[] {
    return records.filter((found) => this.writesTo(found).length > 0 && this.#unchecked.delete(found.key));
  }
}

function isToBeSent({ row }: Step): boolean {
  return row.state === "proposed" || row.state === "approved";
}
