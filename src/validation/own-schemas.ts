import { createRequire } from "node:module";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Ajv2020, SchemaObject, ValidateFunction } from "ajv/dist/2020.js";
import { entryOf } from "../platform/maps.ts";
import { distFile, isBuilt, packageRoot } from "../platform/paths.ts";
import { type Problem, problemsOf } from "./problems.ts";
import { JSON_WORDING } from "./wording.ts";

/** Gives no problems for a value that fits. */
type Checker = (value: unknown) => readonly Problem[];

const require = createRequire(import.meta.url);
const checkers = new Map<string, Checker>();

/**
 * The checker for a file under `schemas/`, such as "sandbox/tool.json", or for one of its
 * definitions, such as "#/$defs/call". The build compiles them, so that start-up never loads Ajv.
 */
export function ownSchema(file: string, pointer = ""): Checker {
  return entryOf(checkers, file + pointer, () => load(file, pointer.replace(/^#?/, "#")));
}

/** Where the build puts a schema file's validators, by pointer. */
export function compiledFile(file: string): string {
  return distFile(`schemas/${file.replace(/\.json$/, ".cjs")}`);
}

function load(file: string, pointer: string): Checker {
  // When we run from source, there may be no build or a stale one.
  const validate: ValidateFunction | undefined = isBuilt
    ? require(compiledFile(file))[pointer]
    : compilerFor(file).ajv.getSchema(file + pointer);
  if (!validate) throw new Error(`schemas/${file} has no ${pointer}`);
  return (value) => (validate(value) ? [] : problemsOf(validate.errors, value, JSON_WORDING));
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
