import { closeSync, fstatSync, mkdirSync, openSync, readSync, rmSync, writeSync } from "node:fs";
import type { Audit, AuditEvent } from "../core/audit.ts";
import { messageOf } from "../core/errors.ts";
import { stringifyJson } from "../core/json.ts";
import { FIXED_LIMITS } from "../core/limits.ts";
import type { Log } from "../core/log.ts";
import { clip, masker } from "../core/text.ts";
import { auditFile, auditFileNumbers, auditFolder, FORMAT_VERSION } from "./files.ts";

const FLUSH_MS = 100;
const FLUSH_EVENTS = 500;
const NEWLINE = 10;

interface Pending {
  timeMs: number;
  run: string;
  caller: string | undefined;
  event: AuditEvent;
}

/** Appends events as JSON lines. They are batched, except that a write is on disk before it is sent. */
export class AuditLog implements Audit {
  #pending: Pending[] = [];
  #timer: NodeJS.Timeout | undefined;
  #descriptor: number | undefined;
  /** The file's size after our last append. Any other size means that someone else has written. */
  #ourEnd = -1;
  #hasWarned = false;
  readonly #mask: (text: string) => string;
  readonly #log: Log;
  readonly #fileBytes: number;

  constructor(secrets: readonly string[], log: Log, fileBytes = FIXED_LIMITS.auditFileBytes) {
    this.#mask = masker(secrets);
    this.#log = log;
    this.#fileBytes = fileBytes;
  }

  record(run: string, caller: string | undefined, event: AuditEvent): void {
    this.#pending.push({ timeMs: Date.now(), run, caller, event });
    if (event.event === "send" || this.#pending.length >= FLUSH_EVENTS) this.#flush();
    else this.#timer ??= setTimeout(() => this.#flush(), FLUSH_MS);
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
      if (pending.length > 0) this.#append(pending.map((each) => this.#lineOf(each)).join(""));
    } catch (error) {
      this.#closeFile();
      if (this.#hasWarned) return;
      this.#hasWarned = true;
      const advice = `Make ${auditFolder()} writable, or set "audit" to false.`;
      this.#log("error", `The audit log cannot be written: ${messageOf(error)}. ${advice}`);
    }
  }

  #lineOf({ timeMs, run, caller, event }: Pending): string {
    const record = { v: FORMAT_VERSION, time: new Date(timeMs).toISOString(), run, caller, ...event };
    const line = stringifyJson(record);
    if (line.length <= FIXED_LIMITS.auditFieldChars && this.#mask(line) === line) return `${line}\n`;
    // The slow way: masking the line as text could break its JSON, and cutting first could leave half a secret.
    const fields = Object.entries(record).map(([key, value]) => [key, this.#bounded(this.#masked(value))]);
    return `${stringifyJson(Object.fromEntries(fields))}\n`;
  }

  #masked(value: unknown): unknown {
    if (Array.isArray(value)) return value.map((item) => this.#masked(item));
    if (typeof value === "object" && value !== null) {
      return Object.fromEntries(
        Object.entries(value).map(([key, item]) => [this.#mask(key), this.#masked(item)]),
      );
    }
    if (typeof value !== "string" && typeof value !== "number" && typeof value !== "bigint") return value;
    const masked = this.#mask(String(value));
    return masked === String(value) ? value : masked;
  }

  #bounded(value: unknown): unknown {
    const text = typeof value === "string" ? value : (stringifyJson(value) ?? "");
    return text.length > FIXED_LIMITS.auditFieldChars ? clip(text, FIXED_LIMITS.auditFieldChars) : value;
  }

  /** One `write` in append mode, so the lines of several gateways never interleave. */
  #append(lines: string): void {
    const { descriptor, size } = this.#currentFile();
    // A gateway that was killed in mid-write has left half a line. Ours must not be glued to it.
    const last = Buffer.alloc(1, NEWLINE);
    if (size > 0 && size !== this.#ourEnd) readSync(descriptor, last, 0, 1, size - 1);
    this.#ourEnd = size + writeSync(descriptor, last[0] === NEWLINE ? lines : `\n${lines}`);
  }

  #currentFile(): { descriptor: number; size: number } {
    if (this.#descriptor !== undefined) {
      const { size, nlink } = fstatSync(this.#descriptor);
      if (size < this.#fileBytes && nlink > 0) return { descriptor: this.#descriptor, size };
      this.#closeFile();
    }
    mkdirSync(auditFolder(), { recursive: true, mode: 0o700 });
    const numbers = auditFileNumbers();
    for (let number = numbers.at(-1) ?? 1; ; number++) {
      const descriptor = (this.#descriptor = openSync(auditFile(number), "a+", 0o600));
      const { size } = fstatSync(descriptor);
      if (size < this.#fileBytes) {
        const expired = numbers.filter((old) => old <= number - FIXED_LIMITS.auditFiles);
        for (const old of expired) rmSync(auditFile(old), { force: true });
        return { descriptor, size };
      }
      this.#closeFile();
    }
  }

  #closeFile(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
    this.#ourEnd = -1;
  }
}
