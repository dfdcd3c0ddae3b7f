import type { FileKind, FileStats, OpenFlags } from "../../core/files.ts";
import {
  type Emscripten,
  type Fs,
  type FsAttributes,
  type FsNode,
  KIND_BITS,
  openFlagsOf,
  statOf,
} from "./emscripten.ts";
import { attributesOf, Gateway } from "./gateway.ts";
import { noteWrite } from "./remote-file.ts";
import { fileStreamOps, folderStreamOps } from "./streams.ts";

const MAX_KNOWN_FOLDERS = 10_000;

/**
 * An Emscripten file system whose files are the gateway's. A node lasts for one system call, since the
 * host, a tool or another session may change a file at any time.
 */
export class GatewayFileSystem {
  readonly #fs: Fs;
  readonly #gateway: Gateway;
  readonly #fileOps: object;
  readonly #folderOps: object;
  /** A lookup passes through these folders without asking the gateway, which checks the whole path anyway. */
  readonly #knownFolders = new Set<string>();
  /** The last name of the path that is being walked. */
  #goal: string | undefined;
  /** The flags of the `open` that is under way. */
  #opening: OpenFlags | undefined;

  /** Emscripten calls some of these without their object. */
  readonly #nodeOps = {
    lookup: (parent: FsNode, name: string) => this.#lookUp(parent, name),
    getattr: (node: FsNode) => statOf(node.stats ?? this.#ask<FileStats>("stat", this.#pathOf(node))),
    setattr: (node: FsNode, wanted: FsAttributes) => this.#set(node, wanted),
    mknod: (parent: FsNode, name: string, mode: number) => this.#make(parent, name, mode),
    rename: (node: FsNode, parent: FsNode, name: string) =>
      this.#ask("rename", this.#pathOf(node), { to: this.#pathOf(parent, name) }),
    unlink: (parent: FsNode, name: string) => this.#ask("remove", this.#pathOf(parent, name)),
    rmdir: (parent: FsNode, name: string) => this.#ask("remove", this.#pathOf(parent, name)),
    readlink: (node: FsNode) => this.#ask("read_link", this.#pathOf(node)),
    readdir: (node: FsNode) => [
      ".",
      "..",
      ...new Map(this.#ask<[string, FileKind][]>("list", this.#pathOf(node))).keys(),
    ],
  };

  constructor(emscripten: Emscripten) {
    this.#fs = emscripten.FS;
    this.#gateway = new Gateway(emscripten);
    this.#fileOps = fileStreamOps(emscripten, this.#gateway, () => this.#opening ?? {});
    this.#folderOps = folderStreamOps(emscripten, this.#gateway);
    this.#hook();
  }

  /** Emscripten calls this for a mount's root. */
  mount(): FsNode {
    return this.#node(null, "/", "folder");
  }

  #lookUp(parent: FsNode, name: string): FsNode {
    const listed = parent.listing?.get(name);
    if (listed) return this.#node(parent, name, listed);
    const path = this.#pathOf(parent, name);
    const isOnTheWay = this.#goal !== undefined && this.#goal !== name;
    if (isOnTheWay && this.#knownFolders.has(path)) return this.#node(parent, name, "folder");

    this.#knownFolders.delete(path);
    const stats = this.#ask<FileStats>("stat", path);
    if (this.#knownFolders.size === MAX_KNOWN_FOLDERS) this.#knownFolders.clear();
    if (stats.kind === "folder") this.#knownFolders.add(path);
    return Object.assign(this.#node(parent, name, stats.kind), { stats });
  }

  #set(node: FsNode, wanted: FsAttributes): void {
    const attributes = attributesOf(wanted);
    if (this.#opening || !attributes) return;
    noteWrite();
    this.#ask("set", this.#pathOf(node), attributes);
  }

  #make(parent: FsNode, name: string, mode: number): FsNode {
    if (this.#opening) return this.#node(parent, name, "file");
    if (!this.#fs.isDir(mode)) throw this.#gateway.error("EPERM");
    this.#ask("make_folder", this.#pathOf(parent, name));
    return this.#node(parent, name, "folder");
  }

  #ask<Result>(method: string, path: string, params?: object): Result {
    return this.#gateway.ask<Result>(method, { path, ...params }).result;
  }

  /** Permissions are the gateway's to check, so the node allows everything. */
  #node(parent: FsNode | null, name: string, kind: FileKind): FsNode {
    const node = this.#fs.createNode(parent, name, KIND_BITS[kind] | 0o777);
    node.node_ops = this.#nodeOps;
    node.stream_ops = kind === "folder" ? this.#folderOps : this.#fileOps;
    return node;
  }

  #pathOf(node: FsNode, child?: string): string {
    const path = this.#fs.getPath(node);
    return child ? `${path}/${child}` : path;
  }

  /** Tells this file system what Emscripten's callbacks leave out. */
  #hook(): void {
    const fs = this.#fs;
    const { hashAddNode, lookupPath, open } = fs;
    // A node in Emscripten's table would never be looked up again.
    fs.hashAddNode = (node) => {
      if (node.parent.node_ops !== this.#nodeOps) hashAddNode(node);
    };
    fs.lookupPath = (path, options) => {
      this.#goal = path?.split("/").findLast(Boolean);
      try {
        return lookupPath(path, options);
      } finally {
        this.#goal = undefined;
      }
    };
    // Emscripten creates, truncates, opens and sets the mode in four steps. The gateway does it in one.
    fs.open = (path, flags, mode = 0o666) => {
      this.#opening = openFlagsOf(flags, mode);
      try {
        return open(path, flags, mode);
      } finally {
        this.#opening = undefined;
      }
    };
  }
}
