// An API's named schemas are kept once, and each tool's schema gets just those that it can reach.
import type { Json, JsonObject } from "../../platform/json.ts";
import { entryOf } from "../../platform/maps.ts";

/** In some APIs every schema leads to every other. Past this many, the farthest ones accept any value. */
const MAX_DEFINITIONS = 150;

/** A schema, and the positions of the definitions that it refers to. */
export interface Linked {
  schema: JsonObject;
  uses: number[];
}

/** Gives a reference to the named schema. `convert` makes it, and is called once for each name. */
export type Refer = (name: string, convert: Convert) => JsonObject;
export type Convert = (refer: Refer) => JsonObject;

/** Gathers named schemas while others are converted. One that cannot be converted accepts any value. */
export class Definitions {
  readonly all: Linked[] = [];
  readonly #positions = new Map<string, number>();
  /** Those that have a position and are not converted yet. Recursion here would overflow the stack. */
  readonly #pending: [number, Convert][] = [];
  readonly #faults = new Map<number, unknown>();

  link(convert: Convert): Linked {
    const linked = this.#link(convert);
    for (let next; (next = this.#pending.pop());) {
      const [position, convertNamed] = next;
      try {
        this.all[position] = this.#link(convertNamed);
      } catch (error) {
        this.#faults.set(position, error);
      }
    }
    return linked;
  }

  /** As `link`, but throws where the schema needs one that cannot be converted. */
  linkWhole(convert: Convert): Linked {
    const linked = this.link(convert);
    const reached = new Set(this.#faults.size > 0 ? linked.uses : []);
    for (const position of reached) {
      if (this.#faults.has(position)) throw this.#faults.get(position);
      for (const next of this.all[position]!.uses) reached.add(next);
    }
    return linked;
  }

  #link(convert: Convert): Linked {
    const uses = new Set<number>();
    const schema = convert((name, convertNamed) => {
      const position = entryOf(this.#positions, name, () => {
        this.#pending.push([this.all.length, convertNamed]);
        return this.all.push({ schema: {}, uses: [] }) - 1;
      });
      uses.add(position);
      return { $ref: `#/$defs/d${position}` };
    });
    return { schema, uses: [...uses] };
  }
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
