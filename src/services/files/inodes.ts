// A hold works on copies, so a file gets a new inode on the host when a plan's stage begins or ends. SQLite takes a new
// inode as a sign that its database was replaced, and refuses to write. So for as long as a sandbox has a file open,
// it is shown the inode that the file had at first.
import type { FileStats } from "../../core/files.ts";
import type { OpenFile } from "./open-file.ts";

type Identity = Pick<FileStats, "device" | "inode">;

/** Far from the inodes that a disk gives out next. */
const SPARE_DISTANCE = 2 ** 40;

export class Inodes {
  readonly #known = new Map<OpenFile, { real: Identity; shown: Identity }>();

  /**
   * The stats to show for a file. `willMoveHere` says whether an open file is about to be opened again as this one, or
   * as another. It gives undefined for one that stays where it is.
   */
  shown(stats: FileStats, willMoveHere: (file: OpenFile) => boolean | undefined): FileStats {
    for (const [file, { real, shown }] of this.#known)
      if (willMoveHere(file) ?? isSame(real, stats)) return { ...stats, ...shown };
    // The host may have given an open file's first inode to this one.
    const own = { ...stats };
    while ([...this.#known.values()].some(({ shown }) => isSame(shown, own)))
      own.inode = (own.inode + SPARE_DISTANCE) % Number.MAX_SAFE_INTEGER;
    return own;
  }

  /** Records where an open file is now. `shown` counts only the first time. */
  note(file: OpenFile, real: Identity, { device, inode } = real): void {
    this.#known.set(file, { real, shown: this.of(file) ?? { device, inode } });
  }

  of(file: OpenFile): Identity | undefined {
    return this.#known.get(file)?.shown;
  }

  forget(file: OpenFile): void {
    this.#known.delete(file);
  }
}

function isSame(a: Identity, b: Identity): boolean {
  return a.inode === b.inode && a.device === b.device;
}
