import { readlinkSync } from "node:fs";
import { isAbsolute, posix, sep } from "node:path";
import { refusal } from "./errors.ts";
import { fold } from "./host-paths.ts";
import { hasProtectedName, type Protection } from "./protection.ts";
import type { WritableStore } from "./store.ts";
import { guestPathOf, type Place } from "./volume.ts";

/** Decides whether a place may be written. No write reaches a store but through `permit`. */
export class WriteGuard {
  readonly #protect: () => Protection;
  #protection: Protection | undefined;

  constructor(protect: () => Protection) {
    this.#protect = protect;
  }

  /** `written` is the path before its links were followed: a host would read the file by that name too. */
  permit(place: Place, written: string): WritableStore {
    const { writer, folder } = place.volume.options;
    if (typeof writer === "string") throw refusal("EROFS", `${folder} is read-only: ${writer}.`);
    if (hasProtectedName(fold(written)) || this.#isProtected(place, writer)) {
      const what = "MCP configs, codemode's settings, the code of local tools, or .git";
      throw refusal("EACCES", `${written} is protected: scripts cannot change ${what}.`);
    }
    return writer;
  }

  /** The next run sees the config, and the links on the way to it, as they are then. */
  forget(): void {
    this.#protection = undefined;
  }

  #isProtected({ volume, path, entry }: Place, writer: WritableStore): boolean {
    if (volume.options.isPrivate) return hasProtectedName(fold(path));
    this.#protection ??= this.#protect();
    const hostPath = writer.realPath(path);
    if (this.#protection.covers(hostPath, entry?.stats)) return true;
    // No tool imports from an overlay, and editing code is what overlays are for.
    return !writer.isOverlay && this.#protection.coversModule(hostPath, writer.realPath(""));
  }
}

/** A link may move only with all that it leads through, or a move would aim it somewhere new. */
export function checkMovedLink(link: Place, pathInMoved: string): void {
  if (!link.entry?.stats.isSymbolicLink()) return;
  const target = readlinkSync(link.entry.hostPath);
  const reached = posix.join(posix.dirname(pathInMoved), target.replaceAll(sep, "/"));
  if (!pathInMoved || isAbsolute(target) || reached.split("/")[0] === "..") {
    throw refusal("EPERM", `${guestPathOf(link)} is a link, and cannot be moved away from its target.`);
  }
}
