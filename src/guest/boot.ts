import type { loadPyodide, PyodideAPI, PyodideConfig } from "pyodide";
import { NO_BYTES } from "../core/frames.ts";
import { makeReplaceable } from "./imports.ts";
import { type PyodideModule, restoreImage } from "./memory-image.ts";

/** Where the gateway says that things are. It is the program's first argument, as JSON. */
export interface BootFiles {
  pyodideFolder: string;
  /** The same folder. The gateway makes its URL, since that differs by platform, as for a UNC path. */
  pyodideUrl: string;
  pythonFolder: string;
  snapshotFile?: string;
}

type CreateModule = NonNullable<PyodideConfig["createPyodideModule"]>;

const PYTHON_HOME = "/lib/codemode";

/** Pyodide with our Python imported and prepared. */
export async function boot(files: BootFiles, options: PyodideConfig = {}): Promise<PyodideAPI> {
  const { pyodideFolder, pyodideUrl, pythonFolder, snapshotFile } = files;
  // Other threads check the binary while this one parses the JavaScript. V8 finds it again by its bytes.
  const binaryPath = `${pyodideFolder}/pyodide.asm.wasm`;
  const binary = Deno.readFileSync(binaryPath);
  const compiled = WebAssembly.compile(binary);
  const readBytes = (path: string): Uint8Array => (path === binaryPath ? binary : Deno.readFileSync(path));
  const createModule = withReplaceableImports(evaluateModule(new URL(`${pyodideUrl}/pyodide.asm.mjs`)));
  const pyodide = await withoutNode(readBytes, async () => {
    const loader: { loadPyodide: typeof loadPyodide } = await import(`${pyodideUrl}/pyodide.mjs`);
    return loader.loadPyodide({
      indexURL: pyodideFolder,
      lockFileContents: Deno.readTextFileSync(`${pyodideFolder}/pyodide-lock.json`),
      env: { LANG: "C.UTF-8", PYTHONPATH: PYTHON_HOME, PYTHONDONTWRITEBYTECODE: "1" },
      stdout: console.error,
      ...(snapshotFile ? restoring(snapshotFile, createModule) : { createPyodideModule: createModule }),
      ...options,
    });
  });
  await compiled;
  // A snapshot holds no files, and late imports need these.
  copyFolder(pyodide, pythonFolder, PYTHON_HOME);
  if (!snapshotFile) {
    pyodide.pyimport("importlib").invalidate_caches();
    pyodide.pyimport("codemode._main").prepare();
  }
  return pyodide;
}

function withReplaceableImports(createModule: CreateModule): CreateModule {
  return (settings) =>
    createModule({
      ...settings,
      instantiateWasm(imports, done) {
        makeReplaceable(imports.env);
        return settings.instantiateWasm?.(imports, done);
      },
    });
}

function restoring(snapshotFile: string, createModule: CreateModule): PyodideConfig {
  return {
    _loadSnapshot: NO_BYTES,
    async createPyodideModule(settings) {
      const created = await createModule(settings);
      const module = created as unknown as PyodideModule;
      module.API.restoreSnapshot = () => restoreImage(snapshotFile, module);
      return created;
    },
  };
}

/**
 * Pyodide takes Deno for Node, and would load Deno's Node layer: slow, and of no use without
 * permissions. While it loads, its loader sees a bare shell and Emscripten sees a browser.
 */
async function withoutNode<T>(readBytes: (path: string) => Uint8Array, load: () => Promise<T>): Promise<T> {
  const disguise = {
    window: globalThis,
    read: Deno.readTextFileSync,
    readbuffer: (path: string) => readBytes(path).buffer,
    load: () => {},
  };
  // Reading any of these globals loads a part of Deno's Node layer.
  for (const name of ["process", "setImmediate", "prompt"]) Reflect.deleteProperty(globalThis, name);
  Object.assign(globalThis, disguise);
  try {
    return await load();
  } finally {
    for (const name of Object.keys(disguise)) Reflect.deleteProperty(globalThis, name);
  }
}

/** Emscripten's module is one function of a megabyte. `import` would parse it three times, and this does once. */
function evaluateModule(url: URL): CreateModule {
  const source = Deno.readTextFileSync(url);
  const definition = source
    .slice(0, source.lastIndexOf("}") + 1)
    .replaceAll("import.meta.url", JSON.stringify(url));
  // oxlint-disable-next-line no-eval
  return (0, eval)(`"use strict";(${definition})`);
}

function copyFolder(pyodide: PyodideAPI, from: string, to: string): void {
  pyodide.FS.mkdirTree(to);
  for (const { name, isDirectory } of Deno.readDirSync(from)) {
    if (isDirectory) copyFolder(pyodide, `${from}/${name}`, `${to}/${name}`);
    else pyodide.FS.writeFile(`${to}/${name}`, Deno.readFileSync(`${from}/${name}`));
  }
}
