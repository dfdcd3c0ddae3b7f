// All that a generation makes for one caller is kept in weak maps, keyed by that caller's object. So nothing is kept
// under a name, and when the executor forgets a caller, all their parts go with them.
import { entryOf } from "../platform/maps.ts";

export interface Owner {
  readonly name: string | undefined;
}

/** Owns what all callers share, and the parts of the one user of a local gateway. It is never forgotten. */
export const UNNAMED: Owner = { name: undefined };

interface Closable {
  close(): unknown;
}

/** One thing for each caller, made on first use and closed together. */
export interface ByCaller<Value> {
  of(owner: Owner): Value;
  close(): Promise<void>;
}

/** The callers that the gateway holds. */
interface Owners {
  readonly callers: Owner[];
  caller(name: string): Owner;
}

export class Belongings {
  readonly #owners: Owners;
  /** Those of every generation that is still open. */
  readonly #tables = new Set<WeakMap<Owner, Closable>>();

  constructor(owners: Owners) {
    this.#owners = owners;
  }

  ownerOf(name: string | undefined): Owner {
    return name === undefined ? UNNAMED : this.#owners.caller(name);
  }

  byCaller<Value extends Closable>(make: (owner: Owner) => Value): ByCaller<Value> {
    const table = new WeakMap<Owner, Value>();
    this.#tables.add(table);
    return {
      of: (owner) => entryOf(table, owner, make),
      close: () => {
        this.#tables.delete(table);
        return closeAll([UNNAMED, ...this.#owners.callers].map((owner) => table.get(owner)));
      },
    };
  }

  /** Closes the parts of a caller who is being forgotten. */
  close(owner: Owner): Promise<void> {
    return closeAll([...this.#tables].map((table) => table.get(owner)));
  }
}

async function closeAll(parts: (Closable | undefined)[]): Promise<void> {
  await Promise.allSettled(parts.map(async (part) => part?.close()));
}
