// The sandbox process: restores Pyodide, gives up its read access, and serves runs until it is ended.
import { boot } from "./boot.ts";
import { createBridge } from "./bridge.ts";
import { flushOutput } from "./pipe.ts";
import { countFromEpoch } from "./time/monotonic.ts";

countFromEpoch();
const pyodide = await boot(JSON.parse(Deno.args[0] ?? ""));
Deno.permissions.revokeSync({ name: "read" });

// Pyodide would print its own frames into the script's output. The gateway explains the crash instead.
Reflect.get(pyodide, "_api").fatal_error = crash;
// A JavaScript error that a script does not wait for must not end its session.
for (const type of ["error", "unhandledrejection"]) addEventListener(type, (event) => event.preventDefault());

try {
  const { serve } = pyodide.pyimport("codemode._main");
  const bridge = createBridge(pyodide);
  // On a stack of its own, Python can be suspended while JavaScript settles a promise.
  await ("Suspending" in WebAssembly ? serve.callPromising(bridge) : serve(bridge));
} catch (error) {
  crash(error);
}

/** `os._exit` arrives here too, with its status. */
function crash(error: unknown): never {
  flushOutput();
  const { status } = Object(error);
  if (typeof status !== "number") console.error(String(error));
  Deno.exit(typeof status === "number" ? status : 1);
}
