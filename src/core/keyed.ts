/** A map that makes what it lacks. */
export class Keyed<Value> {
  readonly #values = new Map<string, Value>();

  get(key: string, make: () => Value): Value {
    if (!this.#values.has(key)) this.#values.set(key, make());
    return this.#values.get(key) as Value;
  }

  values(): Iterable<Value> {
    return this.#values.values();
  }
}
