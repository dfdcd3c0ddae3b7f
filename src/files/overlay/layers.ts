import { createHash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { writeFileAtomic } from "../../core/atomic-file.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import { userFolders } from "../../core/paths.ts";
import { refusal } from "../errors.ts";
import { childOf, parentOf } from "../guest-paths.ts";
import { entryAt, realLocation } from "../host-paths.ts";
import { type Entry, listFolder } from "../store.ts";
import { Locks } from "./locks.ts";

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
 *     summary.json   from `codemode.submit_result`
 *
 * A record with no file is a deletion. So a file comes before its record and goes after it, and a crash
 * between the two can at worst make a conflict.
 */
export class Layers {
  /** The real folder. */
  readonly root: string;
  readonly caller: string | undefined;
  readonly locks: Locks;
  readonly #home: string;
  #isKnownVersion = false;

  constructor(root: string, caller: string | undefined) {
    this.root = realLocation(root);
    this.caller = caller;
    this.#home = join(overlaysFolder(), digest([this.root, caller ?? null]));
    this.locks = new Locks(join(this.#home, "locks"));
  }

  /** Every overlay in our state. */
  static all(): Layers[] {
    return namesIn(overlaysFolder()).flatMap((name) => {
      const { version, folder, caller } = readJson(join(overlaysFolder(), name, "overlay.json")) ?? {};
      if (version !== VERSION || typeof folder !== "string") return [];
      return new Layers(folder, typeof caller === "string" ? caller : undefined);
    });
  }

  /** Whether anything was ever written. Throws where that was in a format that we do not know. */
  exists(): boolean {
    if (this.#isKnownVersion) return true;
    if (!existsSync(this.#manifest)) return false;
    if (readJson(this.#manifest)?.version !== VERSION) {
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

  /** The overlay's own entry. */
  copy(path: string): Entry | undefined {
    return entryBelow(this.copyPath(""), path);
  }

  /** The real folder's entry, whether or not it shows. */
  original(path: string): Entry | undefined {
    return entryBelow(this.root, path);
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
        const path = readJson(join(records, group, name))?.path;
        if (typeof path === "string") paths.add(path);
      }
    }
    return [...paths].toSorted();
  }

  /** The fingerprint that the original had when it was replaced. */
  base(path: string): string | undefined {
    const base = readJson(this.#recordPath(path))?.base;
    return typeof base === "string" ? base : undefined;
  }

  isReplaced(path: string): boolean {
    return path !== "" && entryAt(this.#recordPath(path)) !== undefined;
  }

  replacedNames(folder: string): string[] {
    return namesIn(join(this.#home, "replaced", digest(folder)));
  }

  record(path: string, base: string): void {
    this.place(this.#recordPath(path), (draft) => writeFileSync(draft, JSON.stringify({ path, base })));
  }

  forget(path: string): void {
    rmSync(this.#recordPath(path), { force: true });
  }

  /** Puts what `make` makes at `hostPath`, whole or not at all. */
  place(hostPath: string, make: (draft: string) => void): void {
    const draft = join(this.#home, "drafts", randomUUID());
    for (const path of [draft, hostPath]) mkdirSync(dirname(path), { recursive: true });
    try {
      make(draft);
      renameSync(draft, hostPath);
    } catch (error) {
      rmSync(draft, { force: true });
      throw error;
    }
  }

  get summary(): Summary | undefined {
    const { summary, changedFiles } = readJson(join(this.#home, "summary.json")) ?? {};
    if (typeof summary !== "string" || !Array.isArray(changedFiles)) return undefined;
    return { summary, changedFiles: changedFiles.filter((name) => typeof name === "string") };
  }

  submit(summary: Summary): void {
    this.create();
    this.place(join(this.#home, "summary.json"), (draft) => writeFileSync(draft, JSON.stringify(summary)));
  }

  /** For an overlay with no changes left. */
  clear(): void {
    for (const name of ["replaced", "files", "drafts", "summary.json"]) {
      rmSync(join(this.#home, name), { recursive: true, force: true });
    }
  }

  get #manifest(): string {
    return join(this.#home, "overlay.json");
  }

  #recordPath(path: string): string {
    return join(this.#home, "replaced", digest(parentOf(path)), posix.basename(path));
  }
}

function overlaysFolder(): string {
  return join(userFolders().state, "overlays");
}

function digest(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 32);
}

/** What stands at `path`, if only folders lead to it: one layer may have a link where the other has a folder. */
function entryBelow(root: string, path: string): Entry | undefined {
  let hostPath = root;
  let stats = entryAt(root);
  for (const name of path ? path.split("/") : []) {
    if (!stats?.isDirectory()) return undefined;
    hostPath = join(hostPath, name);
    stats = entryAt(hostPath);
  }
  return stats && { hostPath, stats };
}

function namesIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder) : [];
}

function readJson(path: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(readFileSync(path, "utf8"));
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
