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

/** A function that works out its answer once for each object. */
export function remembered<In extends object, Out>(convert: (input: In) => Out): (input: In) => Out {
  const known = new WeakMap<In, Out>();
  return (input) => entryOf(known, input, convert);
}
