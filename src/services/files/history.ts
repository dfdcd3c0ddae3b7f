// What a job has done to files, on disk so that a retry finds it after a kill. A file's earlier content is kept before
// its first change, and its stamp is noted after each. A file whose stamp differs was changed by someone else.
import { appendFileSync, mkdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { FIXED_LIMITS } from "../../core/limits.ts";
import type { Try } from "../../core/workspace.ts";
import { listFolder, statsOf } from "../../platform/disk.ts";
import { isObject, jsonIn } from "../../platform/json.ts";
import { userFolders } from "../../platform/paths.ts";
import { type FileInfo, infoAt } from "./backend.ts";
import { copyFileOrLink } from "./overlay/copy-file.ts";
import { guestPathOf, type Place } from "./volume.ts";

const SWEEP_EVERY_MS = 3_600_000;
let nextSweepMs = 0;

/** A file or folder that the job has changed. */
export interface Entry {
  /** What the job found there. It is "unknown" once the file cannot be taken back to that. */
  was: "absent" | "folder" | "file" | "unknown";
  size: number;
  /** Of what it found. A file that was only appended to needs none. */
  copy?: string;
  /** Where the part that the job wrote begins. */
  from: number;
  stamp: string;
}

/** A file as a call left it. The digests are absent where there was no file. */
export interface Output {
  call: number;
  path: string;
  before?: string;
  after?: string;
  copy?: string;
  /** The file's new size, if the call only appended to it. */
  grownTo?: number;
}

type Line = { path: string; entry?: Partial<Entry>; output?: Output; bytes?: number };

export class History {
  readonly entries = new Map<string, Entry>();
  readonly outputs: Output[] = [];
  /** Why the rest could not be written. The script's own writes go on. */
  failure: unknown;
  readonly #try: Try;
  readonly #spares = new Map<string, Entry>();
  #knownFolder: string | undefined;
  #isMade = false;
  #copiedBytes = 0;

  constructor(attempt: Try) {
    this.#try = attempt;
    if (!attempt.retry || !statsOf(join(this.#folder, "log"))) return;
    // A kill may have cut the last line short.
    for (const line of readFileSync(join(this.#folder, "log"), "utf8").split("\n").map(jsonIn))
      if (isObject(line)) this.#take(line as object as Line);
    this.#onDisk(() => this.#make());
  }

  beforeChange(place: Place, isAppend: boolean): void {
    const path = guestPathOf(place);
    const info = place.volume.backend.find(place.path);
    const size = info?.stats.isFile() ? info.stats.size : 0;
    const was = info ? (info.stats.isDirectory() ? "folder" : "file") : "absent";
    if (!this.entries.has(path)) this.#add({ path, entry: { was, size, from: size, stamp: stampOf(place) } });
    const entry = this.entries.get(path)!;
    if (entry.was !== "unknown" && !this.isAsLeft(place)) this.#add({ path, entry: { was: "unknown" } });
    if (isAppend) return;
    if (entry.from > 0) this.#add({ path, entry: { from: 0 } });
    if (entry.was !== "file" || entry.copy || !info) return;
    const copy = this.#copy(path, info);
    this.#add({ path, entry: copy ? { copy } : { was: "unknown" } });
  }

  afterChange(place: Place): void {
    this.#add({ path: guestPathOf(place), entry: { stamp: stampOf(place) } });
  }

  /** For a file whose host path a server is given. It gets an entry only if the server changes it. */
  beforeOutsideChange(place: Place): void {
    const [path, stamp] = [guestPathOf(place), stampOf(place)];
    const info = place.volume.backend.find(place.path);
    const known = this.entries.get(path);
    if (!info?.stats.isFile() || typeof place.volume.writer === "string") return;
    if ((known && (known.was !== "file" || known.copy)) || this.#spares.get(path)?.stamp === stamp) return;
    const { size } = info.stats;
    this.#spares.set(path, { was: "file", size, from: 0, stamp, copy: this.#copy(path, info) });
  }

  /** `before` is the file's stamp when the server was called. */
  afterOutsideChange(place: Place, before: string): void {
    const path = guestPathOf(place);
    const spare = this.#spares.get(path);
    const found = before === "absent" ? { was: "absent" as const, size: 0, stamp: before } : undefined;
    const entry = { ...found, ...(spare?.stamp === before && spare), ...this.entries.get(path) };
    const isKept = entry.was && (entry.was !== "file" || entry.copy);
    const was = isKept ? entry.was : "unknown";
    this.#add({ path, entry: { size: 0, ...entry, was, from: 0, stamp: stampOf(place) } });
  }

  addOutput(output: Output, info: FileInfo | undefined): void {
    const { path } = output;
    const copy = info && this.#copy(path, info);
    // Its only copy is the file itself, so a retry must find that in place.
    if (info && !copy && this.entries.has(path)) this.#add({ path, entry: { was: "unknown" } });
    this.#add({ path, output: { ...output, copy } });
  }

  /** Whether nobody else has changed the file since the job last did. */
  isAsLeft(place: Place): boolean {
    const entry = this.entries.get(guestPathOf(place));
    return !entry || entry.stamp === stampOf(place);
  }

  copyNamed(name: string | undefined): FileInfo | undefined {
    return name === undefined ? undefined : infoAt(join(this.#folder, name));
  }

  remove(): void {
    if (this.#isMade) this.#onDisk(() => rmSync(this.#folder, { recursive: true, force: true }));
  }

  get #folder(): string {
    return (this.#knownFolder ??= join(jobsFolder(), this.#try.job));
  }

  #copy(path: string, info: FileInfo): string | undefined {
    const bytes = info.stats.size;
    if (this.#copiedBytes + bytes > FIXED_LIMITS.retryCopyBytes) return undefined;
    const name = crypto.randomUUID();
    this.#add({ path, bytes });
    this.#onDisk(() => copyFileOrLink(info, join(this.#folder, name)));
    return this.copyNamed(name) && name;
  }

  #add(line: Line): void {
    this.#take(line);
    this.#onDisk(() => {
      if (!this.#isMade) this.#make();
      appendFileSync(join(this.#folder, "log"), `\n${JSON.stringify(line)}`);
    });
  }

  #take({ path, entry, output, bytes = 0 }: Line): void {
    if (entry) this.entries.set(path, Object.assign(this.entries.get(path) ?? {}, entry) as Entry);
    if (output) this.outputs.push(output);
    this.#copiedBytes += bytes;
  }

  /** Each job carries its own expiry, as the time of a file, so one project's settings never remove another's. */
  #make(): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    this.#isMade = true;
    const [mark, expiry] = [join(this.#folder, "expiry"), new Date(Date.now() + this.#try.keepMs)];
    writeFileSync(mark, "");
    utimesSync(mark, expiry, expiry);
    if (Date.now() < nextSweepMs) return;
    nextSweepMs = Date.now() + SWEEP_EVERY_MS;
    for (const job of listFolder(join(this.#folder, ".."))) {
      const folder = join(this.#folder, "..", job);
      const expiresMs = statsOf(join(folder, "expiry"))?.mtimeMs ?? Infinity;
      // Another gateway may have made its mark a moment ago, and not yet set its time.
      if (expiresMs < Date.now() - SWEEP_EVERY_MS) rmSync(folder, { recursive: true, force: true });
    }
  }

  /** A dry run may look at a job, and leaves it as it is. */
  #onDisk(action: () => void): void {
    if (this.#try.mode === "dry") return;
    try {
      action();
    } catch (error) {
      this.failure ??= error;
    }
  }
}

/** It has a folder for each job, under the job's id. */
export function jobsFolder(): string {
  return join(userFolders().state, "jobs");
}

export function stampOf({ volume, path }: Place): string {
  const stats = volume.backend.find(path)?.stats;
  if (!stats || stats.isDirectory()) return stats ? "folder" : "absent";
  return [stats.ino, stats.size, stats.mtimeMs].join();
}
