import { accessSync, constants, mkdirSync, type Stats } from "node:fs";
import { posix } from "node:path";
import { FIXED_LIMITS } from "../../core/limits.ts";
import type { Attributes, FileKind, FileStats, OpenFlags } from "../../core/files.ts";
import { attempt, errnoOf } from "../../platform/errors.ts";
import { osError, refusal } from "./errors.ts";
import { childOf, normalize, parentOf } from "./guest-paths.ts";
import { isWithin } from "./host-paths.ts";
import type { Tally } from "./tally.ts";
import { Inodes } from "./inodes.ts";
import { move } from "./move.ts";
import { OpenFile } from "./open-file.ts";
import { inodeOf, kindOf } from "./backend.ts";
import { permit, type Protection } from "./protection.ts";
import {
  guestPathOf,
  isHidden,
  type LastLink,
  linkTarget,
  type Named,
  type Place,
  resolveIn,
  type Volume,
} from "./volume.ts";

const UNMADE_FOLDER: FileStats = { kind: "folder", mode: 0o755, size: 0, modifiedMs: 0, device: 0, inode: 0 };

/**
 * The file operations of one sandbox, on paths as it sees them. All are synchronous, so no script can
 * change a path between its check and its use.
 */
export class FileSystem {
  /** Gives a new list whenever a hold begins or ends. */
  readonly #volumes: () => Volume[];
  readonly #protection: Protection;
  readonly #tally: Tally;
  /** Each with the volumes in which it was last opened. */
  readonly #openFiles = new Map<OpenFile, Volume[]>();
  readonly #inodes = new Inodes();

  constructor(volumes: () => Volume[], protection: Protection, tally: Tally) {
    this.#volumes = volumes;
    this.#protection = protection;
    this.#tally = tally;
  }

  stat(path: string, lastLink: LastLink): FileStats {
    const place = this.#existing(path, lastLink);
    const { info } = place;
    return info ? this.#asShown(describe(info.stats, inodeOf(info)), place) : UNMADE_FOLDER;
  }

  statOpen(file: OpenFile): FileStats {
    return { ...statsOf(file), ...this.#inodes.of(file) };
  }

  list(path: string): [string, FileKind][] {
    const place = this.#existing(path, "follow");
    if (place.info?.stats.isDirectory() === false) throw osError("ENOTDIR", path);
    const { volume } = place;
    return [...volume.backend.list(place.path)]
      .filter(([name]) => !isHidden(volume, childOf(place.path, name)))
      .toSorted(([a], [b]) => (a < b ? -1 : 1));
  }

  /** Where a program outside the sandbox finds the file, or may make it. */
  hostPath(path: string): string {
    const { volume, path: inner, info } = this.resolve(path, "follow");
    const { writer, heldFor } = volume;
    const real = heldFor?.writer;
    // A server is called only once the held changes have been applied. A dry run does not even make the top folder.
    if (typeof real === "object" && !real.isOverlay)
      return this.#tally.attempt?.isDry
        ? real.realPath(inner)
        : real.edit(inner, "keep", (hostPath) => hostPath);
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

  isWritable(path: string): boolean {
    const place = this.#existing(path, "follow");
    return (
      attempt(() => {
        const writer = permit(place, this.#protection);
        // An overlay writes to a copy, so the real file's own mode does not count.
        if (place.info && !writer.isOverlay) accessSync(place.info.hostPath, constants.W_OK);
        return true;
      }) === true
    );
  }

  /** The target as a relative path, whatever the link holds. */
  readLink(path: string): string {
    const link = this.#existing(path, "keep");
    return posix.relative(`/${parentOf(link.path)}`, `/${linkTarget(link)}`) || ".";
  }

  open(path: string, flags: OpenFlags): OpenFile {
    if (this.#openFiles.size >= FIXED_LIMITS.openFiles) {
      throw refusal("EMFILE", `A session can have ${FIXED_LIMITS.openFiles} files open. Close some.`);
    }
    const file = this.#open(path, flags);
    const stats = statsOf(file);
    this.#inodes.note(file, stats, this.#asShown(stats, file.place));
    this.#openFiles.set(file, this.#volumes());
    return file;
  }

  /** Called before each use of an open file. If a hold has begun or ended since, it is opened again on the right side. */
  follow(file: OpenFile): void {
    if (this.#isDropped(file)) {
      const message = `${guestPathOf(file.place)} was changed by a dry run or a plan whose changes were not kept, so this open file cannot be used. Open it again.`;
      throw refusal("EBADF", message);
    }
    if (!this.#isBehind(file)) return;
    const place = this.resolve(guestPathOf(file.place), "keep");
    // A reader keeps its file though the name is gone, as on any disk.
    if (file.isWritable || place.info)
      file.open(place, file.isWritable ? permit(place, this.#protection) : undefined);
    this.#inodes.note(file, statsOf(file));
    this.#openFiles.set(file, this.#volumes());
  }

  /** A plan replaces the files that it changes. Another session would go on reading the old database. */
  refuseReplaced(file: OpenFile): void {
    const { volume, path } = file.place;
    // In an overlay, a file also gets a new inode when it is only opened for writing.
    if (file.isUnlinked || (typeof volume.writer === "object" && volume.writer.isOverlay)) return;
    const info = volume.backend.find(path);
    if (!info || inodeOf(info) === file.inode()) return;
    const problem = `${guestPathOf(file.place)} has been replaced since it was opened, as by another session's plan.`;
    throw refusal("EIO", `${problem} Connect again to see its new content.`);
  }

  close(file: OpenFile): void {
    if (!this.#openFiles.delete(file)) return;
    this.#tally.locks.release(this, file);
    this.#inodes.forget(file);
    file.close();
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
    const place = this.resolve(path, "keep");
    if (place.info || !place.path) throw osError("EEXIST", path);
    const writer = permit(place, this.#protection);
    this.#tally.charge(0, 1);
    this.#tally.change([place], "replace", () =>
      writer.edit(place.path, "drop", (hostPath) => mkdirSync(hostPath)),
    );
  }

  /** Removes a file, a link or an empty folder. */
  remove(path: string): void {
    const place = this.#existing(path, "keep");
    const writer = permit(place, this.#protection);
    if (!place.path) throw osError("EBUSY", path);
    this.#unlink(place, () => this.#tally.change([place], "replace", () => writer.remove(place.path)));
  }

  rename(fromPath: string, toPath: string): void {
    const from = this.#existing(fromPath, "keep");
    const to = this.resolve(toPath, "keep");
    if (guestPathOf(from) === guestPathOf(to)) return move(from, to, this.#protection, this.#tally);
    const files = this.#openAt(from);
    this.#unlink(to, () => move(from, to, this.#protection, this.#tally));
    for (const file of files)
      file.place = { ...file.place, path: to.path + file.place.path.slice(from.path.length) };
  }

  closeAll(): void {
    for (const file of this.#openFiles.keys()) this.close(file);
  }

  /** Runs `action`, which takes the name from the file at `place`. Those who have it open keep its content. */
  #unlink(place: Place, action: () => void): void {
    const files = this.#openAt(place);
    action();
    for (const file of files) file.isUnlinked = true;
  }

  /** The usable files that are open at or below `place`, each on the side of the hold where it is about to change. */
  #openAt(place: Place): OpenFile[] {
    const files = [...this.#openFiles.keys()].filter(
      (file) => isWithin(guestPathOf(place), guestPathOf(file.place), "/") && !this.#isDropped(file),
    );
    for (const file of files) this.follow(file);
    return files;
  }

  /** Whether a hold has begun or ended since the file was last used. */
  #isBehind(file: OpenFile): boolean {
    return !file.isUnlinked && this.#openFiles.get(file) !== this.#volumes();
  }

  #asShown(stats: FileStats, place: Place): FileStats {
    return this.#inodes.shown(stats, (file) =>
      this.#isBehind(file)
        ? guestPathOf(file.place) === guestPathOf(place) && !this.#isDropped(file)
        : undefined,
    );
  }

  /** Such a file would go on from writes that the real file never got. */
  #isDropped(file: OpenFile): boolean {
    if (!file.isWritable || this.#openFiles.get(file) === this.#volumes()) return false;
    return [...(file.place.volume.unapplied ?? [])].some((path) =>
      isWithin(path, guestPathOf(file.place), "/"),
    );
  }

  #open(path: string, flags: OpenFlags, isRepeat = false): OpenFile {
    const place = this.resolve(path, flags.exclusive ? "keep" : "follow");
    if (flags.exclusive && place.info) throw osError("EEXIST", path);
    const writes = flags.write || flags.truncate || (flags.create && !place.info);
    const writer = writes ? permit(place, this.#protection) : undefined;
    if (!flags.truncate && !flags.append) this.#tally.attempt?.retry?.onRead(place);
    try {
      return new OpenFile(place, flags, this.#tally, writer);
    } catch (error) {
      // Another process has made the file since we looked, so it must pass the guards as one that exists.
      if (errnoOf(error) !== "EEXIST" || flags.exclusive || isRepeat) throw error;
      return this.#open(path, flags, true);
    }
  }

  #existing(path: string, lastLink: LastLink): Named {
    const place = this.resolve(path, lastLink);
    if (!place.info && place.path) throw osError("ENOENT", path);
    return place;
  }

  volumeOf(path: string): Volume {
    const volumes = this.#volumes();
    const volume = volumes.find(({ folder }) => isWithin(folder, path, "/"));
    if (!volume) {
      const folders = volumes.map(({ folder }) => folder).join(", ");
      throw refusal("EACCES", `${path} is outside the folders that scripts can reach: ${folders}.`);
    }
    return volume;
  }

  resolve(path: string, lastLink: LastLink): Named {
    const absolute = normalize(path);
    const volume = this.volumeOf(absolute);
    return { ...resolveIn(volume, absolute.slice(volume.folder.length + 1), lastLink), written: absolute };
  }
}

function statsOf(file: OpenFile): FileStats {
  return describe(file.stat(), file.inode());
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
