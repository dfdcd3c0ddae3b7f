// The one place that decides what a config edit keeps. A generation asks for each of its parts by name, and says
// what the part is built from. If the generation before it had that part, built from equal values, the two share
// it. A part is closed when the last generation that holds it has ended.
import { isDeepStrictEqual } from "node:util";

export type Keep = <Value extends object>(name: string, builtFrom: unknown, make: () => Value) => Value;

interface Part {
  builtFrom: unknown;
  value: { close?(): unknown };
  holders: number;
}

export class Reconciler {
  #latest = new Map<string, Part>();
  readonly #closing = new Set<Promise<unknown>>();

  /** Starts the next generation. Call `release` once, when that generation has ended. */
  next(): { keep: Keep; release: () => void } {
    const before = this.#latest;
    const parts = (this.#latest = new Map<string, Part>());
    const keep: Keep = (name, builtFrom, make) => {
      let part = before.get(name);
      if (!part || !isDeepStrictEqual(part.builtFrom, builtFrom))
        part = { builtFrom, value: make(), holders: 0 };
      part.holders++;
      parts.set(name, part);
      return part.value as ReturnType<typeof make>;
    };
    return { keep, release: () => parts.forEach((part) => this.#release(part)) };
  }

  /** Resolves when every part that has been let go has closed. */
  async settled(): Promise<void> {
    await Promise.all(this.#closing);
  }

  #release(part: Part): void {
    if (--part.holders > 0) return;
    const closing = Promise.allSettled([Promise.resolve().then(() => part.value.close?.())]);
    this.#closing.add(closing);
    void closing.then(() => this.#closing.delete(closing));
  }
}
