// The sandbox process: restores Pyodide, gives up its read access, and serves runs until it is ended.
import { boot } from "./boot.ts";
import { createBridge } from "./bridge.ts";

const pyodide = await boot(JSON.parse(Deno.args[0] ?? ""));
Deno.permissions.revokeSync({ name: "read" });
// A promise that a script drops must not end its session.
addEventListener("unhandledrejection", (event) => event.preventDefault());
try {
  const { serve } = pyodide.pyimport("codemode._main");
  const bridge = createBridge(pyodide);
  // On a stack of its own, Python can be suspended while JavaScript settles a promise.
  await ("Suspending" in WebAssembly ? serve.callPromising(bridge) : serve(bridge));
} catch (error) {
  const { status } = Object(error);
  if (typeof status === "number") Deno.exit(status);
  console.error(String(error));
}
Deno.exit(1);
