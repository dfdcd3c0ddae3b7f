import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, sep } from "node:path";
import { compiledFile, ownSchemaModule } from "../src/validation/own-schemas.ts";
import { bundle } from "./bundle.ts";

/** Does ahead of time all that validation would otherwise do at start-up. */
export function compileSchemas(): void {
  compileOwnSchemas();
  bundleAjv();
}

/** Turns every file under `schemas/` into plain JavaScript, which is what the built `ownSchema` loads. */
function compileOwnSchemas(): void {
  for (const path of readdirSync("schemas", { recursive: true, encoding: "utf8" })) {
    if (!path.endsWith(".json")) continue;
    const file = path.replaceAll(sep, "/");
    mkdirSync(dirname(compiledFile(file)), { recursive: true });
    writeFileSync(compiledFile(file), ownSchemaModule(file));
  }
}

function bundleAjv(): void {
  const outfile = "dist/validation/ajv-classes.cjs";
  bundle({ entryPoints: ["src/validation/ajv-classes.cjs"], outfile, minify: true }, `${outfile}.LICENSE`);
}
