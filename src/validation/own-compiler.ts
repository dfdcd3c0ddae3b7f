import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { Ajv2020, SchemaObject, ValidateFunction } from "ajv/dist/2020.js";
import { packageRoot } from "../platform/paths.ts";

const require = createRequire(import.meta.url);

/** For running from source, where there may be no build or a stale one. */
export function compileOwnSchema(file: string, pointer: string): ValidateFunction | undefined {
  return compilerFor(file).ajv.getSchema(file + pointer);
}

/** A CommonJS module that exports, by pointer, validators for the file and each of its definitions. */
export function ownSchemaModule(file: string): string {
  const { ajv, schema } = compilerFor(file);
  const pointers = ["#", ...Object.keys(schema.$defs ?? {}).map((name) => `#/$defs/${name}`)];
  const references = Object.fromEntries(pointers.map((pointer) => [pointer, file + pointer]));
  return require("ajv/dist/standalone")(ajv, references);
}

function compilerFor(file: string): { ajv: Ajv2020; schema: SchemaObject } {
  const schema: SchemaObject = JSON.parse(readFileSync(join(packageRoot, "schemas", file), "utf8"));
  const Ajv: typeof Ajv2020 = require("ajv/dist/2020.js").Ajv2020;
  const ajv = new Ajv({
    // A user wants to see every mistake at once. A sandbox's message could hold millions, so it stops at one.
    allErrors: !file.startsWith("sandbox/"),
    verbose: true,
    strict: false,
    meta: false,
    validateSchema: false,
    validateFormats: false,
    code: { source: true },
  });
  return { ajv: ajv.addSchema(schema, file), schema };
}
