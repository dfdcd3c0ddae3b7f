// Starts Pyodide cold and writes its memory to stdout. This process never runs a script.
import { boot } from "./boot.ts";
import { withChecksum } from "./checksum.ts";
import { write } from "./stdio.ts";

const pyodide = await boot(JSON.parse(Deno.args[0] ?? ""), { _makeSnapshot: true });
write(withChecksum(pyodide.makeMemorySnapshot()));
Deno.exit(0);
