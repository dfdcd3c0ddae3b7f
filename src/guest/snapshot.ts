// Starts Pyodide cold and writes its memory to stdout. This process never runs a script.
import { boot } from "./boot.ts";
import { saveImage } from "./memory-image.ts";
import { write } from "./stdio.ts";

const pyodide = await boot(JSON.parse(Deno.args[0] ?? ""), { _makeSnapshot: true });
pyodide.pyimport("codemode._main").prepare_snapshot();
for (const part of saveImage(Reflect.get(pyodide, "_module"))) write(part);
Deno.exit(0);
