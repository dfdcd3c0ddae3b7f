// A write that a person skipped stays skipped in the job's later tries. So each write of a retry is paired with its
// twin: the first write of an earlier try that has the same arguments and no twin yet. Where arguments hold the result
// of another write, the two must hold that of the same write, whether or not it has been sent since.
import { type CallRecord, isWrite, isSkipped } from "../../../core/calls.ts";
import { fullName } from "../../../core/source.ts";
import { entryOf } from "../../../platform/maps.ts";
import type { Answered, WrittenCall } from "../../decide/call.ts";
import type { Run } from "../../lifecycle/run.ts";
import type { Proposal } from "../../lifecycle/run-calls.ts";
import { lastingKey } from "../placeholders/lasting-key.ts";
import { Placeholders } from "../placeholders/placeholders.ts";

export class EarlierSkips {
  /** The earlier writes that have no twin yet, by key and oldest first, and the key of each. */
  readonly #waiting = new Map<string | undefined, Set<CallRecord>>();
  readonly #keys = new Map<CallRecord, string | undefined>();
  /** By tool: the writes whose key is yet to be made, or has changed because a write that they need was answered. */
  readonly #unkeyed = new Map<string, Set<CallRecord>>();
  #keying: Promise<void> = Promise.resolve();
  /** Both by the id of an earlier write. */
  readonly #dependents = new Map<number, CallRecord[]>();
  readonly #answers = new Map<number, Answered>();
  /** By earlier try: the rows of the writes that its placeholders name, and what fills those in. */
  readonly #rowsOfWrites = new Map<string, Record<number, number>>();
  readonly #placeholders = new Map<string, Placeholders>();
  /** The twins of this run's calls, and of their rows by id. */
  readonly #twins = new WeakMap<WrittenCall, CallRecord>();
  readonly #twinIds = new Map<number, number>();
  readonly #run: Run;

  constructor(run: Run) {
    this.#run = run;
    for (const row of run.calls.earlier.filter((each) => isWrite(each) && !each.isFileChange)) {
      if (row.state === "done" && row.result) this.#answers.set(row.id, { record: row, result: row.result });
      for (const id of row.needs ?? []) entryOf(this.#dependents, id, () => []).push(row);
      Object.assign(
        entryOf(this.#rowsOfWrites, row.run, () => ({})),
        row.unfilled?.rows,
      );
      this.#markUnkeyed(row);
    }
  }

  /** Call it once for each write, in the script's order. If its twin was skipped, it gives the write's skipped row. */
  async skipAgain(written: WrittenCall, proposal: Proposal): Promise<CallRecord | undefined> {
    const run = this.#run;
    await (this.#keying = this.#keying.then(() => this.#makeKeys(fullName(proposal.tool))));
    const key = lastingKey({ ...proposal, run: run.id }, run, (id) => this.#twinIds.get(id) ?? 0);
    const [twin] = this.#waiting.get(key) ?? [];
    if (!twin) return undefined;
    this.#waiting.get(key)?.delete(twin);
    this.#twins.set(written, twin);
    const { label, identifiedBy, decision } = twin;
    if (!decision || !isSkipped(twin)) return undefined;
    const row = run.calls.propose({ ...proposal, label, identifiedBy }, twin);
    // An answer that came while no gateway had the run is yet to end it.
    const endsRun = (decision.endsRun && run.spec.retry?.last.status === "interrupted") || undefined;
    run.calls.move(row, { to: "skipped", decision: { ...decision, endsRun } });
    this.onProposed(written, row);
    return row;
  }

  onProposed(written: WrittenCall, row: CallRecord): void {
    const twin = this.#twins.get(written);
    if (twin) this.#twinIds.set(row.id, twin.id);
  }

  /** From now on, a write that needs this one comes with real values. */
  onAnswered(written: WrittenCall, answered: Answered): void {
    const twin = this.#twins.get(written);
    if (!twin || answered.result.isError || this.#answers.has(twin.id)) return;
    this.#answers.set(twin.id, answered);
    for (const row of this.#dependents.get(twin.id) ?? []) this.#markUnkeyed(row);
  }

  close(): void {
    for (const placeholders of this.#placeholders.values()) placeholders.close();
  }

  #markUnkeyed(row: CallRecord): void {
    entryOf(this.#unkeyed, fullName(row.tool), () => new Set()).add(row);
  }

  async #makeKeys(tool: string): Promise<void> {
    const rows = this.#unkeyed.get(tool) ?? [];
    this.#unkeyed.delete(tool);
    for (const row of rows) {
      const hasTwin = this.#keys.has(row) && !this.#waiting.get(this.#keys.get(row))?.delete(row);
      if (hasTwin) continue;
      // If a result lacks what the write took from it, the script cannot make that write again.
      const key = lastingKey(await this.#filledIn(row).catch(() => row), this.#run);
      this.#keys.set(row, key);
      entryOf(this.#waiting, key, () => new Set()).add(row);
    }
  }

  /** The row with the results that are known by now. */
  async #filledIn(row: CallRecord): Promise<CallRecord> {
    if (!row.unfilled) return row;
    const rows = this.#rowsOfWrites.get(row.run) ?? {};
    const answerTo = (write: number): Answered | undefined => this.#answers.get(rows[write] ?? 0);
    const placeholders = entryOf(
      this.#placeholders,
      row.run,
      (id) => new Placeholders(this.#run, answerTo, id),
    );
    await placeholders.learn(row.unfilled.arguments);
    return { ...row, unfilled: { rows, arguments: placeholders.fill(row.unfilled.arguments) } };
  }
}
