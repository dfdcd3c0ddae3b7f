import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { readRecord, replaceWithDraft, writeFileAtomic } from "../../../platform/atomic-file.ts";
import { sha256 } from "../../../platform/digest.ts";
import { realLocation } from "../../../platform/disk.ts";
import { userFolders } from "../../../platform/paths.ts";
import { refusal } from "../errors.ts";
import { childOf, parentOf } from "../guest-paths.ts";
import { type FileInfo, infoAt, listFolder, type WritableBackend } from "../backend.ts";
import { type Locks, locksIn } from "./locks.ts";

const VERSION = 1;

export interface Summary {
  summary: string;
  changedFiles: string[];
}

/**
 * One overlay on disk. Nothing of it is kept in memory, so any process may pick it up at any time.
 *
 *     overlay.json   the format's version, the real folder and the caller
 *     files/         what scripts made or changed, as a tree
 *     replaced/      a record of each original that no longer shows, with its fingerprint then
 *     moved/         for each file that a script moved, the original that it came from
 *     summary.json   from `codemode.submit_result`
 *
 * A record in replaced/ that has no file in files/ means a deletion. A file is therefore written before its
 * record and removed after it, so that a crash between the two causes at worst a conflict.
 */
export class Layers {
  /** The real folder. */
  readonly root: string;
  readonly caller: string | undefined;
  readonly locks: Locks;
  /** For a run's hold: the backend whose files it lies on. */
  readonly below: WritableBackend | undefined;
  readonly #home: string;
  readonly #manifest: string;
  #isKnownVersion = false;

  constructor(root: string, caller: string | undefined, hold?: { home: string; below: WritableBackend }) {
    this.root = realLocation(root);
    this.caller = caller;
    this.below = hold?.below;
    this.#home = hold?.home ?? join(overlaysFolder(), digest([this.root, caller ?? null]));
    this.#manifest = join(this.#home, "overlay.json");
    this.locks = locksIn(join(this.#home, "locks"));
  }

  /** Every overlay in our state. */
  static all(): Layers[] {
    return storedOverlays().map(({ folder, caller }) => new Layers(folder, caller));
  }

  /** Whether anything was ever written. Throws where that was in a format that we do not know. */
  exists(): boolean {
    if (this.#isKnownVersion) return true;
    if (!existsSync(this.#manifest)) return false;
    if (readRecord(this.#manifest)?.version !== VERSION) {
      const next = "Use the codemode that wrote it, or delete that folder to drop its changes";
      throw refusal("EIO", `The overlay in ${this.#home} is damaged or of another version. ${next}.`);
    }
    return (this.#isKnownVersion = true);
  }

  create(): void {
    if (this.exists() && existsSync(this.#manifest)) return;
    writeFileAtomic(
      this.#manifest,
      JSON.stringify({ version: VERSION, folder: this.root, caller: this.caller }),
    );
  }

  copyPath(path: string): string {
    return join(this.#home, "files", path);
  }

  /** What the overlay holds at `path`. */
  copy(path: string): FileInfo | undefined {
    return infoBelow(this.copyPath(""), path);
  }

  /** What the real folder holds at `path`, even if the overlay hides it. */
  original(path: string): FileInfo | undefined {
    return this.below?.isOverlay ? this.below.find(path) : infoBelow(this.root, path);
  }

  /** Every path that has a copy or a record, folders before what they hold. */
  paths(): string[] {
    const paths = new Set<string>();
    const addCopies = (folder: string): void => {
      for (const [name, kind] of listFolder(this.copyPath(folder))) {
        paths.add(childOf(folder, name));
        if (kind === "folder") addCopies(childOf(folder, name));
      }
    };
    if (this.copy("")) addCopies("");
    const records = join(this.#home, "replaced");
    for (const group of namesIn(records)) {
      for (const name of namesIn(join(records, group))) {
        const path = readRecord(join(records, group, name))?.path;
        if (typeof path === "string") paths.add(path);
      }
    }
    return [...paths].toSorted();
  }

  /** The fingerprint that the original had when it was replaced. */
  base(path: string): string | undefined {
    const base = readRecord(this.#recordPath(path))?.base;
    return typeof base === "string" ? base : undefined;
  }

  isReplaced(path: string): boolean {
    return path !== "" && infoAt(this.#recordPath(path)) !== undefined;
  }

  replacedNames(folder: string): string[] {
    return namesIn(join(this.#home, "replaced", digest(folder)));
  }

  record(path: string, base: string): void {
    this.#save(this.#recordPath(path), { path, base });
  }

  /** The original that a script moved to `path`, in one step or in several. */
  movedFrom(path: string): string | undefined {
    const from = readRecord(this.#movePath(path))?.from;
    return typeof from === "string" ? from : undefined;
  }

  recordMove(path: string, to: string): void {
    const from = this.movedFrom(path) ?? (this.isReplaced(path) ? path : undefined);
    if (from) this.#save(this.#movePath(to), { from });
  }

  forget(path: string): void {
    for (const file of [this.#recordPath(path), this.#movePath(path)]) rmSync(file, { force: true });
  }

  /** Has `make` create a draft, and renames that to `hostPath`. */
  place(hostPath: string, make: (draft: string) => void): void {
    const draft = join(this.#home, "drafts", randomUUID());
    for (const path of [draft, hostPath]) mkdirSync(dirname(path), { recursive: true });
    replaceWithDraft(hostPath, draft, make);
  }

  get summary(): Summary | undefined {
    const { summary, changedFiles } = readRecord(join(this.#home, "summary.json")) ?? {};
    if (typeof summary !== "string" || !Array.isArray(changedFiles)) return undefined;
    return { summary, changedFiles: changedFiles.filter((name) => typeof name === "string") };
  }

  submit(summary: Summary): void {
    this.create();
    this.#save(join(this.#home, "summary.json"), summary);
  }

  /** For an overlay with no changes left. */
  clear(): void {
    for (const name of ["replaced", "moved", "files", "drafts", "summary.json"]) {
      rmSync(join(this.#home, name), { recursive: true, force: true });
    }
  }

  #save(hostPath: string, record: object): void {
    this.place(hostPath, (draft) => writeFileSync(draft, JSON.stringify(record)));
  }

  #movePath(path: string): string {
    return join(this.#home, "moved", digest(path));
  }

  #recordPath(path: string): string {
    return join(this.#home, "replaced", digest(parentOf(path)), posix.basename(path));
  }
}

/** `home` is where the overlay is kept, and `folder` the real one. */
export function storedOverlays(): { home: string; folder: string; caller: string | undefined }[] {
  return namesIn(overlaysFolder()).flatMap((name) => {
    const home = join(overlaysFolder(), name);
    const { version, folder, caller } = readRecord(join(home, "overlay.json")) ?? {};
    if (version !== VERSION || typeof folder !== "string") return [];
    return { home, folder, caller: typeof caller === "string" ? caller : undefined };
  });
}

function overlaysFolder(): string {
  return join(userFolders().state, "overlays");
}

function digest(value: unknown): string {
  return sha256(JSON.stringify(value)).slice(0, 32);
}

/** Follows no link on the way to `path`, since one layer may have a link where the other has a folder. */
function infoBelow(root: string, path: string): FileInfo | undefined {
  let info = infoAt(root);
  for (const name of path ? path.split("/") : []) {
    info = info?.stats.isDirectory() ? infoAt(join(info.hostPath, name)) : undefined;
  }
  return info;
}

function namesIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder) : [];
}
