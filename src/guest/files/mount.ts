import type { PyodideAPI } from "pyodide";
import { WORKSPACE_FOLDER } from "../../core/files.ts";
import type { Emscripten } from "./emscripten.ts";
import { GatewayFileSystem } from "./file-system.ts";

/** Shows the gateway's folders to Python, and enters the workspace. It asks the gateway nothing. */
export function mountFolders(pyodide: PyodideAPI, folders: string[]): void {
  const emscripten: Emscripten = Reflect.get(pyodide, "_module");
  const fileSystem = new GatewayFileSystem(emscripten);
  for (const folder of folders) {
    emscripten.FS.mkdirTree(folder);
    emscripten.FS.mount(fileSystem, {}, folder);
  }
  if (folders.includes(WORKSPACE_FOLDER)) emscripten.FS.chdir(WORKSPACE_FOLDER);
}
