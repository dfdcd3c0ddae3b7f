// Projects share the audit folder, and each has its own retention. So a file's first line states the retention of
// all its events. A gateway appends only to files of its own retention, and only those make room for its events.
// A file that states none is never appended to or deleted, since it may hold any project's events.
import { closeSync, fstatSync, mkdirSync, openSync, readSync, rmSync, writeSync } from "node:fs";
import type { AuditEvent } from "../../core/audit.ts";
import { errnoOf, messageOf } from "../../platform/errors.ts";
import { masked, stringifyJson } from "../../platform/json.ts";
import { DEFAULT_LIMITS, FIXED_LIMITS, MB } from "../../core/limits.ts";
import type { Log } from "../../core/log.ts";
import { masker } from "../../platform/mask.ts";
import { clip } from "../../platform/text.ts";
import { auditFile, auditFileNumbers, auditFolder, FORMAT_VERSION, type Retention } from "./files.ts";

const FLUSH_MS = 100;
const FLUSH_EVENTS = 500;
const NEWLINE = 10;
const DAY_SECONDS = 24 * 3600;
const STAMP = /^\{"retention":(\{[^}]*\})/;
const STAMP_BYTES = 128;

interface AuditFile {
  number: number;
  size: number;
  mtimeMs: number;
  retention: Retention;
}

interface Pending {
  timeMs: number;
  run?: string;
  caller: string | undefined;
  event: AuditEvent | { event: "remove"; deleted: Record<string, number> };
}

/** Appends events as JSON lines. They are batched, except that a write is on disk before it is sent. */
export class AuditLog {
  /** Why the last events could not be written, with the next step. */
  problem: string | undefined;
  #pending: Pending[] = [];
  #timer: NodeJS.Timeout | undefined;
  #descriptor: number | undefined;
  /** The file's size after our last append. Any other size means that someone else has written. */
  #ourEnd = -1;
  readonly #mask: (text: string) => string;
  readonly #log: Log;
  readonly #retention: Retention;
  readonly #fileBytes: number;

  constructor(secrets: readonly string[], log: Log, retention: Retention = DEFAULT_LIMITS) {
    this.#mask = masker(secrets);
    this.#log = log;
    this.#retention = retention;
    this.#fileBytes = Math.min(FIXED_LIMITS.auditFileBytes, (retention.maxAuditSize * MB) / 8);
  }

  record(run: string, caller: string | undefined, event: AuditEvent): void {
    this.#pending.push({ timeMs: Date.now(), run, caller, event });
    // While no file is open, each event tries to open one, so that the run's own reply can tell of a failure.
    if (event.event === "send" || this.#descriptor === undefined || this.#pending.length >= FLUSH_EVENTS)
      this.#flush();
    else this.#timer ??= setTimeout(() => this.#flush(), FLUSH_MS);
  }

  /** `codemode callers remove` has deleted this much of each kind. It is the one event that belongs to no run. */
  recordRemoval(caller: string, deleted: Record<string, number>): void {
    this.#pending.push({ timeMs: Date.now(), caller, event: { event: "remove", deleted } });
    this.#flush();
  }

  close(): void {
    this.#flush();
    this.#closeFile();
  }

  #flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const pending = this.#pending;
    this.#pending = [];
    try {
      if (pending.length === 0) return;
      this.#append(pending.map((each) => this.#lineOf(each)).join(""));
      this.problem = undefined;
    } catch (error) {
      this.#closeFile();
      const advice = `Make ${auditFolder()} a folder with room that you can write to, or set "audit" to false.`;
      const problem = `The audit log cannot be written: ${messageOf(error)}. ${advice}`;
      if (!this.problem) this.#log("error", problem);
      this.problem = problem;
    }
  }

  #lineOf({ timeMs, run, caller, event }: Pending): string {
    const record = { v: FORMAT_VERSION, time: new Date(timeMs).toISOString(), run, caller, ...event };
    const line = stringifyJson(record);
    if (line.length <= FIXED_LIMITS.auditFieldChars && this.#mask(line) === line) return `${line}\n`;
    // The slow way: masking the line as text could break its JSON, and cutting first could leave half a secret.
    const fields = Object.entries(record).map(([key, value]) => [
      key,
      this.#bounded(masked(value, this.#mask)),
    ]);
    return `${stringifyJson(Object.fromEntries(fields))}\n`;
  }

  #bounded(value: unknown): unknown {
    const text = typeof value === "string" ? value : (stringifyJson(value) ?? "");
    return text.length > FIXED_LIMITS.auditFieldChars ? clip(text, FIXED_LIMITS.auditFieldChars) : value;
  }

  /** One `write` in append mode, so the lines of several gateways never interleave. */
  #append(lines: string): void {
    if (this.#descriptor !== undefined) {
      const stats = fstatSync(this.#descriptor);
      if (this.#takesMore(stats) && stats.nlink > 0) return this.#write(this.#descriptor, stats.size, lines);
      this.#closeFile();
    }
    mkdirSync(auditFolder(), { recursive: true, mode: 0o700 });
    const numbers = auditFileNumbers();
    const highest = numbers.at(-1) ?? 0;
    const files = numbers.flatMap((number) => stampedFile(number) ?? []);
    const own = files.filter(({ retention }) => this.#isOwn(retention));
    const latest = own.at(-1);
    // The highest file goes only once there is a higher one, so that no number is used twice.
    const dropsHighest = files.some((file) => file.number === highest && isExpired(file));
    if (latest && this.#takesMore(latest) && !dropsHighest) {
      own.pop();
      this.#descriptor = openSync(auditFile(latest.number), "a+", 0o600);
      this.#write(this.#descriptor, fstatSync(this.#descriptor).size, lines);
    } else {
      this.#begin(highest + 1, lines);
    }
    for (const { number } of [...files.filter(isExpired), ...this.#beyondSize(own)])
      rmSync(auditFile(number), { force: true });
  }

  #write(descriptor: number, size: number, lines: string): void {
    // A gateway that was killed in mid-write has left half a line. Ours must not be glued to it.
    const last = Buffer.alloc(1, NEWLINE);
    if (size > 0 && size !== this.#ourEnd) readSync(descriptor, last, 0, 1, size - 1);
    this.#ourEnd = size + writeSync(descriptor, last[0] === NEWLINE ? lines : `\n${lines}`);
  }

  #begin(number: number, lines: string): void {
    try {
      this.#descriptor = openSync(auditFile(number), "ax+", 0o600);
      this.#write(this.#descriptor, 0, stamped(lines, this.#retention));
    } catch (error) {
      if (errnoOf(error) === "EEXIST") return this.#begin(number + 1, lines);
      // Otherwise a full disk would leave an empty file for each event.
      if (this.#descriptor !== undefined) rmSync(auditFile(number), { force: true });
      throw error;
    }
  }

  #isOwn({ auditRetention, maxAuditSize }: Retention): boolean {
    return auditRetention === this.#retention.auditRetention && maxAuditSize === this.#retention.maxAuditSize;
  }

  /** Files go whole, so under a retention each holds at most one day's events. */
  #takesMore({ size, mtimeMs }: Pick<AuditFile, "size" | "mtimeMs">): boolean {
    const { auditRetention } = this.#retention;
    if (!auditRetention) return size < this.#fileBytes;
    const periodOf = (ms: number): number => Math.floor(ms / 1000 / Math.min(auditRetention, DAY_SECONDS));
    return size < this.#fileBytes && periodOf(mtimeMs) >= periodOf(Date.now());
  }

  /** The oldest of our earlier files, which leave no room for a full current one. */
  #beyondSize(earlier: AuditFile[]): AuditFile[] {
    let room = this.#retention.maxAuditSize * MB - this.#fileBytes;
    return earlier.toReversed().filter(({ size }) => {
      room -= Math.min(size, this.#fileBytes);
      return room < 0;
    });
  }

  #closeFile(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
    this.#ourEnd = -1;
  }
}

/** A new file's lines, with the retention as the first field of the first. */
function stamped(lines: string, { auditRetention, maxAuditSize }: Retention): string {
  return `{"retention":${JSON.stringify({ auditRetention, maxAuditSize })},${lines.slice(1)}`;
}

/** Gives nothing for a file that states no retention, or that cannot be read. */
function stampedFile(number: number): AuditFile | undefined {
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

function isExpired({ mtimeMs, retention: { auditRetention } }: AuditFile): boolean {
  return auditRetention !== undefined && Date.now() - mtimeMs > auditRetention * 1000;
}
