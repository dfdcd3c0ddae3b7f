import { readlinkSync } from "node:fs";
import { dirname, relative, resolve, sep } from "node:path";
import { MAX_LINKS, realLocation } from "../../platform/disk.ts";
import { osError, refusal } from "./errors.ts";
import { checkNames, childOf } from "./guest-paths.ts";
import { fold, isWithin } from "./host-paths.ts";
import type { FileInfo, Backend, WritableBackend } from "./backend.ts";

/** One top folder of the sandbox. Its links are followed here, so that none leads out of it. */
export interface Volume {
  /** As a script sees it. */
  folder: string;
  backend: Backend;
  /** The backend again if it may be written, else the reason why not. */
  writer: WritableBackend | string;
  /** Folded host folders that no script may see into. */
  hidden: string[];
  /** Whether the file at a host path holds the gateway's credentials. */
  isSealed: (hostPath: string, info: FileInfo) => boolean;
  /** Set if the root is in codemode's state folder. The root is then not hidden, and files are protected only by name. */
  isPrivate?: boolean;
  /** Set while a run's changes are held: the volume that they are meant for. */
  heldFor?: Volume;
  /** With it, the paths whose changes have not been applied. Those that remain when the hold ends were dropped. */
  unapplied?: Set<string>;
  /** With it, the paths inside the volume whose time the script has set, which no fingerprint shows. */
  retimed?: Set<string>;
  /** Set where a tool works on the files, and not the script. */
  servesTool?: boolean;
}

export type LastLink = "follow" | "keep";

/** A resolved path. It contains no link, and is not in a hidden folder. */
export interface Place {
  volume: Volume;
  /** Inside the volume. */
  path: string;
  /** Absent where nothing is there yet, and for a root that is not made yet. */
  info: FileInfo | undefined;
}

/** A place, with the absolute path by which a script named it, before any link was followed. */
export type Named = Place & { written: string };

export function guestPathOf({ volume, path }: Omit<Place, "info">): string {
  return childOf(volume.folder, path);
}

/** Each folder on the way must exist; the last name need not. */
export function resolveIn(volume: Volume, path: string, lastLink: LastLink, linksLeft = MAX_LINKS): Place {
  const names = path.split("/");
  let place: Place = { volume, path: "", info: undefined };
  for (const [index, name] of names.entries()) {
    place = placeIn(volume, childOf(place.path, name));
    const rest = names.slice(index + 1).join("/");
    if (place.info?.stats.isSymbolicLink() && (rest || lastLink === "follow")) {
      if (linksLeft === 0) throw osError("ELOOP", guestPathOf(place));
      return resolveIn(volume, childOf(linkTarget(place), rest), lastLink, linksLeft - 1);
    }
    if (rest && !place.info?.stats.isDirectory()) {
      throw osError(place.info ? "ENOTDIR" : "ENOENT", guestPathOf(place));
    }
  }
  return place;
}

/** For a path whose folder has been resolved. */
export function placeIn(volume: Volume, path: string): Place {
  checkReachable(volume, path);
  return { volume, path, info: volume.backend.find(path) };
}

export function checkReachable(volume: Volume, path: string): void {
  const shown = guestPathOf({ volume, path });
  checkNames(shown);
  if (isHidden(volume, path)) {
    throw refusal("EACCES", `${shown} holds codemode's own files, which scripts cannot reach.`);
  }
}

/** Where a link leads, inside its volume. */
export function linkTarget(link: Place): string {
  if (!link.info?.stats.isSymbolicLink()) throw osError("EINVAL", guestPathOf(link));
  const { backend } = link.volume;
  const root = backend.realPath("");
  let target = resolve(dirname(backend.realPath(link.path)), readlinkSync(link.info.hostPath));
  // The link may name this same folder by another route.
  if (!isWithin(root, target)) target = realLocation(target);
  if (!isWithin(root, target)) {
    throw refusal("EACCES", `${guestPathOf(link)} is a link that leaves its mount. Mount its target too.`);
  }
  return relative(root, target).replaceAll(sep, "/");
}

export function isHidden({ backend, hidden, isPrivate }: Volume, path: string): boolean {
  const hostPath = backend.realPath(path);
  if (isPrivate && isWithin(backend.realPath(""), hostPath)) return false;
  const folded = fold(hostPath);
  return hidden.some((folder) => isWithin(folder, folded, "/"));
}
