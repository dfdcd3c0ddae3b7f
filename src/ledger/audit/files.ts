// Projects share the audit folder, and each has its own retention. So a file's first line states the retention of
// all its events. A gateway appends only to files of its own retention, and only those make room for its events.
// A file that states none is never appended to or deleted, since it may hold any project's events.
import { closeSync, existsSync, fstatSync, openSync, readdirSync, readSync } from "node:fs";
import { join } from "node:path";
import type { Settings } from "../../core/settings.ts";
import { userFolders } from "../../platform/paths.ts";

/** The `v` of every line. */
export const FORMAT_VERSION = 1;

const STAMP = /^\{"retention":(\{[^}]*\})/;
const STAMP_BYTES = 128;

export type Retention = Pick<Settings, "auditRetention" | "maxAuditSize">;

export interface AuditFile {
  number: number;
  size: number;
  mtimeMs: number;
  retention: Retention;
}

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

/** A new file's lines, with the retention as the first field of the first. */
export function stamped(lines: string, { auditRetention, maxAuditSize }: Retention): string {
  return `{"retention":${JSON.stringify({ auditRetention, maxAuditSize })},${lines.slice(1)}`;
}

/** Gives nothing for a file that states no retention, or that cannot be read. */
export function stampedFile(number: number): AuditFile | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(auditFile(number), "r");
    const head = Buffer.alloc(STAMP_BYTES);
    readSync(descriptor, head);
    const [, stamp] = STAMP.exec(head.toString()) ?? [];
    const { size, mtimeMs } = fstatSync(descriptor);
    return stamp ? { number, size, mtimeMs, retention: JSON.parse(stamp) as Retention } : undefined;
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

export function isExpired({ mtimeMs, retention: { auditRetention } }: AuditFile): boolean {
  return auditRetention !== undefined && Date.now() - mtimeMs > auditRetention * 1000;
}
