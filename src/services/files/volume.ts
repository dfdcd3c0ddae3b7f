import { readlinkSync } from "node:fs";
import { dirname, relative, resolve, sep } from "node:path";
import { MAX_LINKS, realLocation } from "../../platform/disk.ts";
import type { FileKind } from "../../core/files.ts";
import { osError, refusal } from "./errors.ts";
import { checkNames, childOf } from "./guest-paths.ts";
import { fold, isWithin } from "./host-paths.ts";
import type { FileInfo, Backend, WritableBackend } from "./backend.ts";

export interface VolumeOptions {
  /** As a script sees it. */
  folder: string;
  backend: Backend;
  /** The backend again if it may be written, else the reason why not. */
  writer: WritableBackend | string;
  /** Folded host folders that no script may see into. */
  hidden: string[];
  /** Set if the root is in codemode's state folder. The root is then not hidden, and files are protected only by name. */
  isPrivate?: boolean;
  /** Set while a run's changes are held: the volume that they are meant for. */
  heldFor?: Volume;
  /** Set where a tool works on the files, and not the script. */
  servesTool?: boolean;
}

/** A resolved path. It contains no link, and is not in a hidden folder. */
export interface Place {
  volume: Volume;
  /** Inside the volume. */
  path: string;
  /** Absent where nothing is there yet, and for a root that is not made yet. */
  info: FileInfo | undefined;
}

export function guestPathOf({ volume, path }: Pick<Place, "volume" | "path">): string {
  return childOf(volume.folder, path);
}

/** One top folder of the sandbox. It follows links by itself, so that none leads out of it. */
export class Volume {
  readonly options: VolumeOptions;
  readonly folder: string;
  readonly backend: Backend;

  constructor(options: VolumeOptions) {
    this.options = options;
    this.folder = options.folder;
    this.backend = options.backend;
  }

  /** Each folder on the way must exist; the last name need not. */
  resolve(written: string, lastLink: "follow" | "keep", linksLeft = MAX_LINKS): Place {
    const names = written.split("/");
    let place: Place = { volume: this, path: "", info: undefined };
    for (const [index, name] of names.entries()) {
      place = this.place(childOf(place.path, name));
      const rest = names.slice(index + 1).join("/");
      if (place.info?.stats.isSymbolicLink() && (rest || lastLink === "follow")) {
        if (linksLeft === 0) throw osError("ELOOP", guestPathOf(place));
        return this.resolve(childOf(this.linkTarget(place), rest), lastLink, linksLeft - 1);
      }
      if (rest && !place.info?.stats.isDirectory()) {
        throw osError(place.info ? "ENOTDIR" : "ENOENT", guestPathOf(place));
      }
    }
    return place;
  }

  /** For a path whose folder has been resolved. */
  place(path: string): Place {
    this.checkReachable(path);
    return { volume: this, path, info: this.backend.find(path) };
  }

  checkReachable(path: string): void {
    const shown = guestPathOf({ volume: this, path });
    checkNames(shown);
    if (this.#isHidden(path)) {
      throw refusal("EACCES", `${shown} holds codemode's own files, which scripts cannot reach.`);
    }
  }

  list(path: string): [string, FileKind][] {
    const children = [...this.backend.list(path)].filter(([name]) => !this.#isHidden(childOf(path, name)));
    return children.toSorted(([a], [b]) => (a < b ? -1 : 1));
  }

  /** Where a link leads, inside this volume. */
  linkTarget(link: Place): string {
    if (!link.info?.stats.isSymbolicLink()) throw osError("EINVAL", guestPathOf(link));
    const root = this.backend.realPath("");
    let target = resolve(dirname(this.backend.realPath(link.path)), readlinkSync(link.info.hostPath));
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
    const hostPath = this.backend.realPath(path);
    if (isPrivate && isWithin(this.backend.realPath(""), hostPath)) return false;
    const folded = fold(hostPath);
    return hidden.some((folder) => isWithin(folder, folded, "/"));
  }
}
