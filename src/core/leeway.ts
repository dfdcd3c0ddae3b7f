import type { JsonObject } from "../platform/json.ts";

/** The `format` of a string that is the path of a file in the sandbox. */
export const PATH_FORMAT = "sandbox-path";
/** Marks the schema of a field that `None` clears, so that its signature does not show `None` as its default. */
export const CLEARS = "x-none-clears";

/** One way in which a call misses its tool's schema. */
export interface Misfit {
  /** The keys and indexes that lead to the field, also where it is missing or unknown. */
  path: (string | number)[];
  kind: "missing" | "unknown" | "invalid";
  /** Follows the field's name: "must be a string, not a number". */
  message: string;
  /** A sentence on how to go on, which several misfits may share. */
  advice?: string;
}

/** How the calls of a tool may depart from its schema, where that was made from an API's imprecise description. */
export interface Leeway {
  /** Keywords that the schema does not list, so that they take no room in signatures. The tool's `check` judges them. */
  options: string[];
  /** Whether `None` is a value for this parameter, and never means "not given". `given` holds the call's options. */
  keepsNone(key: string, given: JsonObject): boolean;
  /** The misfits that stand. `recheck` validates other arguments against the same schema. */
  sift(misfits: Misfit[], args: JsonObject, recheck: (args: JsonObject) => readonly Misfit[]): Misfit[];
  /** Whether this call's options name files, although the tool's own parameters may not. */
  namesFiles(args: JsonObject): boolean;
}
