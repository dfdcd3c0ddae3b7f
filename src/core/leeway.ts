import type { JsonObject } from "../platform/json.ts";

/** One way in which a call misses its tool's schema. */
export interface Misfit {
  path: (string | number)[];
  kind: "missing" | "unknown" | "invalid";
  message: string;
}

/** How the calls of a tool may depart from its schema, where that was made from an API's imprecise description. */
export interface Leeway {
  /** Keywords that the schema does not list, so that they take no room in signatures. The tool's `check` judges them. */
  options: string[];
  /** Whether `None` is a value for this parameter, and never means "not given". `given` holds the call's options. */
  keepsNone(key: string, given: JsonObject): boolean;
  /** The misfits that stand. `recheck` validates other arguments against the same schema. */
  sift(misfits: Misfit[], args: JsonObject, recheck: (args: JsonObject) => readonly Misfit[]): Misfit[];
  /** Tells how to send a refused call all the same, where an option can. */
  adviceOn(misfits: Misfit[]): string | undefined;
  /** Whether this call's options name files, although the tool's own parameters may not. */
  namesFiles(args: JsonObject): boolean;
}
