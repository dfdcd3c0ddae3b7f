// A plan does not act on stale data. Time passes while the user looks at it, and a read that ran early has missed the
// writes before it. So as a stage is sent, each early read is made again at its place, and the record that a write
// changes is read again before the run's first write to it. If one differs, no write leaves until the user has decided.
// Records that these checks do not cover while a question waits are left to `Waits`.
import { isSkipped } from "../../../core/calls.ts";
import { grouped } from "../../../platform/maps.ts";
import type { CallScope } from "../../decide/call.ts";
import type { Found } from "../../records/found.ts";
import type { EarlyRead, Step } from "../step.ts";
import { type Difference, isGivenIn } from "./compare.ts";
import { Judge } from "./judge.ts";
import { listKey, Lists } from "./lists.ts";
import { type Finding, Pauses } from "./pauses.ts";
import { Reliance } from "./reliance.ts";
import { type CheckGate, type Read, Rereader } from "./reread.ts";
import { type Waited, Waits } from "./waits.ts";
import { StaleNote } from "./words.ts";

export class Checks {
  readonly #run: CallScope["run"];
  readonly #early: readonly EarlyRead[];
  readonly #rereader: Rereader;
  readonly #note: StaleNote;
  readonly #judge: Judge;
  readonly #lists: Lists;
  readonly #waits: Waits;
  /** How many of the early reads have been checked. */
  #checked = 0;
  /** What was found after the last write of a stage, by the place among the early reads. The next stage pauses for it. */
  readonly #carried = new Map<number, Finding>();
  #stage: Reliance | undefined;
  #pauses: Pauses | undefined;

  constructor(scope: CallScope, gate: CheckGate, early: readonly EarlyRead[]) {
    this.#run = scope.run;
    this.#early = early;
    this.#rereader = new Rereader(scope, gate);
    this.#note = new StaleNote(scope.run.notes);
    this.#judge = new Judge(scope.run, this.#note);
    this.#lists = new Lists(scope.run.calls);
    this.#waits = new Waits(this.#rereader, this.#lists);
  }

  /** Call it before a stage is asked about. A record that the run has written to gets the old values that it has now. */
  async beforeAsking(steps: Step[], signal: AbortSignal): Promise<void> {
    const stage = this.#relianceOf(steps);
    await this.#waits.hold(stage.uncovered(this.#dueReads()), signal);
    for (const { found, row } of steps) {
      const record = found && this.#waits.recordOf(found);
      if (record) this.#run.calls.amend(row, found.factsIn(record));
    }
  }

  /** Call it before a step is sent. It may skip steps, or throw to stop. */
  async before(step: Step, steps: Step[], signal: AbortSignal): Promise<void> {
    const stage = this.#relianceOf(steps);
    await this.#checkReads(step, stage, signal);
    // Each round leaves out the records that have paused it, so a field that always changes cannot keep it going.
    const paused = new Set<string>();
    while (this.#waits.isHolding) {
      const isWanted = (found: Found): boolean => !paused.has(found.key) && stage.writesTo(found).length > 0;
      for (const waited of await this.#waits.release(isWanted, signal))
        await this.#checkWaited(waited, paused, signal);
    }
  }

  #relianceOf(steps: Step[]): Reliance {
    if (this.#stage?.steps !== steps) {
      this.#stage = new Reliance(steps, this.#dueReads());
      const parts = {
        run: this.#run,
        note: this.#note,
        judge: this.#judge,
        lists: this.#lists,
        waits: this.#waits,
      };
      this.#pauses = new Pauses(parts, this.#stage, () => this.#dueReads());
    }
    return this.#stage;
  }

  async #checkReads(step: Step, stage: Reliance, signal: AbortSignal): Promise<void> {
    for (const [at, finding] of this.#carried) {
      this.#carried.delete(at);
      stage.markChecked(finding.read.row);
      await this.#pauses!.decide(finding, stage.relyingOn(this.#early, at), signal);
    }
    // A change to a file has the number of the write before it.
    while (this.#isDue(step.call.apply ? step.number : step.number - 1)) {
      const at = this.#checked++;
      const finding = await this.#check(readOf(this.#early[at]!), signal);
      if (finding) await this.#pauses!.decide(finding, stage.relyingOn(this.#early, at), signal);
    }
    if (isSkipped(step.row)) return;

    const listed = stage.takeListed(step.call.tool.server);
    for (const list of grouped(listed.map((each) => [listKey(each.tool, each.args), each])).values())
      await this.#checkList(list, signal);
    for (const found of isSkipped(step.row) ? [] : stage.takeSingle(step)) {
      const finding = await this.#check(found, signal);
      if (finding) await this.#pauses!.decide(finding, stage.writesTo(found), signal);
    }
  }

  /** Checks the early reads that came after the last write of a stage. */
  async afterStage(ended: number, signal: AbortSignal): Promise<void> {
    while (this.#isDue(ended)) {
      const at = this.#checked++;
      const finding = await this.#check(readOf(this.#early[at]!), signal);
      if (!finding) continue;
      this.#note.add(finding.stale);
      this.#carried.set(at, finding);
      this.#pauses!.outdate([finding.read.row]);
    }
  }

  /** The early reads that are still to be checked. */
  #dueReads(): EarlyRead[] {
    return this.#early.slice(this.#checked);
  }

  #isDue(ended: number): boolean {
    return (this.#early[this.#checked]?.after ?? Infinity) <= ended;
  }

  async #check(read: Read, signal: AbortSignal): Promise<Finding | undefined> {
    const rereader = this.#rereader;
    if (!rereader.canRepeat(read)) return undefined;
    const now = await rereader.again(read, signal);
    if (!now.result) return this.#pauses!.finding(read, [], now.problem);
    const [was, is] = [read.result, now.result].map((result) => rereader.dataOf(read.tool, result));
    const changes = this.#judge.changes(read, was!, is!);
    return changes.length > 0 ? this.#pauses!.finding(read, changes) : undefined;
  }

  async #checkList(wanted: Found[], signal: AbortSignal): Promise<void> {
    if (!this.#rereader.canRepeat(wanted[0]!)) return;
    const { now, failure } = await this.#lists.search(wanted, (page) => this.#rereader.again(page, signal));
    const missing = wanted.filter((found) => !now.has(found));
    // The run's own writes may have moved the list, or made its cursors useless.
    if (missing[0] && (failure?.isDenied || !this.#judge.hasWrittenSince(missing[0].row)))
      await this.#pauses!.onMissing(missing, failure?.problem, signal);
    for (const [found, record] of wanted.map((each) => [each, now.get(each)] as const)) {
      const changes = record ? this.#judge.changes(found, found.record, record) : [];
      await this.#pauses!.onRecord(found, changes, signal);
    }
  }

  async #checkWaited({ was, now, failure }: Waited, paused: Set<string>, signal: AbortSignal): Promise<void> {
    const missing = [...was.keys()].filter((found) => !now.has(found));
    if (missing.length > 0) await this.#pauses!.onMissing(missing, failure?.problem, signal);
    for (const [found, record] of now) {
      const all = this.#judge.changes(found, was.get(found)!, record);
      // The user has accepted that this record changes. Only a field that they would overwrite unseen asks again.
      const isOverwritten = (change: Difference): boolean =>
        this.#stage!.writesTo(found).some(({ call }) => isGivenIn(call.args, change));
      const changes = this.#pauses!.seen.has(found.key) ? all.filter(isOverwritten) : all;
      if (changes.length > 0) paused.add(found.key);
      await this.#pauses!.onRecord(found, changes, signal);
    }
  }
}

function readOf({ call, answered }: EarlyRead): Read {
  return { row: answered.record, tool: call.tool, args: call.args, result: answered.result };
}
