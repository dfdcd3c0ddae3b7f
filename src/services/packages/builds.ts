import { createRequire } from "node:module";
import type { LockfilePackage } from "pyodide";

/** A file that a package needs: a wheel, or a zip of the shared libraries that Pyodide builds. */
export interface Wheel {
  /** The package's normal name. */
  name: string;
  version: string;
  url: string;
  sha256: string;
  /** The top-level modules in it. */
  modules: string[];
}

export interface Build extends Wheel {
  depends: string[];
}

const require = createRequire(import.meta.url);

export const pyodideVersion: string = require("pyodide/package.json").version;

/** Pyodide's own builds. Its npm package lists them with their hashes, so a mirror need not be trusted. */
export function pyodideBuilds(mirror = `https://cdn.jsdelivr.net/pyodide/v${pyodideVersion}/full`): Build[] {
  const locked: LockfilePackage[] = Object.values(require("pyodide/pyodide-lock.json").packages);
  return locked
    .filter(({ name }) => !name.endsWith("-tests"))
    .map(({ name, version, file_name, sha256, imports, depends }) => ({
      name: packageName(name),
      version,
      url: `${mirror.replace(/\/+$/, "")}/${file_name}`,
      sha256,
      modules: imports.map((module) => module.replace(/\..*/, "")),
      depends,
    }));
}

/** The normal name of the package in a requirement: "Foo_Bar[x]>=1" gives "foo-bar". */
export function packageName(requirement: string): string {
  const [name = ""] = /^[\w.-]*/.exec(requirement.trim()) ?? [];
  return name.toLowerCase().replaceAll(/[-_.]+/g, "-");
}
