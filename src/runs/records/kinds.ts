// Which kinds of record a server has, going by all of its tools, and whether two tools speak of the same kind.
import type { Tool } from "../../core/source.ts";
import { meaningOf, parametersOf, withoutField } from "./meaning.ts";
import { wordsOf } from "./words.ts";

export class Kinds {
  /** The nouns of the tools that read, and of those that change or delete, each joined into one text. */
  readonly #read = new Set<string>();
  readonly #written = new Set<string>();
  readonly #kinds = new Set<string>();
  readonly #readKinds = new Set<string>();
  /** By nouns, what the tool that gets one such record needs last, such as `isbn`. */
  readonly #lastNeeded = new Map<string, string | undefined>();

  constructor(tools: readonly Tool[]) {
    const own = tools.filter(({ synthetic, partsOf }) => !synthetic && !partsOf);
    for (const tool of own.filter(({ effect }) => effect === "read")) {
      const { verb, nouns } = meaningOf(tool);
      this.#read.add(nouns.join());
      if (verb === "get") this.#lastNeeded.set(nouns.join(), [...parametersOf(tool).required].at(-1));
      for (const kinds of nouns.length > 0 ? [this.#kinds, this.#readKinds] : []) kinds.add(nouns.at(-1)!);
    }
    for (const tool of own.filter(({ effect }) => effect !== "read")) {
      const { verb, nouns } = meaningOf(tool);
      if (verb !== "set" && verb !== "delete") continue;
      this.#written.add(nouns.join());
      const kind = this.subjectOf(tool, nouns, (name) => parametersOf(tool).all.has(name)).at(-1);
      if (kind) this.#kinds.add(kind);
    }
  }

  /** The nouns of a write without the field that they may end with. `set_stock` is about something that has a stock. */
  subjectOf({ name, route }: Tool, nouns: string[], isParameter: (name: string) => boolean): string[] {
    const subject = withoutField(nouns, isParameter);
    const isSetter = !route && wordsOf(name)[0] === "set" && subject.length === nouns.length;
    return isSetter && !this.isRead(nouns.at(-1)) ? nouns.slice(0, -1) : subject;
  }

  /** Whether a tool reads records of this kind. */
  isRead(noun: string | undefined): boolean {
    return this.#readKinds.has(noun ?? "");
  }

  has(noun: string | undefined): boolean {
    return this.#kinds.has(noun ?? "");
  }

  lastNeededFor(nouns: string[]): string | undefined {
    return this.#lastNeeded.get(nouns.join());
  }

  /**
   * Open invoices are invoices, but purchase orders are no orders where the server has other tools for them. A tool
   * whose name has no noun is about the only kind that its server has, or that its description names. Where it has several,
   * `fits` says that the write names a field which is particular to the read's records.
   */
  areSame(
    read: { tool: Tool; nouns: string[] },
    write: { tool: Tool; nouns: string[] },
    fits: boolean,
  ): boolean {
    if (read.nouns.join() === write.nouns.join()) return true;
    const [short, long] = read.nouns.length < write.nouns.length ? [read, write] : [write, read];
    const kind = long.nouns.at(-1);
    if (short.nouns.length === 0) {
      const described = wordsOf(short.tool.description).filter((word) => word === kind || this.has(word));
      if (described.length > 0) return described.every((each) => each === kind);
      // Beside `get` and `update`, a tool such as `get_customer` is about another kind.
      const hasPlainTwin = (long === read ? this.#read : this.#written).has("");
      return !hasPlainTwin && (fits || [...this.#kinds].every((each) => each === kind));
    }
    const hasOwnTools = (long === read ? this.#written : this.#read).has(long.nouns.join());
    return (
      short.nouns.at(-1) === kind && short.nouns.every((noun) => long.nouns.includes(noun)) && !hasOwnTools
    );
  }
}
