import { type Stats, statSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import type picomatch from "picomatch";
import { CONFIG_GLOBS } from "../core/config.ts";
import { packageRoot } from "../core/paths.ts";
import type { Settings } from "../core/settings.ts";
import { fold, isWithin, realLocation } from "./host-paths.ts";

/** Files that Python or Deno would load as code, or that steer what they load. */
const MODULE = /\.(py[cdw]?|pth|so|wasm|[cm]?[jt]sx?)$|\/(package\.json|deno\.jsonc?)$/;

/** The gateway's own code, and the sandbox's. */
const INSTALLED = ["dist", "schemas", "node_modules"].map((name) => join(packageRoot, name));

/** The settings that name code which the gateway runs. */
export type Programs = Pick<Settings, "tools" | "denoPath">;

let matchesConfigGlob: ((path: string) => boolean) | undefined;

/** The files through which a script could grant itself powers. It notes where links lead when it is made. */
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

  /** Whether `hostPath`, where `stats` stands now, is protected or is another name for what is. */
  covers(hostPath: string, stats: Stats | undefined): boolean {
    const path = fold(hostPath);
    if (hasProtectedName(path) || this.#folded.some((kept) => isWithin(kept, path, "/"))) return true;
    if (stats?.isSymbolicLink()) {
      // Without the link, the path by which we know a protected file would lead elsewhere.
      const target = fold(realLocation(hostPath));
      return this.#folded.some((kept) => isWithin(target, kept, "/"));
    }
    return stats?.isFile() === true && stats.nlink > 1 && this.#paths.some((kept) => isSameFile(kept, stats));
  }

  /** Whether a tool could import `hostPath`. A mount below a tool's folder was set apart by the user. */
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

/** Where a path's last name stands, and where it leads if that is a link. */
function bothEnds(path: string): string[] {
  return [join(realLocation(dirname(path)), basename(path)), realLocation(path)];
}

function isSameFile(path: string, { dev, ino }: Stats): boolean {
  try {
    const stats = statSync(path);
    return stats.dev === dev && stats.ino === ino;
  } catch {
    return false;
  }
}
