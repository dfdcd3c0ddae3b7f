import { createRequire } from "node:module";
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import { distFile } from "../platform/paths.ts";
import { type Confinement, startDeno } from "./confine.ts";
import type { ConfinedDeno } from "./confined-deno.ts";

export type GuestOptions = Pick<Confinement, "memoryLimit" | "denoPath" | "walls">;

export const pyodideFolder = dirname(createRequire(import.meta.url).resolve("pyodide/package.json"));

/** Starts one of the programs that load Pyodide. It can read what it loads, and nothing else. */
export function startGuest(
  program: "main" | "snapshot",
  options: GuestOptions,
  snapshotFile?: string,
): Promise<ConfinedDeno> {
  const pythonFolder = distFile("guest/python");
  const files = { pyodideFolder, pythonFolder, ...(snapshotFile && { snapshotFile }) };
  return startDeno({
    ...options,
    program: distFile(`guest/${program}.js`),
    args: [JSON.stringify({ ...files, pyodideUrl: pathToFileURL(pyodideFolder) })],
    permissions: { read: Object.values(files), revokesRead: true },
  });
}
