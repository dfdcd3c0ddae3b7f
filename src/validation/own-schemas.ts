import { createRequire } from "node:module";
import type { ValidateFunction } from "ajv";
import { entryOf } from "../platform/maps.ts";
import { distFile, isBuilt } from "../platform/paths.ts";
import { compileOwnSchema } from "./own-compiler.ts";
import { type Checker, checkerOf } from "./problems.ts";

const require = createRequire(import.meta.url);
const checkers = new Map<string, Checker>();

/**
 * The checker for a file under `schemas/`, such as "sandbox/tool.json", or for one of its
 * definitions, such as "#/$defs/call". The build compiles them, so that start-up never loads Ajv.
 */
export function ownSchema(file: string, pointer = ""): Checker {
  return entryOf(checkers, file + pointer, () => checkerOf(load(file, pointer.replace(/^#?/, "#"))));
}

/** Where the build puts a schema file's validators, by pointer. */
export function compiledFile(file: string): string {
  return distFile(`schemas/${file.replace(/\.json$/, ".cjs")}`);
}

function load(file: string, pointer: string): ValidateFunction {
  const validate = isBuilt ? require(compiledFile(file))[pointer] : compileOwnSchema(file, pointer);
  if (!validate) throw new Error(`schemas/${file} has no ${pointer}`);
  return validate;
}
