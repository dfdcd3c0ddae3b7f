import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import envPaths from "env-paths";

const require = createRequire(import.meta.url);

/** Where codemode is installed. Found by the package's own name, so it holds from `src` and `dist` alike. */
export const packageRoot = dirname(require.resolve("codemode/package.json"));

export const version: string = require("codemode/package.json").version;

export const isBuilt = import.meta.url.endsWith(".js");

/** A built file that runs outside the gateway's main thread. */
export function distFile(path: string): string {
  return join(packageRoot, "dist", path);
}

/** A file that the build copies or bundles, under `src` or `dist`, whichever is running. */
export function ownFile(path: string): string {
  return join(packageRoot, isBuilt ? "dist" : "src", path);
}

/** codemode's own folders, by the platform's conventions. Only `cache` is safe to delete. */
export function userFolders(): { config: string; state: string; cache: string } {
  const { config, log, data, cache } = envPaths("codemode", { suffix: "" });
  // env-paths calls XDG_STATE_HOME "log"; macOS and Windows keep state with the application's data.
  return { config, state: process.platform === "linux" ? log : data, cache };
}

/** `folder` and those above it, nearest first. */
export function ancestors(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...ancestors(dirname(folder))];
}
