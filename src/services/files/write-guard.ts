import { readlinkSync } from "node:fs";
import { isAbsolute, posix, sep } from "node:path";
import { refusal } from "./errors.ts";
import { fold } from "./host-paths.ts";
import { hasProtectedName, type Protection } from "./protection.ts";
import type { WritableBackend } from "./backend.ts";
import { guestPathOf, type Place } from "./volume.ts";

/** Decides whether a place may be written. Every write gets its backend from `permit`, so none can skip the checks. */
export class WriteGuard {
  readonly #protect: () => Protection;
  #protection: Protection | undefined;

  constructor(protect: () => Protection) {
    this.#protect = protect;
  }

  /** `written` is the path before its links were followed. It is checked too, since a host may open the file by it. */
  permit(place: Place, written: string): WritableBackend {
    const { writer, folder } = place.volume.options;
    if (typeof writer === "string") throw refusal("EROFS", `${folder} is read-only: ${writer}.`);
    if (hasProtectedName(fold(written)) || this.#isProtected(place, writer)) {
      const what = "MCP configs, codemode's settings, the code of local tools, or .git";
      throw refusal("EACCES", `${written} is protected: scripts cannot change ${what}.`);
    }
    return writer;
  }

  /** Makes the next run work out the protected paths again, since the config or a link may have changed. */
  forget(): void {
    this.#protection = undefined;
  }

  #isProtected({ volume, path, info }: Place, writer: WritableBackend): boolean {
    if (volume.options.isPrivate) return hasProtectedName(fold(path));
    this.#protection ??= this.#protect();
    const hostPath = writer.realPath(path);
    if (this.#protection.covers(hostPath, info)) return true;
    // No tool imports from an overlay, and editing code is what overlays are for.
    return !writer.isOverlay && this.#protection.coversModule(hostPath, writer.realPath(""));
  }
}

/** A link may move only together with its target. Otherwise the move would point it at another file. */
export function checkMovedLink(link: Place, pathInMoved: string): void {
  if (!link.info?.stats.isSymbolicLink()) return;
  const target = readlinkSync(link.info.hostPath);
  const reached = posix.join(posix.dirname(pathInMoved), target.replaceAll(sep, "/"));
  if (!pathInMoved || isAbsolute(target) || reached.split("/")[0] === "..") {
    throw refusal("EPERM", `${guestPathOf(link)} is a link, and cannot be moved away from its target.`);
  }
}
