import { osError } from "./errors.ts";
import { childOf } from "./guest-paths.ts";
import { isWithin } from "./host-paths.ts";
import type { Tally } from "./tally.ts";
import { guestPathOf, type Place } from "./volume.ts";
import { checkMovedLink, type WriteGuard } from "./write-guard.ts";

interface Move {
  from: Place;
  to: Place;
  /** The two as the script named them. */
  fromPath: string;
  toPath: string;
}

/** Renames `from`, which exists. Everything in a folder is checked under its old name and its new one. */
export function move({ from, to, fromPath, toPath }: Move, guard: WriteGuard, tally: Tally): void {
  if (from.volume !== to.volume) throw osError("EXDEV", guestPathOf(to));
  const writer = guard.permit(from, fromPath);
  if (from.path === to.path) return;
  checkTarget(from, to);

  const touched: Place[] = [];
  let bytes = 0;
  for (const [path, source] of walk(from)) {
    const target = path ? { ...to, path: childOf(to.path, path), info: undefined } : to;
    to.volume.checkReachable(target.path);
    guard.permit(source, childOf(fromPath, path));
    guard.permit(target, childOf(toPath, path));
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
  const place = path ? top.volume.place(childOf(top.path, path)) : top;
  yield [path, place];
  if (!place.info?.stats.isDirectory()) return;
  for (const name of top.volume.backend.list(place.path).keys()) yield* walk(top, childOf(path, name));
}
