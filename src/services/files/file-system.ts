import { mkdirSync, type Stats } from "node:fs";
import { posix } from "node:path";
import { FIXED_LIMITS } from "../../core/limits.ts";
import type { Attributes, FileKind, FileStats, OpenFlags } from "../../core/files.ts";
import { osError, refusal } from "./errors.ts";
import { normalize, parentOf } from "./guest-paths.ts";
import { isWithin } from "./host-paths.ts";
import type { Ledger } from "./ledger.ts";
import { move } from "./move.ts";
import { OpenFile } from "./open-file.ts";
import { inodeOf, kindOf } from "./backend.ts";
import { guestPathOf, type Place, type Volume } from "./volume.ts";
import type { WriteGuard } from "./write-guard.ts";

const UNMADE_FOLDER: FileStats = { kind: "folder", mode: 0o755, size: 0, modifiedMs: 0, device: 0, inode: 0 };

/**
 * The file operations of one sandbox, on paths as it sees them. All are synchronous, so no script can
 * change a path between its check and its use.
 */
export class FileSystem {
  readonly #volumes: Volume[];
  readonly #guard: WriteGuard;
  readonly #ledger: Ledger;
  readonly #openFiles = new Set<OpenFile>();

  constructor(volumes: Volume[], guard: WriteGuard, ledger: Ledger) {
    this.#volumes = volumes;
    this.#guard = guard;
    this.#ledger = ledger;
  }

  stat(path: string, lastLink: "follow" | "keep"): FileStats {
    const { info } = this.#existing(path, lastLink);
    return info ? describe(info.stats, inodeOf(info)) : UNMADE_FOLDER;
  }

  list(path: string): [string, FileKind][] {
    const place = this.#existing(path, "follow");
    if (place.info?.stats.isDirectory() === false) throw osError("ENOTDIR", path);
    return place.volume.list(place.path);
  }

  /** Where a program outside the sandbox finds the file, or may make it. */
  hostPath(path: string): string {
    const { volume, path: inner, info } = this.#resolve(path, "follow");
    const { writer } = volume.options;
    if (info) return info.hostPath;
    if (typeof writer === "string") throw osError("ENOENT", path);
    if (writer.isOverlay) {
      throw refusal(
        "ENOENT",
        `${path} does not exist, and a server cannot write to an overlay. Use /workspace.`,
      );
    }
    // Editing makes the top folder, so that the server finds it.
    return writer.edit(inner, "keep", (hostPath) => hostPath);
  }

  /** The target as a relative path, whatever the link holds. */
  readLink(path: string): string {
    const link = this.#existing(path, "keep");
    return posix.relative(`/${parentOf(link.path)}`, `/${link.volume.linkTarget(link)}`) || ".";
  }

  open(path: string, flags: OpenFlags): OpenFile {
    if (this.#openFiles.size >= FIXED_LIMITS.openFiles) {
      throw refusal("EMFILE", `A session can have ${FIXED_LIMITS.openFiles} files open. Close some.`);
    }
    const file = this.#open(path, flags);
    this.#openFiles.add(file);
    return file;
  }

  close(file: OpenFile): void {
    if (this.#openFiles.delete(file)) file.close();
  }

  /** Opens a file just for `use`. */
  withFile<T>(path: string, flags: OpenFlags, use: (file: OpenFile) => T): T {
    const file = this.#open(path, flags);
    try {
      return use(file);
    } finally {
      file.close();
    }
  }

  /** A folder's mode and times stay as they are. */
  set(path: string, attributes: Attributes): void {
    if (attributes.size === undefined && this.stat(path, "follow").kind === "folder") return;
    this.withFile(path, { write: true }, (file) => file.set(attributes));
  }

  makeFolder(path: string): void {
    const place = this.#resolve(path, "keep");
    if (place.info || !place.path) throw osError("EEXIST", path);
    const writer = this.#guard.permit(place, normalize(path));
    this.#ledger.charge(0, 1);
    writer.edit(place.path, "drop", (hostPath) => mkdirSync(hostPath));
  }

  /** Removes a file, a link or an empty folder. */
  remove(path: string): void {
    const place = this.#existing(path, "keep");
    const writer = this.#guard.permit(place, normalize(path));
    if (!place.path) throw osError("EBUSY", path);
    writer.remove(place.path);
    this.#ledger.touch(place);
  }

  rename(fromPath: string, toPath: string): void {
    const from = this.#existing(fromPath, "keep");
    const to = this.#resolve(toPath, "keep");
    move({ from, to, fromPath: normalize(fromPath), toPath: normalize(toPath) }, this.#guard, this.#ledger);
    for (const file of this.#openFiles) {
      if (isWithin(guestPathOf(from), guestPathOf(file.place), "/")) {
        file.place = { ...file.place, path: to.path + file.place.path.slice(from.path.length) };
      }
    }
  }

  closeAll(): void {
    for (const file of this.#openFiles) this.close(file);
  }

  #open(path: string, flags: OpenFlags): OpenFile {
    const place = this.#resolve(path, flags.exclusive ? "keep" : "follow");
    if (flags.exclusive && place.info) throw osError("EEXIST", path);
    const writes = flags.write || flags.truncate || (flags.create && !place.info);
    const writer = writes ? this.#guard.permit(place, normalize(path)) : undefined;
    return new OpenFile(place, flags, this.#ledger, writer);
  }

  #existing(path: string, lastLink: "follow" | "keep"): Place {
    const place = this.#resolve(path, lastLink);
    if (!place.info && place.path) throw osError("ENOENT", path);
    return place;
  }

  #resolve(path: string, lastLink: "follow" | "keep"): Place {
    const absolute = normalize(path);
    const volume = this.#volumes.find(({ folder }) => isWithin(folder, absolute, "/"));
    if (!volume) {
      const folders = this.#volumes.map(({ folder }) => folder).join(", ");
      throw refusal("EACCES", `${path} is outside the folders that scripts can reach: ${folders}.`);
    }
    return volume.resolve(absolute.slice(volume.folder.length + 1), lastLink);
  }
}

export function describe(stats: Stats, inode: bigint): FileStats {
  const { mode, size, mtimeMs, dev } = stats;
  return {
    kind: kindOf(stats),
    mode: mode & 0o777,
    size,
    modifiedMs: mtimeMs,
    device: dev >>> 0,
    inode: Number(inode % BigInt(Number.MAX_SAFE_INTEGER)),
  };
}
