import type { ErrorObject, ValidateFunction } from "ajv";

/** One way in which a value misses its schema. */
export interface Problem {
  /** The keys and indexes that lead to the field, also where it is missing or unknown. */
  path: (string | number)[];
  kind: "missing" | "unknown" | "invalid";
  /** Follows the field's name: "must be a string, not 5". */
  message: string;
  /** For an unknown key, the keys that are known there. */
  known?: string[];
}

/** Gives no problems for a value that fits. */
export type Checker = (value: unknown) => readonly Problem[];

const NONE: readonly Problem[] = [];

export function checkerOf(validate: ValidateFunction): Checker {
  return (value) => (validate(value) ? NONE : (validate.errors ?? []).map(problemOf));
}

/** "mounts.data.mode must be ...". `root` names the value itself. */
export function problemText({ path, message }: Problem, root = "the value"): string {
  return `${path.length > 0 ? path.join(".") : root} ${message}`;
}

function problemOf({ instancePath, keyword, params, message, parentSchema }: ErrorObject): Problem {
  const path = instancePath
    .split("/")
    .slice(1)
    .map((part) => part.replaceAll("~1", "/").replaceAll("~0", "~"));
  if (keyword === "required") {
    return { path: [...path, params.missingProperty], kind: "missing", message: "is required" };
  }
  if (keyword === "additionalProperties") {
    const known = Object.keys(parentSchema?.properties ?? {});
    return { path: [...path, params.additionalProperty], kind: "unknown", message: "is not known", known };
  }
  return { path, kind: "invalid", message: message ?? "is not valid" };
}
