import type { loadPyodide, PyodideAPI, PyodideConfig } from "pyodide";

/** Where the gateway says that things are. It is the program's first argument, as JSON. */
export interface BootFiles {
  pyodideFolder: string;
  pythonFolder: string;
  snapshotFile?: string;
}

const PYTHON_HOME = "/lib/codemode";

/** Pyodide with our Python imported, from a snapshot if `options` holds one. */
export async function boot(files: BootFiles, options: PyodideConfig): Promise<PyodideAPI> {
  const pyodide = await withoutNode(async () => {
    const loader: { loadPyodide: typeof loadPyodide } = await import(
      fileUrl(`${files.pyodideFolder}/pyodide.mjs`)
    );
    return loader.loadPyodide({
      indexURL: files.pyodideFolder,
      lockFileContents: Deno.readTextFileSync(`${files.pyodideFolder}/pyodide-lock.json`),
      createPyodideModule: evaluateModule(`${files.pyodideFolder}/pyodide.asm.mjs`),
      env: { PYTHONPATH: PYTHON_HOME, PYTHONUNBUFFERED: "1", PYTHONDONTWRITEBYTECODE: "1" },
      stdout: console.error,
      ...options,
    });
  });
  // A snapshot holds no files, and tracebacks and late imports need these.
  copyFolder(pyodide, files.pythonFolder, PYTHON_HOME);
  if (!options._loadSnapshot) {
    pyodide.pyimport("importlib").invalidate_caches();
    pyodide.pyimport("codemode._main").prepare();
  }
  return pyodide;
}

/**
 * Pyodide takes Deno for Node, and would load Deno's Node layer: slow, and of no use without
 * permissions. While it loads, its loader sees a bare shell and Emscripten sees a browser.
 */
async function withoutNode<T>(load: () => Promise<T>): Promise<T> {
  const disguise = {
    window: globalThis,
    read: Deno.readTextFileSync,
    readbuffer: (path: string) => Deno.readFileSync(path).buffer,
    load: () => {},
  };
  Reflect.deleteProperty(globalThis, "process");
  Object.assign(globalThis, disguise);
  try {
    return await load();
  } finally {
    for (const name of Object.keys(disguise)) Reflect.deleteProperty(globalThis, name);
  }
}

/** The default export of Emscripten's module. `import` would have Deno parse its megabyte twice. */
function evaluateModule(path: string): PyodideConfig["createPyodideModule"] {
  const source = Deno.readTextFileSync(path)
    .replaceAll("import.meta.url", JSON.stringify(fileUrl(path)))
    .replace("export default", "return");
  // oxlint-disable-next-line typescript/no-implied-eval
  return new Function(`"use strict";${source}`)();
}

function fileUrl(path: string): string {
  const url = new URL("file:///");
  url.pathname = path.replaceAll("%", "%25");
  return url.href;
}

function copyFolder(pyodide: PyodideAPI, from: string, to: string): void {
  pyodide.FS.mkdirTree(to);
  for (const { name, isDirectory } of Deno.readDirSync(from)) {
    if (isDirectory) copyFolder(pyodide, `${from}/${name}`, `${to}/${name}`);
    else pyodide.FS.writeFile(`${to}/${name}`, Deno.readFileSync(`${from}/${name}`));
  }
}
