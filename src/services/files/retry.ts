// A retry neither doubles nor loses what earlier tries wrote, and says so where it cannot tell. The same script runs in
// a hold that shows the files as the job found them, so the real ones stay as they are until it has caught up. An edited
// script sees the files as they were left, and what it appends again is left out.
import { appendFileSync, closeSync, copyFileSync, fstatSync, openSync, readSync } from "node:fs";
import { FIXED_LIMITS } from "../../core/limits.ts";
import type { Try } from "../../core/workspace.ts";
import { entryOf } from "../../platform/maps.ts";
import type { How } from "./tally.ts";
import type { FileInfo } from "./backend.ts";
import type { Entry, History } from "./history.ts";
import type { Hold } from "./hold.ts";
import { isWithin } from "./host-paths.ts";
import { Repeats } from "./repeats.ts";
import { guestPathOf, type Place } from "./volume.ts";

const NAMED_FILES = 5;

export class Retry {
  readonly #history: History;
  readonly #retry: NonNullable<Try["retry"]>;
  readonly #touched: ReadonlyMap<string, boolean>;
  /** The files that still hold what earlier tries wrote. */
  readonly #earlier: Map<string, Entry>;
  /** By path, their places in the hold. */
  readonly #rewound = new Map<string, Place>();
  readonly #repeats = new Map<string, Repeats>();
  readonly #read = new Set<string>();
  readonly #builtOn = new Set<string>();
  readonly #replaced = new Set<string>();
  #obstacles: string[] = [];

  constructor(history: History, retry: NonNullable<Try["retry"]>, touched: ReadonlyMap<string, boolean>) {
    this.#history = history;
    this.#retry = retry;
    this.#touched = touched;
    this.#earlier = new Map([...history.entries].map(([path, entry]) => [path, { ...entry }]));
  }

  get isRewound(): boolean {
    return this.#rewound.size > 0;
  }

  /** Takes back all files or none, since a script that finds only some of its changes may do harm. */
  rewind(hold: Hold): boolean {
    const found = [...this.#earlier.keys()].toSorted().flatMap((shown) => {
      const entry = this.#earlier.get(shown)!;
      const volume = hold.volumes.find(({ folder }) => isWithin(folder, shown, "/"));
      const real = volume?.heldFor;
      // An overlay is not held, so its files are treated as for an edited script.
      if (!volume || !real) return [];
      const place = { volume, path: shown.slice(volume.folder.length + 1), info: undefined };
      const copy = this.#history.copyNamed(entry.copy);
      const isKept = entry.was !== "unknown" && (copy !== undefined) === (entry.copy !== undefined);
      if (!isKept || !this.#history.isAsLeft({ ...place, volume: real })) this.#obstacles.push(shown);
      return { place, entry, copy };
    });
    if (found.length === 0 || this.#obstacles.length > 0) return false;
    try {
      hold.rewind(found);
    } catch {
      this.#obstacles = found.map(({ place }) => guestPathOf(place));
      return false;
    }
    for (const { place } of found) this.#rewound.set(guestPathOf(place), place);
    return true;
  }

  /** Before the hold is applied: a file that this try has only appended to keeps the lines that it has not come to. */
  mergeAppends(): void {
    for (const [path, place] of this.#rewound) {
      const [held, real] = [place.volume, place.volume.heldFor!].map(({ backend }) =>
        backend.find(place.path),
      );
      if (this.#touched.get(path) !== true || !held || !real?.stats.isFile()) continue;
      const { size, from } = this.#earlier.get(path)!;
      const [again, repeats] = [tailOf(held.hostPath, size), repeatsIn(real, from)];
      const isWhole =
        real.stats.size - from <= FIXED_LIMITS.builtinFileBytes || held.stats.size >= real.stats.size;
      this.#rewound.delete(path);
      if (this.#retry.progress() === "repeats" && isWhole && repeats.isCoveredBy(again)) {
        this.#earlier.delete(path);
        continue;
      }
      this.#repeats.set(path, repeats);
      copyFileSync(real.hostPath, held.hostPath);
      appendFileSync(held.hostPath, this.fresh(place, again));
    }
  }

  onRelease(): void {
    this.#rewound.clear();
  }

  /** The part of a script's append that is to be written. */
  fresh(place: Place, bytes: Uint8Array): Uint8Array {
    const path = guestPathOf(place);
    const entry = this.#earlier.get(path);
    const info = entry && !this.#rewound.has(path) ? place.volume.backend.find(place.path) : undefined;
    if (!entry || !info || place.volume.servesTool) return bytes;
    const progress = this.#retry.progress();
    const repeats = entryOf(this.#repeats, path, () => repeatsIn(info, entry.from));
    return repeats.fresh(bytes, progress === "unclear" && this.#retry.isSameScript ? "repeats" : progress);
  }

  onRead(place: Place): void {
    const path = guestPathOf(place);
    if (this.#earlier.has(path) && place.info && !place.volume.servesTool) this.#read.add(path);
  }

  afterChange(place: Place, how: How): void {
    const path = guestPathOf(place);
    if (how === "append" || !this.#earlier.delete(path) || this.#rewound.has(path)) return;
    const { volume, info } = place;
    if (volume.servesTool || !info?.stats.isFile() || !volume.backend.find(place.path)) return;
    if (how === "replace" && !this.#read.has(path)) this.#replaced.add(path);
    else if (this.#retry.progress() !== "moved on") this.#builtOn.add(path);
  }

  notes(): string[] {
    const where = (test: (repeats: Repeats) => boolean): string[] =>
      [...this.#repeats].filter(([, repeats]) => test(repeats)).map(([path]) => path);
    const skipped = where((each) => each.hasSkipped && !this.#retry.isSameScript);
    const inDoubt = where((each) => each.isInDoubt);
    const replaced = this.#retry.progress() === "moved on" ? [...this.#replaced] : [];
    const pathsByNote = {
      "The retry found its files as the last try left them, since someone else has changed these, or they were too large to keep":
        this.#obstacles,
      "Lines that an earlier try had appended were not appended again": skipped,
      "These hold an earlier try's lines and this one's. Check that none is there twice": inDoubt,
      "The retry changed these on top of an earlier try's changes. Check that nothing is in them twice": [
        ...this.#builtOn,
      ],
      "The retry wrote these anew, so they no longer hold what the finished part wrote": replaced,
    };
    return Object.entries(pathsByNote).flatMap(([note, paths]) => {
      const rest = paths.length > NAMED_FILES ? `, and ${paths.length - NAMED_FILES} more` : "";
      return paths.length > 0 ? `${note}: ${paths.slice(0, NAMED_FILES).join(", ")}${rest}.` : [];
    });
  }
}

/** Lines too far back to hold in memory are not matched, so the reply tells of them as lines in doubt. */
function repeatsIn({ hostPath, stats }: FileInfo, from: number): Repeats {
  return new Repeats(tailOf(hostPath, Math.max(from, stats.size - FIXED_LIMITS.builtinFileBytes)));
}

function tailOf(hostPath: string, from: number): Uint8Array {
  const descriptor = openSync(hostPath, "r");
  try {
    const bytes = Buffer.allocUnsafe(Math.max(0, fstatSync(descriptor).size - from));
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, from));
  } finally {
    closeSync(descriptor);
  }
}
