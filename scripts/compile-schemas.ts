import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, sep } from "node:path";
import { ownSchemaModule } from "../src/validation/own-compiler.ts";
import { compiledFile } from "../src/validation/own-schemas.ts";

/** Turns every file under `schemas/` into plain JavaScript, which is what the built `ownSchema` loads. */
export function compileSchemas(): void {
  for (const path of readdirSync("schemas", { recursive: true, encoding: "utf8" })) {
    if (!path.endsWith(".json")) continue;
    const file = path.replaceAll(sep, "/");
    mkdirSync(dirname(compiledFile(file)), { recursive: true });
    writeFileSync(compiledFile(file), ownSchemaModule(file));
  }
}
