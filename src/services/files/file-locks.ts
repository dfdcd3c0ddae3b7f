// The locks of `fcntl`, which SQLite uses, and of `flock`. Node cannot take the kernel's, so each lock is a mark in the
// state folder, where every session of every gateway process sees it. A session leaves its mark first and looks for
// others second, so two never hold locks that conflict. The marks of a process that was killed count for nothing.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { CodemodeError } from "../../core/errors.ts";
import type { FileLock, LockKind } from "../../core/files.ts";
import { sha256 } from "../../platform/digest.ts";
import { listFolder } from "../../platform/disk.ts";
import { errnoOf } from "../../platform/errors.ts";
import { countMarks, leaveMark } from "../../platform/lock.ts";
import { userFolders } from "../../platform/paths.ts";
import { refusal } from "./errors.ts";
import { fold } from "./host-paths.ts";
import { guestPathOf, type Place } from "./volume.ts";

interface OpenFile {
  place: Place;
  isUnlinked: boolean;
}

/** A lock on the bytes from `start` up to `end` of the file that `key` stands for. */
interface Span extends Pick<FileLock, "kind" | "start" | "end"> {
  key: string;
}

interface Held extends Span {
  /** An open file, or else the process that opened it. Locks of one owner never conflict. */
  owner: object;
  unmark(): void;
}

/** Each lock is a file on the host. */
const MAX_LOCKS = 1000;
const EVERYTHING = { kind: "write", start: -1, end: Number.MAX_SAFE_INTEGER } as const;

/** The locks of one session. */
export class FileLocks {
  #held: Held[] = [];
  readonly #keys = new WeakMap<OpenFile, string>();

  /** Takes, changes or gives up a lock. One that is in the way fails it with EAGAIN. */
  set(process: object, file: OpenFile, lock: FileLock, waits: boolean): void {
    const owner = lock.isOfFile ? file : process;
    const span = this.#spanOf(file, lock);
    if (this.#held.length >= MAX_LOCKS && span.kind !== "none")
      throw refusal("ENOLCK", `A session can hold ${MAX_LOCKS} file locks. Release some.`);
    const added = span.kind === "none" ? [] : [mark(span, owner)];
    const own = [...this.#held.filter((held) => held.owner === owner), ...added];
    if (added.length > 0 && kindInTheWay(span, own) !== "none") {
      for (const held of added) held.unmark();
      throw takenError(file, waits);
    }
    const replaced = this.#held.filter((held) => held.owner === owner && overlap(held, span));
    // What remains of a lock is marked before the whole is unmarked, so that nobody gets in between.
    const remains = replaced
      .flatMap((held) => [
        { ...held, end: span.start },
        { ...held, start: span.end },
      ])
      .filter(({ start, end }) => start < end);
    this.#held.push(...added, ...remains.map((rest) => mark(rest, owner)));
    this.#drop((held) => replaced.includes(held));
  }

  /** The kind of lock that would keep `lock` from being taken. */
  test(process: object, file: OpenFile, lock: FileLock): LockKind {
    const owner = lock.isOfFile ? file : process;
    const own = this.#held.filter((held) => held.owner === owner);
    const kind = kindInTheWay(this.#spanOf(file, lock), own);
    if (kind !== "none" && isWalIndex(file)) throw takenError(file, false);
    return kind;
  }

  /** As POSIX has it, closing any handle of a file ends all the locks that the process has on it. */
  release(process: object, file: OpenFile): void {
    if (this.#held.length === 0) return;
    const key = this.#keyOf(file);
    this.#drop((held) => held.owner === file || (held.owner === process && held.key === key));
  }

  isLockedByAnother(place: Place): boolean {
    return kindInTheWay({ ...EVERYTHING, key: keyAt(place) }, this.#held) !== "none";
  }

  #drop(isDropped: (held: Held) => boolean): void {
    for (const held of this.#held.filter(isDropped)) held.unmark();
    this.#held = this.#held.filter((held) => !isDropped(held));
  }

  #spanOf(file: OpenFile, { kind, start, end }: FileLock): Span {
    return { key: this.#keyOf(file), kind: kind === "read" && isWalIndex(file) ? "write" : kind, start, end };
  }

  #keyOf(file: OpenFile): string {
    const key = this.#keys.get(file) ?? (file.isUnlinked ? sha256(randomUUID()) : keyAt(file.place));
    this.#keys.set(file, key);
    return key;
  }
}

/** In WAL mode, SQLite's processes share this file as memory. Sandboxes cannot, so only one may have it. */
function isWalIndex(file: OpenFile): boolean {
  return file.place.path.endsWith("-shm");
}

/** A copy that a plan holds is locked as the real file that it will replace. */
function keyAt({ volume, path }: Place): string {
  const { backend } = volume.heldFor ?? volume;
  return sha256(fold(backend.find(path)?.hostPath ?? backend.realPath(path)));
}

function mark({ key, kind, start, end }: Span, owner: object): Held {
  const span = { key, kind, start, end };
  try {
    return { ...span, owner, unmark: leaveMark(join(lockFolder(), nameOf(span))) };
  } catch (error) {
    // Where no mark can be left, nobody gets a lock for writing, and so reading is safe.
    if (kind === "read") return { ...span, kind: "none", owner, unmark() {} };
    const problem = `File locks are kept in codemode's state folder, which cannot be written (${errnoOf(error)}).`;
    throw refusal("ENOLCK", `${problem} Set XDG_STATE_HOME to a folder that can.`);
  }
}

function kindInTheWay(wanted: Span, own: Span[]): LockKind {
  const folder = lockFolder();
  const names = new Set(listFolder(folder).map((file) => file.split(".")[0]!));
  const inTheWay = [...names].map(spanNamed).find((other) => {
    if (!overlap(other, wanted) || (other.kind === "read" && wanted.kind === "read")) return false;
    const name = nameOf(other);
    return countMarks(join(folder, name)) > own.filter((span) => nameOf(span) === name).length;
  });
  return inTheWay?.kind ?? "none";
}

function takenError(file: OpenFile, waits: boolean): CodemodeError {
  const path = guestPathOf(file.place);
  if (!isWalIndex(file))
    return new CodemodeError("os", `${path} is locked.`, { errno: "EAGAIN", locked: waits });
  const problem = `Another session has ${path.replace(/-shm$/, "")} open in WAL mode, which sessions cannot share.`;
  return refusal("EAGAIN", `${problem} Close it there, or use "PRAGMA journal_mode=DELETE".`);
}

function overlap(a: Span, b: Span): boolean {
  return a.key === b.key && a.start < b.end && b.start < a.end;
}

function nameOf({ key, kind, start, end }: Span): string {
  return [key, kind, start, end].join("_");
}

function spanNamed(name: string): Span {
  const [key = "", kind, start, end] = name.split("_");
  return { key, kind: kind as LockKind, start: Number(start), end: Number(end) };
}

function lockFolder(): string {
  return join(userFolders().state, "file-locks");
}
