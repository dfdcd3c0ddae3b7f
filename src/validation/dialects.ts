import { createRequire } from "node:module";
import type { Ajv, Options, ValidateFunction } from "ajv";
import type { Json, JsonObject } from "../platform/json.ts";
import { ownFile } from "../platform/paths.ts";

// Ajv is loaded on first use, and synchronously, so that calls keep their order.
const require = createRequire(import.meta.url);

type Dialect = "2020-12" | "2019-09" | "draft-07" | "draft-04";

/** By what `$schema` says, however its address is spelt. */
const DIALECTS: [RegExp, Dialect][] = [
  [/2019-09/, "2019-09"],
  [/draft-0[67]/, "draft-07"],
  [/draft-0[345]/, "draft-04"],
];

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
  const meant = DIALECTS.find(([mark]) => typeof declared === "string" && mark.test(declared))?.[1];
  let firstError: unknown;
  for (const dialect of new Set<Dialect>([meant ?? "2020-12", "2020-12", "draft-07", "draft-04"])) {
    try {
      const Compiler: typeof Ajv = require(ownFile("validation/ajv-classes.cjs"))[dialect]();
      // An Ajv of its own for each schema, since it remembers every `$id`, and tools reuse them.
      const ajv = new Compiler({
        ...OPTIONS,
        ignoreKeywordsWithRef: dialect.startsWith("draft"),
        ...options,
      });
      if (dialect !== "draft-04") ajv.removeKeyword("id");
      return ajv.compile(schema);
    } catch (error) {
      firstError ??= error;
    }
  }
  throw firstError;
}
