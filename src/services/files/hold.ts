// A hold keeps one run's changes out of the real folders. It is an overlay on each of them, in a scratch folder. Only
// `apply` writes a real file, and never one that someone else has changed since the script did.
import { existsSync, mkdirSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { CodemodeError } from "../../core/errors.ts";
import type { HeldChange } from "../../core/workspace.ts";
import { sha256 } from "../../platform/digest.ts";
import { type FileInfo, infoAt, type WritableBackend } from "./backend.ts";
import { withGuestPath } from "./errors.ts";
import type { FileLocks } from "./file-locks.ts";
import type { Entry } from "./history.ts";
import { overlayBackend } from "./overlay/backend.ts";
import { apply, changeAt, inOrder, type PendingChange, pendingChanges } from "./overlay/changes.ts";
import { copyFileOrLink } from "./overlay/copy-file.ts";
import { fingerprint, hashFile } from "./overlay/fingerprint.ts";
import { Layers } from "./overlay/layers.ts";
import { scratchPath, sweepScratch } from "./scratch.ts";
import { guestPathOf, type Place, type Volume } from "./volume.ts";

/** Makes a change to a real file, with all that such a change entails. */
type Perform = (place: Place, action: () => void) => void;

export class Hold {
  /** What the script sees in place of the real volumes. */
  readonly volumes: Volume[];
  readonly unapplied = new Set<string>();
  readonly #folder = scratchPath();
  readonly #held: { real: Volume; writer: WritableBackend; layers: Layers; retimed: Set<string> }[] = [];

  constructor(volumes: Volume[], holdsOverlays: boolean) {
    this.volumes = volumes.map((real, index) => {
      const { writer } = real;
      if (typeof writer === "string" || (writer.isOverlay && !holdsOverlays)) return real;
      const home = join(this.#folder, `${index}`);
      const layers = new Layers(writer.realPath(""), undefined, { home, below: writer });
      const backend = overlayBackend(layers);
      const retimed = new Set<string>();
      this.#held.push({ real, writer, layers, retimed });
      return { ...real, backend, writer: backend, heldFor: real, unapplied: this.unapplied, retimed };
    });
  }

  /** Shows the files as a job found them. `found` is in order of path, and its places are the hold's. */
  rewind(found: { place: Place; entry: Entry; copy: FileInfo | undefined }[]): void {
    for (const { place, entry, copy } of found.toReversed()) {
      const writer = place.volume.writer as WritableBackend;
      const info = writer.find(place.path);
      // A folder stays if it holds what others have put there.
      const stays = info?.stats.isDirectory()
        ? entry.was === "folder" || writer.list(place.path).size > 0
        : entry.was === "file" && !copy;
      if (info && !stays) writer.remove(place.path);
    }
    for (const { place, entry, copy } of found) {
      const writer = place.volume.writer as WritableBackend;
      if (entry.was === "absent" || (entry.was === "folder" && writer.find(place.path))) continue;
      writer.edit(place.path, "keep", (hostPath) => {
        if (entry.was === "folder") return mkdirSync(hostPath);
        if (copy) copyFileOrLink(copy, hostPath);
        // The copy may have been made after some appends.
        if ((infoAt(hostPath)?.stats.size ?? 0) > entry.size && !copy?.stats.isSymbolicLink())
          truncateSync(hostPath, entry.size);
      });
    }
  }

  changes(perform: Perform, locks: FileLocks): Omit<HeldChange, "since">[] {
    const { unapplied } = this;
    return this.#held.flatMap(({ real, writer, layers, retimed }) =>
      inOrder(pendingChanges(layers, retimed)).map((change) => {
        const place = { volume: real, path: change.path, info: change.before };
        const shown = guestPathOf(place);
        const check = (): PendingChange | undefined => {
          const now = changeAt(layers, change.path, retimed);
          // Its holder would go on writing to the file that this change replaces.
          if (now && locks.isLockedByAnother(place)) {
            const problem = `${shown} is locked by another session, and was left as it is.`;
            throw new CodemodeError("os", `${problem} Retry once that session has let go of it.`);
          }
          if (!now?.conflict) return now;
          const message = `${shown} has changed since the script changed it, and was left as it is. Retry, so that the script sees the new content.`;
          throw new CodemodeError("os", message);
        };
        return {
          path: shown,
          kind: change.kind,
          isFolder: change.isFolder,
          bytes: change.after?.stats.isFile() ? change.after.stats.size : undefined,
          isUsers: !real.isPrivate,
          digest: () =>
            sha256([writer.realPath(change.path), ...[change.before, change.after].map(fingerprint)].join()),
          contents: () => ({ before: contentOf(change.before), after: contentOf(change.after) }),
          diff: async () =>
            (await import("./overlay/diff.ts")).changedLines(change, retimed.has(change.path)),
          check,
          apply() {
            const now = check();
            try {
              if (now) perform(place, () => writer.edit(change.path, "drop", () => apply(layers, now)));
            } catch (error) {
              throw withGuestPath(error, shown);
            }
            unapplied.delete(shown);
          },
        };
      }),
    );
  }

  remove(): void {
    if (!existsSync(this.#folder)) return;
    rmSync(this.#folder, { recursive: true, force: true });
    sweepScratch();
  }
}

function contentOf(info: FileInfo | undefined): string | undefined {
  return info?.stats.isFile() && info.stats.size > 0 ? hashFile(info) : undefined;
}
