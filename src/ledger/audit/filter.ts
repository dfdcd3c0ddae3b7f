import { usageError } from "../../core/errors.ts";
import { matchesGlob } from "../../platform/glob.ts";
import type { AuditRecord } from "./reader.ts";

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

export interface AuditFilter {
  /** A span such as "2h", or a date. */
  since?: string;
  /** A glob over `server.tool`, or a server's name. */
  tool?: string;
  failed?: boolean;
  writes?: boolean;
  caller?: string;
}

/** Watches records go by, and then says which runs fit the filter. */
export class RunSieve {
  readonly #filter: AuditFilter;
  readonly #sinceMs: number;
  readonly #fitting = new Set<string>();
  readonly #failed = new Set<string>();

  constructor(filter: AuditFilter) {
    this.#filter = filter;
    this.#sinceMs = filter.since === undefined ? -Infinity : timeOf(filter.since);
  }

  get isNarrow(): boolean {
    const { since, tool, failed, writes, caller } = this.#filter;
    return (since ?? tool ?? failed ?? writes ?? caller) !== undefined;
  }

  *watch(records: Iterable<AuditRecord>): Generator<AuditRecord> {
    for (const record of records) {
      if (this.fits(record)) this.#fitting.add(record.run);
      if (record.event === "end" && record.outcome !== "done") this.#failed.add(record.run);
      yield record;
    }
  }

  /** Only a write has a "send" event. */
  fits(record: AuditRecord): boolean {
    const { tool, writes, caller = record.caller } = this.#filter;
    if (
      Date.parse(record.time) < this.#sinceMs ||
      record.caller !== caller ||
      (writes && record.event !== "send")
    )
      return false;
    return (
      tool === undefined ||
      ("tool" in record && [tool, `${tool}.*`].some((glob) => matchesGlob(glob, record.tool)))
    );
  }

  hasRun(run: string): boolean {
    return this.#fitting.has(run) && (!this.#filter.failed || this.#failed.has(run));
  }
}

function timeOf(text: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([smhdw])$/.exec(text) ?? [];
  const timeMs = amount
    ? Date.now() - Number(amount) * (UNIT_MS[unit] ?? 0)
    : Date.parse(/^\d{4}-\d\d/.test(text) ? text : "");
  if (!Number.isNaN(timeMs)) return timeMs;
  throw usageError(
    `--since takes a span such as 30m, 2h or 7d, or a date such as 2026-12-24, and not "${text}".`,
  );
}
