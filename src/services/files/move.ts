import { readlinkSync } from "node:fs";
import { isAbsolute, posix, sep } from "node:path";
import { osError, refusal } from "./errors.ts";
import { childOf } from "./guest-paths.ts";
import { isWithin } from "./host-paths.ts";
import { permit, type Protection } from "./protection.ts";
import type { Tally } from "./tally.ts";
import { checkReachable, guestPathOf, type Named, type Place, placeIn } from "./volume.ts";

/** Renames `from`, which exists. Everything in a folder is checked under its old name and its new one. */
export function move(from: Named, to: Named, protection: Protection, tally: Tally): void {
  if (from.volume !== to.volume) throw osError("EXDEV", guestPathOf(to));
  const writer = permit(from, protection);
  if (from.path === to.path) return;
  checkTarget(from, to);

  const touched: Place[] = [];
  let bytes = 0;
  for (const [path, source] of walk(from)) {
    const target = path ? { ...to, path: childOf(to.path, path), info: undefined } : to;
    checkReachable(to.volume, target.path);
    permit({ ...source, written: childOf(from.written, path) }, protection);
    permit({ ...target, written: childOf(to.written, path) }, protection);
    checkMovedLink(source, path);
    bytes += writer.copyBytes(source.path);
    touched.push(source, target);
  }
  tally.charge(bytes, writer.isOverlay ? touched.length / 2 : 0);
  tally.change(touched, "replace", () => writer.rename(from.path, to.path));
}

function checkTarget(from: Place, to: Place): void {
  const shown = guestPathOf(to);
  if (!from.path || !to.path) throw osError("EBUSY", shown);
  if (isWithin(from.path, to.path, "/")) throw osError("EINVAL", shown);
  if (!to.info) return;
  const isFolder = to.info.stats.isDirectory();
  if (isFolder !== from.info?.stats.isDirectory()) throw osError(isFolder ? "EISDIR" : "ENOTDIR", shown);
}

/** `top` and all below it, each with its path from `top`. A hidden folder among them throws. */
function* walk(top: Place, path = ""): Generator<[string, Place]> {
  const place = path ? placeIn(top.volume, childOf(top.path, path)) : top;
  yield [path, place];
  if (!place.info?.stats.isDirectory()) return;
  for (const name of top.volume.backend.list(place.path).keys()) yield* walk(top, childOf(path, name));
}

/** A link may move only together with its target. Otherwise the move would point it at another file. */
function checkMovedLink(link: Place, pathInMoved: string): void {
  if (!link.info?.stats.isSymbolicLink()) return;
  const target = readlinkSync(link.info.hostPath);
  const reached = posix.join(posix.dirname(pathInMoved), target.replaceAll(sep, "/"));
  if (!pathInMoved || isAbsolute(target) || reached.split("/")[0] === "..") {
    throw refusal("EPERM", `${guestPathOf(link)} is a link, and cannot be moved away from its target.`);
  }
}
