import { readFileSync } from "node:fs";
import type { AuditEvent } from "../core/audit.ts";
import { errnoOf } from "../core/errors.ts";
import { isObject, parseJson } from "../core/json.ts";
import { auditFile, auditFileNumbers, FORMAT_VERSION } from "./files.ts";

export type AuditRecord = AuditEvent & { v: number; time: string; run: string; caller?: string };

/** Every record, oldest first. `onSkip` hears of lines that are torn, or in a format newer than ours. */
export function* readAudit(onSkip: (why: "torn" | "newer") => void): Generator<AuditRecord> {
  for (const number of auditFileNumbers()) {
    for (const line of linesOf(auditFile(number))) {
      const record = recordOf(line);
      if (!record) onSkip("torn");
      else if (record.v > FORMAT_VERSION) onSkip("newer");
      else yield record;
    }
  }
}

function linesOf(file: string): string[] {
  try {
    return readFileSync(file, "utf8").split(/\r?\n/).filter(Boolean);
  } catch (error) {
    // A gateway has rotated it away since it was listed.
    if (errnoOf(error) === "ENOENT") return [];
    throw error;
  }
}

function recordOf(line: string): AuditRecord | undefined {
  try {
    const value = parseJson(line);
    return isObject(value) && typeof value.v === "number" ? (value as unknown as AuditRecord) : undefined;
  } catch {
    return undefined;
  }
}
