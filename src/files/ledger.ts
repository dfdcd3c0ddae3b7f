import { CodemodeError } from "../core/errors.ts";
import { FIXED_LIMITS, MB } from "../core/limits.ts";
import type { FileChange } from "../core/workspace.ts";
import { guestPathOf, type Place } from "./volume.ts";

/** One run's account: the disk that it used, the files that it touched, and what it was refused. */
export class Ledger {
  refusal: CodemodeError | undefined;
  readonly #maxDiskWrite: number;
  #bytes = 0;
  /** Each place as it was when the run first touched it. */
  readonly #touched = new Map<string, Place>();

  constructor(maxDiskWrite: number) {
    this.#maxDiskWrite = maxDiskWrite;
  }

  /** Called before the write. Deleting gives nothing back. */
  charge(bytes: number, newEntries = 0): void {
    const total = this.#bytes + bytes + newEntries * FIXED_LIMITS.diskEntryBytes;
    if (total > this.#maxDiskWrite * MB) {
      const setting = "maxDiskWrite";
      const message = `The run tried to write more than ${this.#maxDiskWrite} MB (the "${setting}" setting).`;
      throw new CodemodeError("limit", message, { setting, errno: "EDQUOT", refused: true });
    }
    this.#bytes = total;
  }

  /** `place` must have been resolved before the change. */
  touch(place: Place): void {
    const path = guestPathOf(place);
    if (!this.#touched.has(path)) this.#touched.set(path, place);
  }

  /** Keeps a refusal for the reply. A limit outranks any later one. */
  note(error: unknown): void {
    if (error instanceof CodemodeError && error.details.refused && this.refusal?.code !== "limit") {
      this.refusal = error;
    }
  }

  take(): FileChange[] {
    const changes = [...this.#touched.values()].flatMap((place) => changeAt(place) ?? []);
    this.#touched.clear();
    this.#bytes = 0;
    this.refusal = undefined;
    return changes;
  }
}

function changeAt(before: Place): FileChange | undefined {
  const { volume, path } = before;
  const { writer } = volume.options;
  const shared = { path: guestPathOf(before), pending: typeof writer !== "string" && writer.isOverlay };
  const existed = before.entry !== undefined && !before.entry.stats.isDirectory();
  const { entry } = resolveAgain(before) ?? {};
  if (entry?.stats.isFile()) {
    const kind = existed ? "modified" : "created";
    return { ...shared, kind, hostPath: entry.hostPath, bytes: entry.stats.size };
  }
  if (!existed || entry?.stats.isSymbolicLink()) return undefined;
  return { ...shared, kind: "deleted", hostPath: volume.store.realPath(path), bytes: 0 };
}

/** Whoever gets the host path may read it, so it must still lead through no link. */
function resolveAgain({ volume, path }: Place): Place | undefined {
  try {
    return volume.resolve(path, "keep");
  } catch {
    return undefined;
  }
}
