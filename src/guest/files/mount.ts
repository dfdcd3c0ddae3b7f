import type { PyodideAPI } from "pyodide";
import { WORKSPACE_FOLDER } from "../../core/files.ts";
import type { Emscripten, Fs } from "./emscripten.ts";
import { GatewayFileSystem } from "./file-system.ts";

/** Shows the gateway's folders to Python, and enters the workspace. It asks the gateway nothing. */
export function mountFolders(
  pyodide: PyodideAPI,
  [folders, hostFolders]: [string[], Record<string, string>],
): void {
  const emscripten: Emscripten = Reflect.get(pyodide, "_module");
  const fileSystem = new GatewayFileSystem(emscripten);
  for (const folder of folders) {
    emscripten.FS.mkdirTree(folder);
    emscripten.FS.mount(fileSystem, {}, folder);
  }
  acceptHostPaths(emscripten.FS, hostFolders, folders);
  if (folders.includes(WORKSPACE_FOLDER)) emscripten.FS.chdir(WORKSPACE_FOLDER);
}

/** Servers answer with host paths. One that lies in a served folder leads to that folder, behind the same checks. */
function acceptHostPaths(fs: Fs, hostFolders: Record<string, string>, folders: string[]): void {
  const isWithin = (folder: string, path: string): boolean => `${path}/`.startsWith(`${folder}/`);
  const slashed = (path: string): string =>
    path.replace(/^(?:.*\/)?([a-z]:[\\/].*)/is, (_, own: string) => own.replaceAll("\\", "/"));
  const kept = [...folders, "/lib", "/dev", "/proc"];
  const routes = Object.entries(hostFolders)
    .map(([host, folder]) => [slashed(host), folder] as const)
    .filter(([host]) => host !== "/" && host !== "/tmp")
    .toSorted(([a], [b]) => b.length - a.length);
  const { lookupPath } = fs;
  fs.lookupPath = (path, options) => {
    const written = slashed(path ?? "");
    const [host, folder] = routes.find(([each]) => isWithin(each, written)) ?? [];
    const isOwn = host === undefined || kept.some((each) => isWithin(each, written));
    return lookupPath(isOwn ? path : folder + written.slice(host.length), options);
  };
}
