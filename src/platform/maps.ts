type Table<Key, Value> = { get(key: Key): Value | undefined; set(key: Key, value: Value): unknown };

/** The value under `key`, which is made if there is none yet. */
export function entryOf<Key, Value>(table: Table<Key, Value>, key: Key, make: (key: Key) => Value): Value {
  let value = table.get(key);
  if (value === undefined) table.set(key, (value = make(key)));
  return value;
}

/** The values under each key, both in the order in which they came. */
export function grouped<Key, Value>(entries: Iterable<readonly [Key, Value]>): Map<Key, Value[]> {
  const groups = new Map<Key, Value[]>();
  for (const [key, value] of entries) entryOf(groups, key, (): Value[] => []).push(value);
  return groups;
}

/** One thing for each caller, made on first use and closed together. */
export class ByCaller<Value extends { close(): unknown }> {
  readonly #values = new Map<string | undefined, Value>();
  readonly #make: (caller: string | undefined) => Value;

  constructor(make: (caller: string | undefined) => Value) {
    this.#make = make;
  }

  of(caller: string | undefined): Value {
    return entryOf(this.#values, caller, this.#make);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#values.values()].map(async (value) => value.close()));
  }
}

/** A function that works out its answer once for each object. */
export function remembered<In extends object, Out>(convert: (input: In) => Out): (input: In) => Out {
  const known = new WeakMap<In, Out>();
  return (input) => entryOf(known, input, convert);
}
