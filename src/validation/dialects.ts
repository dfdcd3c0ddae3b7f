import { createRequire } from "node:module";
import type { Ajv, Options, ValidateFunction } from "ajv";
import type { Json, JsonObject } from "../core/json.ts";

// Loaded on first use and in step, so that a first call cannot be overtaken by the second.
const require = createRequire(import.meta.url);

const DIALECTS = {
  "2020-12": { module: "ajv/dist/2020.js", isMeant: /2020-12/ },
  "2019-09": { module: "ajv/dist/2019.js", isMeant: /2019-09/ },
  "draft-07": { module: "ajv", isMeant: /draft-0[67]/ },
  "draft-04": { module: "ajv-draft-04", isMeant: /draft-0[345]/ },
};

type Dialect = keyof typeof DIALECTS;

const OPTIONS: Options = {
  // Real schemas have keywords and formats of their own.
  strict: false,
  validateFormats: false,
  logger: false,
  // Compiling a meta-schema takes longer than compiling fifty tools.
  meta: false,
  validateSchema: false,
  verbose: true,
  ownProperties: true,
  multipleOfPrecision: 8,
};

/**
 * Compiles by the dialect that `$schema` names, or else as 2020-12. A schema that uses another
 * draft's forms gets that draft. Throws the first dialect's error where none can.
 */
export function compile(schema: JsonObject, declared: Json | undefined, options: Options): ValidateFunction {
  const meant = Object.entries(DIALECTS).find(
    ([, { isMeant }]) => typeof declared === "string" && isMeant.test(declared),
  );
  let firstError: unknown;
  for (const dialect of new Set([meant?.[0], "2020-12", "draft-07", "draft-04"] as (Dialect | undefined)[])) {
    try {
      if (dialect) return compileAs(dialect, schema, options);
    } catch (error) {
      firstError ??= error;
    }
  }
  throw firstError;
}

function compileAs(dialect: Dialect, schema: JsonObject, options: Options): ValidateFunction {
  const Compiler: typeof Ajv = require(DIALECTS[dialect].module);
  // An Ajv of its own for each schema, since it remembers every `$id`, and tools reuse them.
  const ajv = new Compiler({ ...OPTIONS, ignoreKeywordsWithRef: dialect.startsWith("draft"), ...options });
  if (dialect !== "draft-04") ajv.removeKeyword("id");
  return ajv.compile(schema);
}
