// Puts to the user what the checks of one stage have found, and stops the run unless they let it go on.
import { entriesOf } from "../../../core/caller-values.ts";
import { type CallRecord, callText } from "../../../core/calls.ts";
import type { Stale } from "../../../core/plan.ts";
import { masked } from "../../../platform/json.ts";
import { count } from "../../../platform/text.ts";
import type { Run } from "../../lifecycle/run.ts";
import type { Found } from "../../records/found.ts";
import type { EarlyRead, Step } from "../step.ts";
import { changesOf, type Difference, SHOWN_CHANGES } from "./compare.ts";
import type { Judge } from "./judge.ts";
import type { Lists } from "./lists.ts";
import { pause, type Retry, stopped } from "./question.ts";
import type { Reliance } from "./reliance.ts";
import type { Read } from "./reread.ts";
import type { Waits } from "./waits.ts";
import type { StaleNote } from "./words.ts";

/** A read that no longer holds. */
export interface Finding {
  read: Omit<Read, "result">;
  stale: Stale;
  changes: Difference[];
}

/** What lasts for the whole run. */
type Parts = { run: Run; note: StaleNote; judge: Judge; lists: Lists; waits: Waits };

export class Pauses {
  /** The keys of the records whose change the user has seen. */
  readonly seen = new Set<string>();
  readonly #run: Run;
  readonly #note: StaleNote;
  readonly #judge: Judge;
  readonly #lists: Lists;
  readonly #waits: Waits;
  readonly #stage: Reliance;
  readonly #dueReads: () => EarlyRead[];

  constructor({ run, note, judge, lists, waits }: Parts, stage: Reliance, dueReads: () => EarlyRead[]) {
    this.#run = run;
    this.#note = note;
    this.#judge = judge;
    this.#lists = lists;
    this.#waits = waits;
    this.#stage = stage;
    this.#dueReads = dueReads;
  }

  async onMissing(missing: Found[], problem: string | undefined, signal: AbortSignal): Promise<void> {
    const first = missing[0]!;
    const gone = first.isListed
      ? `${count(missing.length, "record that the plan changes is", "records that the plan changes are")} no longer on the pages that the script read.`
      : "It no longer gives the record.";
    const finding = this.finding(first, [], problem ?? gone);
    const writes = missing.flatMap((found) => this.#stage.writesTo(found));
    await this.decide(finding, writes, signal, first);
  }

  async onRecord(found: Found, changes: Difference[], signal: AbortSignal): Promise<void> {
    const writes = changes.length > 0 ? this.#stage.writesTo(found) : [];
    if (writes.length === 0) return;
    const finding = this.finding(found, changes);
    if (found.isListed) finding.stale.read += `, record ${idText(this.#run.mask(found.id))}`;
    await this.decide(finding, writes, signal, found);
  }

  finding(read: Finding["read"], changes: Difference[], problem?: string): Finding {
    const { mask } = this.#run;
    const text = callText({ ...read.row, arguments: masked(read.args, mask) }).replace(/^#\d+ /, "");
    return { read, changes, stale: { read: text, ...changesOf(changes, mask), ...(problem && { problem }) } };
  }

  /** `found` is the record that has changed, where the read is not compared as a whole. */
  async decide(
    { read, stale, changes }: Finding,
    relying: Step[],
    signal: AbortSignal,
    found?: Found,
  ): Promise<void> {
    const run = this.#run;
    const stage = this.#stage;
    const numbers = stage.numbered(relying);
    this.#note.add(stale);
    if (numbers.size === 0) return;
    for (const step of relying) if (step.found?.row === read.row) this.seen.add(step.found.key);
    await this.#waits.hold(stage.uncovered(this.#dueReads()), signal);
    const ruling = await pause(run, stale, numbers, signal);
    // A reply that told of the pause has taken the note with it.
    this.#note.add(stale);
    if (ruling?.choice === "ignore") this.#judge.ignore(read.tool, changes.slice(0, SHOWN_CHANGES));
    if (ruling && ruling.choice !== "deny") return;

    const retry = this.#retryFor(found);
    const pages = found?.isListed ? this.#lists.pagesOf(found).map(({ row }) => row) : [];
    const early = this.#dueReads().map(({ answered }) => answered.record);
    if (retry === "readsAnew") this.outdate([read.row, ...pages, ...early, ...stage.uncheckedReads()]);
    const entry = entriesOf(run.generation.config).find(({ name }) => name === read.tool.server);
    const error = stopped(stale, ruling, stage.steps, { retry, entry: entry?.name });
    run.stop(error);
    throw error;
  }

  /** What is read anew would show the job's own finished writes, and the script might build on them again. */
  #retryFor(found: Found | undefined): Retry {
    if (found && this.#stage.isWritten(found)) return "asksAgain";
    return found?.isListed && this.#judge.hasWrittenSince(found.row) ? "pausesAgain" : "readsAnew";
  }

  /** A retry that was given these results again would come to the same stop. */
  outdate(rows: CallRecord[]): void {
    for (const row of rows) this.#run.calls.amend(row, { isOutdated: true });
  }
}

function idText(id: string): string {
  return /^\d+$/.test(id) ? id : JSON.stringify(id);
}
