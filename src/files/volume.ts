import { readlinkSync } from "node:fs";
import { dirname, relative, resolve, sep } from "node:path";
import type { FileKind } from "../core/files.ts";
import { osError, refusal } from "./errors.ts";
import { checkNames, childOf } from "./guest-paths.ts";
import { fold, isWithin, MAX_LINKS, realLocation } from "./host-paths.ts";
import type { Entry, Store, WritableStore } from "./store.ts";

export interface VolumeOptions {
  /** As a script sees it. */
  folder: string;
  store: Store;
  /** The same store, or why it cannot be written. */
  writer: WritableStore | string;
  /** Folded host folders that no script may see into. */
  hidden: string[];
  /** Set where its root is a folder in our state: that one is not hidden, and only names are protected in it. */
  isPrivate?: boolean;
}

/** Where a path leads: through no link, and to nothing hidden. */
export interface Place {
  volume: Volume;
  /** Inside the volume. */
  path: string;
  /** Absent where nothing is there yet, and for a root that is not made yet. */
  entry: Entry | undefined;
}

export function guestPathOf({ volume, path }: Pick<Place, "volume" | "path">): string {
  return childOf(volume.options.folder, path);
}

/** One top folder of the sandbox. It follows links by itself, so that none leads out of it. */
export class Volume {
  readonly options: VolumeOptions;
  readonly store: Store;

  constructor(options: VolumeOptions) {
    this.options = options;
    this.store = options.store;
  }

  /** Each folder on the way must exist; the last name need not. */
  resolve(written: string, lastLink: "follow" | "keep", linksLeft = MAX_LINKS): Place {
    const names = written.split("/");
    let place: Place = { volume: this, path: "", entry: undefined };
    for (const [index, name] of names.entries()) {
      place = this.place(childOf(place.path, name));
      const rest = names.slice(index + 1).join("/");
      if (place.entry?.stats.isSymbolicLink() && (rest || lastLink === "follow")) {
        if (linksLeft === 0) throw osError("ELOOP", guestPathOf(place));
        return this.resolve(childOf(this.linkTarget(place), rest), lastLink, linksLeft - 1);
      }
      if (rest && !place.entry?.stats.isDirectory()) {
        throw osError(place.entry ? "ENOTDIR" : "ENOENT", guestPathOf(place));
      }
    }
    return place;
  }

  /** For a path whose folder has been resolved. */
  place(path: string): Place {
    this.checkReachable(path);
    return { volume: this, path, entry: this.store.find(path) };
  }

  checkReachable(path: string): void {
    const shown = guestPathOf({ volume: this, path });
    checkNames(shown);
    if (this.#isHidden(path)) {
      throw refusal("EACCES", `${shown} holds codemode's own files, which scripts cannot reach.`);
    }
  }

  list(path: string): [string, FileKind][] {
    const entries = [...this.store.list(path)].filter(([name]) => !this.#isHidden(childOf(path, name)));
    return entries.toSorted(([a], [b]) => (a < b ? -1 : 1));
  }

  /** Where a link leads, inside this volume. */
  linkTarget(link: Place): string {
    if (!link.entry?.stats.isSymbolicLink()) throw osError("EINVAL", guestPathOf(link));
    const root = this.store.realPath("");
    let target = resolve(dirname(this.store.realPath(link.path)), readlinkSync(link.entry.hostPath));
    // The link may name this same folder by another route.
    if (!isWithin(root, target)) target = realLocation(target);
    if (!isWithin(root, target)) {
      throw refusal("EACCES", `${guestPathOf(link)} is a link that leaves its mount. Mount its target too.`);
    }
    return relative(root, target).replaceAll(sep, "/");
  }

  readOnly(reason: string): Volume {
    return new Volume({ ...this.options, writer: reason });
  }

  #isHidden(path: string): boolean {
    const { hidden, isPrivate } = this.options;
    const hostPath = this.store.realPath(path);
    if (isPrivate && isWithin(this.store.realPath(""), hostPath)) return false;
    const folded = fold(hostPath);
    return hidden.some((folder) => isWithin(folder, folded, "/"));
  }
}
