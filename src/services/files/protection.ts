import { statSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import type picomatch from "picomatch";
import { CONFIG_GLOBS } from "../../core/config.ts";
import { realLocation } from "../../platform/disk.ts";
import { attempt } from "../../platform/errors.ts";
import { ancestors, packageRoot } from "../../platform/paths.ts";
import type { Settings } from "../../core/settings.ts";
import { type FileInfo, inodeOf, type WritableBackend } from "./backend.ts";
import { refusal } from "./errors.ts";
import { fold, isWithin } from "./host-paths.ts";
import type { Named, Place } from "./volume.ts";

/** Files that Python or Deno would load as code, or that steer what they load. */
const MODULE = /\.(py[cdw]?|pth|so|wasm|[cm]?[jt]sx?)$|\/(package\.json|deno\.jsonc?)$/;

/** All code that the gateway or a sandbox loads. Node looks for a dependency in every node_modules above us. */
export const INSTALLED = [
  ...["dist", "schemas", "launcher", "profiles", "package.json"].map((name) => join(packageRoot, name)),
  ...packageFolders(join(packageRoot, "package.json")),
];

/** The settings that name code which the gateway runs. */
export type Programs = Pick<Settings, "tools" | "denoPath">;

let matchesConfigGlob: ((path: string) => boolean) | undefined;

/** Whether a place is one that a script could change to gain more access. */
export type Protection = (place: Place, writer: WritableBackend) => boolean;

/**
 * Decides whether a place may be written. Every write gets its backend from here, so none can skip the checks. The path
 * as it was written is checked too, since a host may open the file by it.
 */
export function permit(place: Named, isProtected: Protection): WritableBackend {
  const { volume, path, written } = place;
  const { writer, folder, isPrivate } = volume;
  if (typeof writer === "string") throw refusal("EROFS", `${folder} is read-only: ${writer}.`);
  if (
    hasProtectedName(fold(written)) ||
    (isPrivate ? hasProtectedName(fold(path)) : isProtected(place, writer))
  ) {
    const what = "MCP configs, codemode's settings, the code of local tools, or .git";
    throw refusal("EACCES", `${written} is protected: scripts cannot change ${what}.`);
  }
  return writer;
}

/** Links are resolved once, when this is called. */
export function protectionOf(settings: Programs, protectedPaths: string[], mountRoots: string[]): Protection {
  const entrypoints = Object.values(settings.tools).map(({ entrypoint }) =>
    entrypoint.replace(/:[^:\\/]*$/, ""),
  );
  const deno = settings.denoPath ? [settings.denoPath] : [];
  const repositories = mountRoots.map((root) => join(root, ".git"));
  const paths = [...protectedPaths, ...entrypoints, ...deno, ...repositories, ...INSTALLED].flatMap(bothEnds);
  const folded = paths.map(fold);
  const moduleFolders = entrypoints
    .flatMap(bothEnds)
    .flatMap((file) => [dirname(file), ...(file.endsWith(".py") ? [] : packageFolders(file))])
    .map(fold);

  return ({ path: inner, info }, writer) => {
    const hostPath = writer.realPath(inner);
    const [path, root] = [fold(hostPath), fold(writer.realPath(""))];
    if (hasProtectedName(path) || folded.some((kept) => isWithin(kept, path, "/"))) return true;
    if (info?.stats.isSymbolicLink()) {
      // Replacing this link would make the path of a protected file lead to another file.
      const target = fold(realLocation(hostPath));
      if (folded.some((kept) => isWithin(target, kept, "/"))) return true;
    }
    if (info?.stats.isFile() && info.stats.nlink > 1 && paths.some((kept) => isSameFile(kept, info)))
      return true;
    // No tool imports from an overlay, and editing code is what overlays are for.
    if (writer.isOverlay || !MODULE.test(path)) return false;
    // A tool could import it. A mount below a tool's folder is exempt, since the user chose it for writing.
    return moduleFolders.some((folder) => isWithin(root, folder, "/") && isWithin(folder, path, "/"));
  };
}

/** Where a JavaScript module at `path` looks for packages. */
export function packageFolders(path: string): string[] {
  return ancestors(dirname(path)).map((folder) => join(folder, "node_modules"));
}

/** Whether a folded path is protected in whichever folder it stands. */
export function hasProtectedName(path: string): boolean {
  if (!matchesConfigGlob) {
    const compile: typeof picomatch = createRequire(import.meta.url)("picomatch");
    matchesConfigGlob = compile(CONFIG_GLOBS, { dot: true, nocase: true });
  }
  // A glob's `*` matches no line break, and a name may hold one.
  return path.split("/").includes(".git") || matchesConfigGlob(path.replaceAll(/\s/g, "_"));
}

/** The real location of `path` itself, and that of its target if it is a link. */
export function bothEnds(path: string): string[] {
  return [join(realLocation(dirname(path)), basename(path)), realLocation(path)];
}

export function isSameFile(path: string, info: FileInfo): boolean {
  const stats = attempt(() => statSync(path, { bigint: true }));
  return !!stats && Number(stats.dev) === info.stats.dev && stats.ino === attempt(() => inodeOf(info));
}
