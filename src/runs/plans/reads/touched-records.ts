import type { Tool } from "../../../core/source.ts";
import { entryOf } from "../../../platform/maps.ts";
import type { Call } from "../../decide/call.ts";
import { keysOf, mayBeAbout, namedBy } from "./record-names.ts";

/** By id, the resources that it was named as. Undefined stands for a record of any kind. */
type Ids = Map<string, Set<string | undefined>>;

/** What one stage's writes to one server may change. Comparing a read with it takes no longer for many writes. */
export class TouchedRecords {
  /** A path among these names all that is under it too. */
  readonly #named: Ids = new Map();
  /** The parent folders of the named paths, and their last parts. */
  readonly #parts: Ids = new Map();
  /** The distinct sets of arguments by which the writes say which record they change. */
  readonly #keySets = new Map<string, string[]>();
  /** By argument: the roots that its paths start from. */
  readonly #roots = new Map<string, Set<string>>();

  add(write: Call, tools: Tool[]): void {
    const keys = keysOf(write);
    this.#keySets.set(JSON.stringify([...keys.keys()]), [...keys.keys()]);
    for (const [key, ids] of keys)
      for (const id of ids) entryOf(this.#roots, key, () => new Set()).add(rootOf(id));
    for (const { id, resource } of namedBy(write, tools)) {
      entryOf(this.#named, id, () => new Set()).add(resource);
      for (const part of [...parentsOf(id), id.slice(id.lastIndexOf("/") + 1)])
        entryOf(this.#parts, part, () => new Set()).add(resource);
    }
  }

  /** Whether each write shares a required argument with the read, whose value in the read no write names. */
  leaveAlone(read: Call): boolean {
    const keys = [...keysOf(read)].filter(([key, ids]) => !ids.some((id) => this.#names(id, read.tool, key)));
    const differing = new Set(keys.map(([key]) => key));
    return [...this.#keySets.values()].every((set) => set.some((key) => differing.has(key)));
  }

  #names(id: string, tool: Tool, key: string): boolean {
    // Paths that start from different roots cannot be compared.
    if ([...(this.#roots.get(key) ?? [])].some((root) => root !== rootOf(id))) return true;
    const found = [this.#parts.get(id), ...[id, ...parentsOf(id)].map((each) => this.#named.get(each))];
    const resources = found.flatMap((each) => [...(each ?? [])]);
    return resources.some((resource) => resource === undefined || mayBeAbout(resource, tool, key));
  }
}

function parentsOf(path: string): string[] {
  return Array.from(path.matchAll(/(?<=.)\//g), ({ index }) => path.slice(0, index));
}

function rootOf(path: string): string {
  return /^(\/|~|[a-z]:\/)/.exec(path)?.[0] ?? "";
}
