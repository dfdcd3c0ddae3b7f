// A plan does not act on stale data. Time passes while the user looks at it, and a read that ran early has missed the
// writes before it. So as a stage is sent, each early read is made again at its place, and the record that a write
// changes is read again before the run's first write to it. If one differs, no write leaves until the user has decided.
import { type CallRecord, callText, isSkipped } from "../../../core/calls.ts";
import type { Stale } from "../../../core/plan.ts";
import { count } from "../../../platform/text.ts";
import { masked } from "../../../platform/json.ts";
import { grouped } from "../../../platform/maps.ts";
import type { CallScope } from "../../decide/call.ts";
import type { Found } from "../../records/found.ts";
import type { EarlyRead, Step } from "../step.ts";
import { changesOf, type Difference, SHOWN_CHANGES } from "./compare.ts";
import { Judge } from "./judge.ts";
import { listKey, Lists } from "./lists.ts";
import { pause, stopped } from "./pause.ts";
import { Reliance } from "./reliance.ts";
import { type CheckGate, type Read, Rereader } from "./reread.ts";
import { StaleNote } from "./words.ts";

/** A read that no longer holds. */
interface Finding {
  read: Omit<Read, "result">;
  stale: Stale;
  changes: Difference[];
}

export class Checks {
  readonly #run: CallScope["run"];
  readonly #early: readonly EarlyRead[];
  readonly #rereader: Rereader;
  readonly #note: StaleNote;
  readonly #judge: Judge;
  readonly #lists: Lists;
  /** How many of the early reads have been checked. */
  #checked = 0;
  /** What was found after the last write of a stage, by the place among the early reads. The next stage pauses for it. */
  readonly #carried = new Map<number, Finding>();
  #stage: Reliance | undefined;

  constructor(scope: CallScope, gate: CheckGate, early: readonly EarlyRead[]) {
    this.#run = scope.run;
    this.#early = early;
    this.#rereader = new Rereader(scope, gate);
    this.#note = new StaleNote(scope.run.notes);
    this.#judge = new Judge(scope.run, this.#note);
    this.#lists = new Lists(scope.run.calls);
  }

  /** Call it before a step is sent. It may skip steps, or throw to stop. */
  async before(step: Step, steps: Step[], signal: AbortSignal): Promise<void> {
    if (this.#stage?.steps !== steps) this.#stage = new Reliance(steps, this.#early.slice(this.#checked));
    const stage = this.#stage;
    for (const [at, finding] of this.#carried) {
      this.#carried.delete(at);
      stage.markChecked(finding.read.row);
      await this.#decide(finding, stage.relyingOn(this.#early, at), signal);
    }
    // A change to a file has the number of the write before it.
    while (this.#isDue(step.call.apply ? step.number : step.number - 1)) {
      const at = this.#checked++;
      const finding = await this.#check(readOf(this.#early[at]!), signal);
      if (finding) await this.#decide(finding, stage.relyingOn(this.#early, at), signal);
    }
    if (isSkipped(step.row)) return;

    const listed = stage.takeListed(step.call.tool.server);
    for (const list of grouped(listed.map((each) => [listKey(each.tool, each.args), each])).values())
      await this.#checkList(list, signal);
    for (const found of isSkipped(step.row) ? [] : stage.takeSingle(step)) {
      const finding = await this.#check({ ...found, row: found.read }, signal);
      if (finding) await this.#decide(finding, stage.writesTo(found), signal);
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
      this.#outdate([finding.read.row]);
    }
  }

  #isDue(ended: number): boolean {
    return (this.#early[this.#checked]?.after ?? Infinity) <= ended;
  }

  async #check(read: Read, signal: AbortSignal): Promise<Finding | undefined> {
    const rereader = this.#rereader;
    if (!rereader.canRepeat(read)) return undefined;
    const now = await rereader.again(read, signal);
    if (!now.result) return this.#finding(read, [], now.problem);
    const [was, is] = [read.result, now.result].map((result) => rereader.dataOf(read.tool, result));
    const changes = this.#judge.changes(read, was!, is!);
    return changes.length > 0 ? this.#finding(read, changes) : undefined;
  }

  async #checkList(wanted: Found[], signal: AbortSignal): Promise<void> {
    const stage = this.#stage!;
    if (!this.#rereader.canRepeat(wanted[0]!)) return;
    const { now, failure } = await this.#lists.search(wanted, (page) => this.#rereader.again(page, signal));
    const missing = wanted.filter((found) => !now.has(found));
    const [first] = missing;
    // The run's own writes may have moved the list, or made its cursors useless.
    if (first && (failure?.isDenied || !this.#judge.hasWrittenSince(first.read))) {
      const gone = `${count(missing.length, "record that the plan changes is", "records that the plan changes are")} no longer on the pages that the script read.`;
      const finding = this.#finding({ ...first, row: first.read }, [], failure?.problem ?? gone);
      await this.#decide(
        finding,
        missing.flatMap((found) => stage.writesTo(found)),
        signal,
        first,
      );
    }
    for (const found of wanted) {
      const [read, record] = [{ ...found, row: found.read }, now.get(found)];
      const changes = record ? this.#judge.changes(read, found.record, record) : [];
      const writes = changes.length > 0 ? stage.writesTo(found) : [];
      if (writes.length === 0) continue;
      const finding = this.#finding(read, changes);
      finding.stale.read += `, record ${idText(this.#run.mask(found.id))}`;
      await this.#decide(finding, writes, signal, found);
    }
  }

  #finding(read: Finding["read"], changes: Difference[], problem?: string): Finding {
    const { mask } = this.#run;
    const text = callText({ ...read.row, arguments: masked(read.args, mask) }).replace(/^#\d+ /, "");
    return { read, changes, stale: { read: text, ...changesOf(changes, mask), ...(problem && { problem }) } };
  }

  /** `listed` is a record of the list, where the read is a page of one. */
  async #decide(
    { read, stale, changes }: Finding,
    relying: Step[],
    signal: AbortSignal,
    listed?: Found,
  ): Promise<void> {
    const run = this.#run;
    const stage = this.#stage!;
    const numbers = stage.numbered(relying);
    this.#note.add(stale);
    if (numbers.size === 0) return;
    const ruling = await pause(run, stale, numbers, signal);
    // A reply that told of the pause has taken the note with it.
    this.#note.add(stale);
    if (ruling?.choice === "ignore") this.#judge.ignore(read.tool, changes.slice(0, SHOWN_CHANGES));
    if (ruling && ruling.choice !== "deny") return;

    // A list that is read anew would show the job's own finished writes, and the script might build on them again.
    const isReadAnew = !listed || !this.#judge.hasWrittenSince(read.row);
    const pages = listed ? this.#lists.pagesOf(listed).map(({ row }) => row) : [];
    const early = this.#early.slice(this.#checked).map(({ answered }) => answered.record);
    if (isReadAnew) this.#outdate([read.row, ...pages, ...early, ...stage.uncheckedReads()]);
    const { servers, apis = [] } = run.generation.config;
    const entry = [...servers, ...apis].find(({ name }) => name === read.tool.server);
    const error = stopped(stale, ruling, stage.steps, { isReadAnew, entry: entry?.name });
    run.stop(error);
    throw error;
  }

  /** A retry that was given these results again would come to the same stop. */
  #outdate(rows: CallRecord[]): void {
    for (const row of rows) this.#run.calls.amend(row, { isOutdated: true });
  }
}

function readOf({ call, answered }: EarlyRead): Read {
  return { row: answered.record, tool: call.tool, args: call.args, result: answered.result };
}

function idText(id: string): string {
  return /^\d+$/.test(id) ? id : JSON.stringify(id);
}
