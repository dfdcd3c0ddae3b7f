import type { ErrorObject } from "ajv";
import type { Misfit } from "../core/leeway.ts";
import { pathText } from "../platform/json.ts";
import { collapseAlternatives } from "./alternatives.ts";
import { isTypoOf, nearest } from "./near.ts";
import { expectationOf, type Wording } from "./wording.ts";

/** One way in which a value misses its schema. */
export interface Problem extends Misfit {
  /** For an unknown key, the keys that are known there. */
  known?: string[];
}

const MAX_ERRORS = 2000;
const MAX_PROBLEMS = 50;
const MAX_COMPARED = 20;

/** "rows[2].id must be ...". `root` names the value itself. */
export function problemText({ path, message }: Problem, root = "the value"): string {
  return `${pathText(path) || root} ${message}`;
}

/** Ajv's errors, which must be `verbose`, as one problem for each field. */
export function problemsOf(
  errors: ErrorObject[] | null | undefined,
  value: unknown,
  wording: Wording,
): Problem[] {
  // These two only repeat the errors that come with them.
  const telling = (errors ?? [])
    .slice(0, MAX_ERRORS)
    .filter(({ keyword }) => !/^(if|propertyNames)$/.test(keyword));
  const byField = new Map<string, Problem>();
  for (const error of collapseAlternatives(telling).slice(0, MAX_PROBLEMS)) {
    const problem = problemOf(error, value, wording);
    const field = JSON.stringify(problem.path);
    // An enum's choices say more than its type does.
    if (!byField.has(field) || error.keyword === "enum") byField.set(field, problem);
  }
  return [...byField.values()];
}

function problemOf(error: ErrorObject, root: unknown, wording: Wording): Problem {
  const { params, parentSchema, propertyName } = error;
  const { path, value } = locate(error.instancePath, root);
  if (propertyName !== undefined) {
    const message = `is not allowed as a key: a key ${expectationOf(error, propertyName, wording)}`;
    return { path: [...path, propertyName], kind: "invalid", message };
  }
  if (params.missingProperty !== undefined) {
    const others = Object.keys(Object(value)).filter(
      (key) => !Object.hasOwn(parentSchema?.properties ?? {}, key),
    );
    const typo = others.slice(0, MAX_COMPARED).find((key) => isTypoOf(key, String(params.missingProperty)));
    const message =
      (params.property === undefined ? "is required" : `is required with ${params.property}`) +
      (typo === undefined ? "" : `; rename ${JSON.stringify(typo)}`);
    return { path: [...path, params.missingProperty], kind: "missing", message };
  }
  const key: string | undefined = params.additionalProperty ?? params.unevaluatedProperty;
  if (key === undefined) return { path, kind: "invalid", message: expectationOf(error, value, wording) };

  const known = Object.keys(parentSchema?.properties ?? {});
  const [near] = nearest(key, known);
  const hint = near
    ? `; did you mean "${near}"?`
    : known.length > 0
      ? ` (known: ${known.slice(0, 40).join(", ")})`
      : "";
  return { path: [...path, key], kind: "unknown", message: `is not a known key${hint}`, known };
}

function locate(pointer: string, root: unknown): { path: Problem["path"]; value: unknown } {
  let value = root;
  const path = pointer
    .split("/")
    .slice(1)
    .map((part) => {
      const step = Array.isArray(value) ? Number(part) : part.replaceAll("~1", "/").replaceAll("~0", "~");
      value = Reflect.get(Object(value), step);
      return step;
    });
  return { path, value };
}
