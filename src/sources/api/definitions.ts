// An API's named schemas are kept once, and each tool's schema gets just those that it can reach.
import type { Json, JsonObject } from "../../platform/json.ts";

/** In some APIs every schema leads to every other. Past this many, the farthest ones accept any value. */
const MAX_DEFINITIONS = 150;

/** A schema, and the positions of the definitions that it refers to. */
export interface Linked {
  schema: JsonObject;
  uses: number[];
}

export function referenceTo(position: number): JsonObject {
  return { $ref: `#/$defs/d${position}` };
}

/** A schema that stands alone. Its definitions are gathered when they are first read, since most never are. */
export function standalone({ schema, uses }: Linked, definitions: Linked[]): JsonObject {
  if (uses.length === 0) return { ...schema };
  let $defs: JsonObject | undefined;
  return {
    ...schema,
    get $defs(): Json {
      return ($defs ??= reachedFrom(uses, definitions));
    },
  };
}

function reachedFrom(uses: number[], definitions: Linked[]): JsonObject {
  const reached = new Set(uses);
  const $defs: JsonObject = {};
  let taken = 0;
  for (const position of reached) {
    const definition = taken++ < MAX_DEFINITIONS ? definitions[position] : undefined;
    $defs[`d${position}`] = definition?.schema ?? true;
    for (const next of definition?.uses ?? []) reached.add(next);
  }
  return $defs;
}
