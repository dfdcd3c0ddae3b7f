// Pyodide's own builds. Its npm package lists them with their hashes, so a mirror need not be trusted.
import { createRequire } from "node:module";
import type { LockfilePackage } from "pyodide";
import { packageName, type Wheel } from "./wheel.ts";

export interface Build extends Wheel {
  depends: string[];
}

const require = createRequire(import.meta.url);

export const pyodideVersion: string = require("pyodide/package.json").version;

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
