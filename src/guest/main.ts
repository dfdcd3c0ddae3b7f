// The sandbox process: restores Pyodide, gives up its read access, and serves runs until it is ended.
import type { PyodideAPI } from "pyodide";
import { boot, type BootFiles } from "./boot.ts";
import { createBridge } from "./bridge.ts";
import { checkedContent } from "./checksum.ts";

async function restore(files: BootFiles): Promise<PyodideAPI> {
  if (!files.snapshotFile) return boot(files, {});
  const sealed = Deno.readFileSync(files.snapshotFile);
  const pyodide = await boot(files, { _loadSnapshot: checkedContent(sealed) });
  // Pyodide keeps its options for good. This frees the snapshot's memory all the same.
  sealed.buffer.transfer(0);
  return pyodide;
}

const pyodide = await restore(JSON.parse(Deno.args[0] ?? ""));
Deno.permissions.revokeSync({ name: "read" });
// A promise that a script drops must not end its session.
addEventListener("unhandledrejection", (event) => event.preventDefault());
try {
  // On a stack of its own, Python can be suspended while JavaScript settles a promise.
  await pyodide.pyimport("codemode._main").serve.callPromising(createBridge(pyodide));
} catch (error) {
  const { status } = Object(error);
  if (typeof status === "number") Deno.exit(status);
  console.error(String(error));
}
Deno.exit(1);
