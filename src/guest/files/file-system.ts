// An Emscripten file system whose files are the gateway's. A node lasts for one system call, since the
// host, a tool or another session may change a file at any time.
import { type FileKind, type FileStats, type OpenFlags, WORKSPACE_FOLDER } from "../../core/files.ts";
import { replaceImport } from "../imports.ts";
import { asSystemCall, emscripten, fileError, type FsAttributes, type FsNode } from "./emscripten.ts";
import { ask, attributesOf, KIND_BITS, statOf } from "./gateway.ts";
import { serveLocks } from "./locks.ts";
import { fileStreamOps, FOLDER_OPS, listingOf, O_APPEND } from "./streams.ts";

const O_ACCMODE = 0o3;
const O_CREAT = 0o100;
const O_EXCL = 0o200;
const O_TRUNC = 0o1000;
const MAX_KNOWN_FOLDERS = 10_000;

/** A lookup passes through these folders without asking the gateway, which checks the whole path anyway. */
const knownFolders = new Set<string>();
/** The last name of the path that is being walked. */
let goal: string | undefined;
/** The flags of the `open` that is under way. */
let opening: OpenFlags | undefined;

const FILE_OPS = fileStreamOps(() => opening ?? {});
const NODE_OPS = {
  lookup: lookUp,
  getattr: (node: FsNode) => statOf(node.stats ?? askAbout<FileStats>("stat", pathOf(node))),
  setattr(node: FsNode, wanted: FsAttributes): void {
    const attributes = attributesOf(wanted);
    if (attributes && !opening) askAbout("set", pathOf(node), attributes);
  },
  mknod(parent: FsNode, name: string, mode: number): FsNode {
    if (opening) return nodeOf(parent, name, "file");
    if (!emscripten.FS.isDir(mode)) throw fileError("EPERM");
    askAbout("make_folder", pathOf(parent, name));
    return nodeOf(parent, name, "folder");
  },
  rename: (node: FsNode, parent: FsNode, name: string) =>
    askAbout("rename", pathOf(node), { to: pathOf(parent, name) }),
  unlink: (parent: FsNode, name: string) => askAbout("remove", pathOf(parent, name)),
  rmdir: (parent: FsNode, name: string) => askAbout("remove", pathOf(parent, name)),
  readlink: (node: FsNode) => askAbout("read_link", pathOf(node)),
  readdir: (node: FsNode) => [".", "..", ...listingOf(pathOf(node)).keys()],
};

/** Shows the gateway's folders to Python, and enters the workspace. It asks the gateway nothing. */
export function mountFolders([folders, hostFolders]: [string[], Record<string, string>]): void {
  const { FS } = emscripten;
  hook();
  answerAccess();
  serveLocks(({ node }) => node.node_ops === NODE_OPS);
  // SQLite ends a commit with this. Emscripten's does nothing, and so would not tell of a write that has failed.
  replaceImport("__syscall_fdatasync", (descriptor: number) =>
    asSystemCall(() => {
      const stream = FS.getStream(descriptor);
      if (!stream) throw fileError("EBADF");
      stream.stream_ops.fsync?.(stream);
    }),
  );
  for (const folder of folders) {
    FS.mkdirTree(folder);
    FS.mount({ mount: () => nodeOf(null, "/", "folder") }, {}, folder);
  }
  acceptHostPaths(hostFolders, folders);
  if (folders.includes(WORKSPACE_FOLDER)) FS.chdir(WORKSPACE_FOLDER);
}

function lookUp(parent: FsNode, name: string): FsNode {
  const listed = parent.listing?.get(name);
  if (listed) return nodeOf(parent, name, listed);
  const path = pathOf(parent, name);
  const isOnTheWay = goal !== undefined && goal !== name;
  if (isOnTheWay && knownFolders.has(path)) return nodeOf(parent, name, "folder");

  knownFolders.delete(path);
  const stats = askAbout<FileStats>("stat", path);
  if (knownFolders.size === MAX_KNOWN_FOLDERS) knownFolders.clear();
  if (stats.kind === "folder") knownFolders.add(path);
  return Object.assign(nodeOf(parent, name, stats.kind), { stats });
}

function askAbout<Result>(method: string, path: string, params?: object): Result {
  return ask<Result>(method, { path, ...params }).result;
}

/** Permissions are the gateway's to check, so the node allows everything. */
function nodeOf(parent: FsNode | null, name: string, kind: FileKind): FsNode {
  const node = emscripten.FS.createNode(parent, name, KIND_BITS[kind] | 0o777);
  node.node_ops = NODE_OPS;
  node.stream_ops = kind === "folder" ? FOLDER_OPS : FILE_OPS;
  return node;
}

function pathOf(node: FsNode, child?: string): string {
  const path = emscripten.FS.getPath(node);
  return child ? `${path}/${child}` : path;
}

/** Tells this file system what Emscripten's callbacks leave out. */
function hook(): void {
  const { FS } = emscripten;
  const { hashAddNode, lookupPath, open } = FS;
  // A node in Emscripten's table would never be looked up again.
  FS.hashAddNode = (node) => {
    if (node.parent.node_ops !== NODE_OPS) hashAddNode(node);
  };
  FS.lookupPath = (path, options) => {
    goal = path?.split("/").findLast(Boolean);
    try {
      return lookupPath(path, options);
    } finally {
      goal = undefined;
    }
  };
  // Emscripten creates, truncates, opens and sets the mode in four steps. The gateway does it in one.
  FS.open = (path, flags, mode = 0o666) => {
    opening = openFlagsOf(flags, mode);
    try {
      return open(path, flags, mode);
    } finally {
      opening = undefined;
    }
  };
}

/** For all else a node allows everything, so that the gateway's own refusal reaches the script. */
function answerAccess(): void {
  const { FS, ERRNO_CODES } = emscripten;
  const { nodePermissions } = FS;
  const truePermissions = (node: FsNode, wanted: string): number => {
    if (node.node_ops !== NODE_OPS) return nodePermissions(node, wanted);
    const cannotRun = wanted.includes("x") && node.stats?.kind === "file" && (node.stats.mode & 0o100) === 0;
    const cannotWrite = wanted.includes("w") && !askAbout<boolean>("is_writable", pathOf(node));
    return cannotRun || cannotWrite ? ERRNO_CODES.EACCES! : 0;
  };
  const access = replaceImport("__syscall_faccessat", (...args: number[]) => {
    FS.nodePermissions = truePermissions;
    try {
      return access(...args);
    } finally {
      FS.nodePermissions = nodePermissions;
    }
  });
}

/** Servers answer with host paths. One that lies in a served folder leads to that folder, behind the same checks. */
function acceptHostPaths(hostFolders: Record<string, string>, folders: string[]): void {
  const isWithin = (folder: string, path: string): boolean => `${path}/`.startsWith(`${folder}/`);
  const slashed = (path: string): string =>
    path.replace(/^(?:.*\/)?([a-z]:[\\/].*)/is, (_, own: string) => own.replaceAll("\\", "/"));
  const kept = [...folders, "/lib", "/dev", "/proc"];
  const routes = Object.entries(hostFolders)
    .map(([host, folder]) => [slashed(host), folder] as const)
    .filter(([host]) => host !== "/" && host !== "/tmp")
    .toSorted(([a], [b]) => b.length - a.length);
  const { lookupPath } = emscripten.FS;
  emscripten.FS.lookupPath = (path, options) => {
    const written = slashed(path ?? "");
    const [host, folder] = routes.find(([each]) => isWithin(each, written)) ?? [];
    const isOwn = host === undefined || kept.some((each) => isWithin(each, written));
    return lookupPath(isOwn ? path : folder + written.slice(host.length), options);
  };
}

/** `flags` are C's bits, or a mode such as "w+" from JavaScript. */
function openFlagsOf(flags: number | string, mode: number): OpenFlags {
  if (typeof flags === "string") {
    return {
      write: flags !== "r",
      create: flags[0] !== "r",
      truncate: flags[0] === "w",
      append: flags[0] === "a",
    };
  }
  const has = (bits: number): true | undefined => (flags & bits) !== 0 || undefined;
  return {
    write: has(O_ACCMODE),
    create: has(O_CREAT),
    exclusive: has(O_CREAT) && has(O_EXCL),
    truncate: has(O_TRUNC),
    append: has(O_APPEND),
    mode: mode & 0o777,
  };
}
