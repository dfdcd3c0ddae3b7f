import type { Listing, Tool } from "../core/source.ts";
import { grouped, remembered } from "../platform/maps.ts";
import { KEYWORDS } from "./reserved.ts";

const PLAIN = /^[A-Za-z_]\w*$/;

/** The nearest name that Python's grammar allows, keywords aside: "note-add" gives "note_add", "2fa" "_2fa". */
export function identifier(name: string): string {
  if (PLAIN.test(name)) return name;
  // Python reads identifiers in this normal form, so no other would ever reach us.
  const allowed = name.normalize("NFKC").replaceAll(/\P{XID_Continue}/gu, "_");
  return /^[_\p{XID_Start}]/u.test(allowed) ? allowed : `_${allowed}`;
}

/** How a tool or parameter is written after a dot or before `=`: "from" gives "from_". */
export function pythonName(name: string): string {
  const written = identifier(name);
  return KEYWORDS.has(written) ? `${written}_` : written;
}

/** "getHTTPStatus" and "get-http-status" give "get_http_status". */
export function snakeCase(name: string): string {
  return identifier(name)
    .replaceAll(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s(?![a-z]))[a-z])/g, "_")
    .toLowerCase()
    .split("_")
    .filter(Boolean)
    .join("_");
}

/** Finds things by their exact name, else by its Python form, else by that in snake case. */
export class NameTable<Item> {
  readonly #exact = new Map<string, Item>();
  #aliases: Map<string, Item[]> | undefined;

  constructor(entries: Iterable<readonly [name: string, item: Item]>) {
    for (const [name, item] of entries) if (!this.#exact.has(name)) this.#exact.set(name, item);
  }

  exact(name: string): Item | undefined {
    return this.#exact.get(name);
  }

  /** All that `written` may mean. More than one makes it ambiguous. */
  matches(written: string): Item[] {
    const item = this.#exact.get(written);
    if (item !== undefined) return [item];
    this.#aliases ??= new Map([...this.#groupBy(snakeAlias), ...this.#groupBy(pythonName)]);
    return this.#aliases.get(written) ?? [];
  }

  /** The identifier that leads to `name` and to nothing else, if there is one. */
  spelling(name: string): string | undefined {
    const written = pythonName(name);
    // Python looks up double-underscore names for itself.
    return !/^__.*__$/.test(written) && this.#leadsOnlyTo(written, name) ? written : undefined;
  }

  /** The same in snake case, where that differs. */
  alias(name: string): string | undefined {
    const written = snakeAlias(name);
    return written !== pythonName(name) && this.#leadsOnlyTo(written, name) ? written : undefined;
  }

  #leadsOnlyTo(written: string, name: string): boolean {
    const [item, rival] = this.matches(written);
    return rival === undefined && item === this.#exact.get(name);
  }

  #groupBy(aliasOf: (name: string) => string): Map<string, Item[]> {
    return grouped([...this.#exact].map(([name, item]) => [aliasOf(name), item]));
  }
}

export const toolNames = remembered(
  ({ tools }: Listing) => new NameTable<Tool>(tools.map((tool) => [tool.name, tool])),
);

export function snakeAlias(name: string): string {
  return pythonName(snakeCase(name));
}
