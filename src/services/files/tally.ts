import { CodemodeError } from "../../core/errors.ts";
import { FIXED_LIMITS, MB } from "../../core/limits.ts";
import type { FileChange } from "../../core/workspace.ts";
import { attempt } from "../../platform/errors.ts";
import { FileLocks } from "./file-locks.ts";
import { guestPathOf, type Place, resolveIn } from "./volume.ts";

/** To "replace" a file is to make, empty, move or remove it. To "edit" it is to write into what it holds. */
export type How = "append" | "edit" | "replace";

/** What the file operations tell the run that is going, and ask of it. */
interface Watcher {
  readonly isDry: boolean;
  change<T>(places: Place[], how: How, action: () => T): T;
  readonly retry?: { fresh(place: Place, bytes: Uint8Array): Uint8Array; onRead(place: Place): void };
}

/** One run's account: the disk that it used, the files that it touched, and what it was refused. */
export class Tally {
  refusal: CodemodeError | undefined;
  attempt: Watcher | undefined;
  /** These outlast the run, as the open files do. */
  readonly locks = new FileLocks();
  readonly #maxDiskWrite: number;
  #bytes = 0;
  /** Each place as it was when the run first touched it. */
  readonly #touched = new Map<string, Place>();

  constructor(maxDiskWrite: number) {
    this.#maxDiskWrite = maxDiskWrite;
  }

  /** Called before the write. Deleting a file does not lower the count. */
  charge(bytes: number, newFiles = 0): void {
    const total = this.#bytes + bytes + newFiles * FIXED_LIMITS.diskEntryBytes;
    if (total > this.#maxDiskWrite * MB) {
      const setting = "maxDiskWrite";
      const message = `The run tried to write more than ${this.#maxDiskWrite} MB (the "${setting}" setting).`;
      throw new CodemodeError("limit", message, { setting, errno: "EDQUOT", refused: true });
    }
    this.#bytes = total;
  }

  /** Every change to a file is made through this. `places` must have been resolved before it. */
  change<T>(places: Place[], how: How, action: () => T): T {
    const result = this.attempt ? this.attempt.change(places, how, action) : action();
    for (const place of places) {
      const path = guestPathOf(place);
      if (!place.volume.heldFor && !this.#touched.has(path)) this.#touched.set(path, place);
    }
    return result;
  }

  /** An operation that finds its overlay locked writes nothing, and must not be charged twice when it is retried. */
  refundIfLocked<T>(operation: () => T): T {
    const bytesBefore = this.#bytes;
    try {
      return operation();
    } catch (error) {
      if (error instanceof CodemodeError && error.details.locked) this.#bytes = bytesBefore;
      throw error;
    }
  }

  /** Keeps a refusal for the reply. A later refusal does not replace a limit. */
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
  const { writer } = volume;
  const shared = { path: guestPathOf(before), pending: typeof writer !== "string" && writer.isOverlay };
  const existed = before.info !== undefined && !before.info.stats.isDirectory();
  // The caller may read the host path that we report, so check again that it leads through no link.
  const info = attempt(() => resolveIn(volume, path, "keep"))?.info;
  if (info?.stats.isFile()) {
    const kind = existed ? "modified" : "created";
    return { ...shared, kind, hostPath: info.hostPath, bytes: info.stats.size };
  }
  if (!existed || info?.stats.isSymbolicLink()) return undefined;
  return { ...shared, kind: "deleted", hostPath: volume.backend.realPath(path), bytes: 0 };
}
