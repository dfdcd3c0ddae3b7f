// Where the audit log is.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Settings } from "../../core/settings.ts";
import { userFolders } from "../../platform/paths.ts";

/** The `v` of every line. */
export const FORMAT_VERSION = 1;

export type Retention = Pick<Settings, "auditRetention" | "maxAuditSize">;

export const auditFolder = (): string => join(userFolders().state, "audit");

/** Files are numbered in the order in which they were begun. None is ever renamed, so no lock is needed. */
export const auditFile = (number: number): string =>
  join(auditFolder(), `${String(number).padStart(6, "0")}.jsonl`);

/** Oldest first. */
export function auditFileNumbers(): number[] {
  const names = existsSync(auditFolder()) ? readdirSync(auditFolder()) : [];
  const numbers = names.filter((name) => /^\d+\.jsonl$/.test(name)).map((name) => Number.parseInt(name, 10));
  return numbers.toSorted((a, b) => a - b);
}
