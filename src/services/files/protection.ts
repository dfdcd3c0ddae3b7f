import { statSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import type picomatch from "picomatch";
import { CONFIG_GLOBS } from "../../core/config.ts";
import { realLocation } from "../../platform/disk.ts";
import { packageRoot } from "../../platform/paths.ts";
import type { Settings } from "../../core/settings.ts";
import { type FileInfo, inodeOf } from "./backend.ts";
import { fold, isWithin } from "./host-paths.ts";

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

/** The files that a script could change to gain more access. Links are resolved once, in the constructor. */
export class Protection {
  readonly #paths: string[];
  readonly #folded: string[];
  readonly #moduleFolders: string[];

  constructor(settings: Programs, protectedPaths: string[], mountRoots: string[]) {
    const entrypoints = Object.values(settings.tools).map(({ entrypoint }) =>
      entrypoint.replace(/:[^:\\/]*$/, ""),
    );
    const deno = settings.denoPath ? [settings.denoPath] : [];
    const repositories = mountRoots.map((root) => join(root, ".git"));
    this.#paths = [...protectedPaths, ...entrypoints, ...deno, ...repositories, ...INSTALLED].flatMap(
      bothEnds,
    );
    this.#folded = this.#paths.map(fold);
    this.#moduleFolders = entrypoints
      .flatMap(bothEnds)
      .flatMap((file) => [dirname(file), ...(file.endsWith(".py") ? [] : packageFolders(file))])
      .map(fold);
  }

  /** Whether `hostPath` is protected, or is a link to something that is. `info` describes what is there now. */
  covers(hostPath: string, info: FileInfo | undefined): boolean {
    const stats = info?.stats;
    const path = fold(hostPath);
    if (hasProtectedName(path) || this.#folded.some((kept) => isWithin(kept, path, "/"))) return true;
    if (stats?.isSymbolicLink()) {
      // Replacing this link would make the path of a protected file lead to another file.
      const target = fold(realLocation(hostPath));
      return this.#folded.some((kept) => isWithin(target, kept, "/"));
    }
    return (
      !!info?.stats.isFile() && info.stats.nlink > 1 && this.#paths.some((kept) => isSameFile(kept, info))
    );
  }

  /** Whether a tool could import `hostPath`. A mount below a tool's folder is exempt, since the user chose it for writing. */
  coversModule(hostPath: string, mountRoot: string): boolean {
    const [path, root] = [fold(hostPath), fold(mountRoot)];
    return (
      MODULE.test(path) &&
      this.#moduleFolders.some((folder) => isWithin(root, folder, "/") && isWithin(folder, path, "/"))
    );
  }
}

/** Where a JavaScript module at `path` looks for packages. */
export function packageFolders(path: string): string[] {
  const folder = dirname(path);
  return folder === path ? [] : [join(folder, "node_modules"), ...packageFolders(folder)];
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
function bothEnds(path: string): string[] {
  return [join(realLocation(dirname(path)), basename(path)), realLocation(path)];
}

function isSameFile(path: string, info: FileInfo): boolean {
  try {
    const { dev, ino } = statSync(path, { bigint: true });
    return Number(dev) === info.stats.dev && ino === inodeOf(info);
  } catch {
    return false;
  }
}
