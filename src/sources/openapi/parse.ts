// Reads the text of a description, as JSON or as YAML.
import { attempt, messageOf } from "../../platform/errors.ts";
import type { Json } from "../../platform/json.ts";
import { INTEGER_MARK } from "./literals.ts";

/** JSON in which `JSON.parse` might round a value that a call sends. It is rare, and the YAML parser reads it exactly. */
const LARGE_LITERAL = /"(default|const|enum)"\s*:\s*(\[[-\d\s,nul]*?|-?)\d{16}/;

export async function parse(text: string): Promise<Json> {
  const json: Json | undefined = LARGE_LITERAL.test(text) ? undefined : attempt(() => JSON.parse(text));
  if (json !== undefined) return json;
  if (/^\s*<(!doctype html|html)/i.test(text))
    throw new Error(
      "it is a web page. Name the JSON or YAML file itself, and give the credentials that it needs",
    );
  const { CORE_SCHEMA, load, Type, types } = (await import("js-yaml")) as typeof import("js-yaml") & {
    types: Record<"merge" | "int", import("js-yaml").Type>;
  };
  const exactInteger = new Type("tag:yaml.org,2002:int", {
    kind: "scalar",
    resolve: (digits: string) => types.int.resolve(digits),
    construct(digits: string): Json {
      const value: number = types.int.construct(digits);
      return Number.isSafeInteger(value) || !/^-?\d+$/.test(digits) ? value : INTEGER_MARK + digits;
    },
  });
  try {
    // The default schema would turn a version such as 2024-01-01 into a date.
    return load(text, {
      schema: CORE_SCHEMA.extend({ implicit: [types.merge, exactInteger] }),
      json: true,
    }) as Json;
  } catch (error) {
    // The message's later lines quote the file.
    throw new Error(`it is neither JSON nor YAML: ${messageOf(error).split("\n")[0]}`, { cause: error });
  }
}
