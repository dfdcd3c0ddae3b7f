import { readFileSync } from "node:fs";
import type { AuditEvent } from "../../core/audit.ts";
import { errnoOf } from "../../platform/errors.ts";
import { exactJsonIn, isObject } from "../../platform/json.ts";
import { ownSchema } from "../../validation/own-schemas.ts";
import { auditFile, auditFileNumbers, FORMAT_VERSION } from "./files.ts";

export type AuditRecord = AuditEvent & { v: number; time: string; run: string; caller?: string };

/** What `codemode callers remove` has deleted of a caller, by kind. It belongs to no run. */
export interface RemovalRecord {
  v: number;
  time: string;
  caller: string;
  event: "remove";
  deleted: Record<string, number>;
}

/** Every record of a run, oldest first. `onSkip` is called for each line that is incomplete or in a newer format. */
export function* readAudit(
  onSkip: (why: "torn" | "newer") => void,
  onRemoval?: (removal: RemovalRecord) => void,
): Generator<AuditRecord> {
  // Files of different retentions overlap in time. A record is held only until a file begins that is later than it,
  // so that the whole log is never in memory.
  let held: AuditRecord[] = [];
  for (const number of auditFileNumbers()) {
    const records: AuditRecord[] = [];
    for (const line of linesOf(auditFile(number))) {
      const record = recordOf(line);
      if (typeof record === "string") onSkip(record);
      else if (record.event === "remove") onRemoval?.(record);
      else records.push(record);
    }
    const [first] = records.sort(byTime);
    if (!first) continue;
    yield* held.filter(({ time }) => time <= first.time);
    held = [...held.filter(({ time }) => time > first.time), ...records].sort(byTime);
  }
  yield* held;
}

function byTime(a: AuditRecord, b: AuditRecord): number {
  return Number(a.time > b.time) - Number(a.time < b.time);
}

function linesOf(file: string): string[] {
  try {
    return readFileSync(file, "utf8").split(/\r?\n/).filter(Boolean);
  } catch (error) {
    // A gateway has deleted this old file since we listed it.
    if (errnoOf(error) === "ENOENT") return [];
    throw error;
  }
}

function recordOf(line: string): AuditRecord | RemovalRecord | "torn" | "newer" {
  const value = exactJsonIn(line);
  if (isObject(value) && typeof value.v === "number" && value.v > FORMAT_VERSION) return "newer";
  // The retention on a first line describes the file, not the event.
  if (isObject(value) && "retention" in value) delete value.retention;
  return ownSchema("stored/audit.json")(value).length === 0
    ? (value as unknown as AuditRecord | RemovalRecord)
    : "torn";
}
