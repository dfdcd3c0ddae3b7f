import { FIXED_LIMITS } from "../../core/limits.ts";
import { type CallRecord, hasEnded, type RunRecord } from "../../core/records.ts";
import { retriedTwice, type RunFilter, type RunStore } from "../../core/run-store.ts";
import { Mailbox } from "./mailbox.ts";
import { MemoryVault } from "./memory-vault.ts";

interface Kept {
  runIds: Set<string>;
  latest: RunRecord;
  calls: Map<number, CallRecord>;
}

/**
 * Keeps the journals that `resume` can still use, for as long as the gateway lives. It holds the very call records
 * that it is given, so the cap on a caller's journal covers them. Questions go through the mailbox.
 */
export class MemoryRunStore extends Mailbox implements RunStore {
  readonly vault = new MemoryVault();
  /** By id, with the one that was saved longest ago first. */
  readonly #journals = new Map<string, Kept>();

  async save(run: RunRecord, calls: readonly CallRecord[]): Promise<void> {
    const kept = this.#journals.get(run.journal) ?? { runIds: new Set(), latest: run, calls: new Map() };
    if (run.attempt > kept.latest.attempt || run.id === kept.latest.id) kept.latest = run;
    else if (!kept.runIds.has(run.id)) throw retriedTwice(run);
    this.#journals.delete(run.journal);
    if (kept.latest.status === "done" && kept.latest.attempt === 1 && !run.wasLeft) return;
    kept.runIds.add(run.id);
    for (const call of calls) kept.calls.set(call.id, call);
    this.#journals.set(run.journal, kept);
    if (hasEnded(kept.latest)) this.#trim(run.caller);
  }

  async latestTry(caller: string | undefined, id: string): Promise<RunRecord | undefined> {
    return this.#of(caller).find(({ runIds }) => runIds.has(id))?.latest;
  }

  async calls(journal: string): Promise<CallRecord[]> {
    return [...(this.#journals.get(journal)?.calls.values() ?? [])].toSorted((a, b) => a.id - b.id);
  }

  async list(filter: RunFilter): Promise<RunRecord[]> {
    return [...this.#journals.values()]
      .map(({ latest }) => latest)
      .filter((run) => matchesFilter(run, filter))
      .toSorted((a, b) => b.startedAt - a.startedAt)
      .slice(0, filter.limit);
  }

  forget(caller: string | undefined): void {
    for (const { latest } of this.#of(caller)) this.#journals.delete(latest.journal);
  }

  async close(): Promise<void> {}

  #of(caller: string | undefined): Kept[] {
    return [...this.#journals.values()].filter(({ latest }) => latest.caller === caller);
  }

  #trim(caller: string | undefined): void {
    const ended = this.#of(caller).filter(({ latest }) => hasEnded(latest));
    let [runs, calls] = [ended.length, ended.reduce((sum, kept) => sum + kept.calls.size, 0)];
    // Runs with nothing to retry go first, so that a string of typos cannot push out one that wrote.
    const worth = ({ latest, calls: { size } }: Kept): number =>
      Number(latest.status === "failed" && size > 0);
    for (const kept of ended.slice(0, -1).toSorted((a, b) => worth(a) - worth(b))) {
      if (runs-- <= FIXED_LIMITS.resumableRuns && calls <= FIXED_LIMITS.resumableCalls) return;
      this.#journals.delete(kept.latest.journal);
      calls -= kept.calls.size;
    }
  }
}

export function matchesFilter(
  run: RunRecord,
  { id, journal, of, status, text = "", before = Infinity }: RunFilter,
): boolean {
  return (
    (id ?? run.id) === run.id &&
    (journal ?? run.journal) === run.journal &&
    (of ?? run).caller === run.caller &&
    (status ?? run.status) === run.status &&
    run.startedAt < before &&
    `${run.id} ${run.code}`.toLowerCase().includes(text.toLowerCase())
  );
}
