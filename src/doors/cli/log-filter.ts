import { wasSent } from "../../core/calls.ts";
import { usageError } from "../../core/errors.ts";
import { matchesGlob } from "../../platform/glob.ts";
import type { CallView, LineView } from "../present/views.ts";

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

export interface LogFilter {
  /** In milliseconds since 1970. */
  since?: number;
  /** A glob over `server.tool`, or a server's name. */
  tool?: string;
  failed?: boolean;
  writes?: boolean;
  caller?: string;
}

export function isNarrow({ since, tool, failed, writes, caller }: LogFilter): boolean {
  return (since ?? tool ?? failed ?? writes ?? caller) !== undefined;
}

export function jobFits(job: LineView, filter: LogFilter): boolean {
  const { since = -Infinity, tool, failed, writes, caller = job.caller } = filter;
  const isGoing = job.status === "running" || job.status === "parked";
  const lastMs = isGoing ? Date.now() : Date.parse(job.time) + (job.ms ?? 0);
  // Only a try that did not succeed can have a retry.
  const hasFailed = job.attempt > 1 || ["failed", "unapproved", "interrupted"].includes(job.status);
  if (lastMs < since || job.caller !== caller || (failed && !hasFailed)) return false;
  return (tool === undefined && !writes) || job.tally.some((calls) => callFits(calls, filter));
}

export function callFits(
  call: Pick<CallView, "tool" | "isWrite" | "state">,
  { tool, writes }: LogFilter,
): boolean {
  if (writes && !(call.isWrite && wasSent(call))) return false;
  return tool === undefined || [tool, `${tool}.*`].some((glob) => matchesGlob(glob, call.tool));
}

/** `text` is a span such as "2h", or a date. */
export function timeOf(text: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([smhdw])$/.exec(text) ?? [];
  const timeMs = amount
    ? Date.now() - Number(amount) * (UNIT_MS[unit] ?? 0)
    : Date.parse(/^\d{4}-\d\d/.test(text) ? text : "");
  if (!Number.isNaN(timeMs)) return timeMs;
  throw usageError(
    `--since takes a span such as 30m, 2h or 7d, or a date such as 2026-12-24, and not "${text}".`,
  );
}
