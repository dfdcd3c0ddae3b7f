// Finds a refusal in a mutation's answer, also where the script did not select the fields that tell of it. Those
// fields are added to the query, and taken out again of an answer that holds no refusal.
import { type DocumentNode, type FieldNode, type SelectionSetNode, visit } from "graphql";
import { isObject, type Json, type JsonObject, objectOf, withRoundedDecimals } from "../../platform/json.ts";
import { grouped } from "../../platform/maps.ts";
import type { Payload, Payloads, Probe } from "./payloads.ts";
import { fieldsIn, parseQuery } from "./queries.ts";
import { ACCEPTED, joined, judge, type Verdict, withoutAliases } from "./refusals.ts";

export interface Reading {
  data: JsonObject;
  /** What the server said, if it refused. */
  refusal?: { text: string; mayHaveRun: boolean };
}

export class Mutation {
  /** The script's query, with the probes added. */
  readonly query: string;
  readonly #document: DocumentNode;
  readonly #root: SelectionSetNode;
  readonly #payloads: Payloads;
  /** The names that the script uses as aliases or gives arguments to. A probe of such a name takes its own alias. */
  readonly #taken = new Set<string>();

  constructor(query: string, payloads: Payloads) {
    const { document, operation } = parseQuery(query);
    this.#document = document;
    this.#root = operation.selectionSet;
    this.#payloads = payloads;
    visit(document, {
      Field: (node) => {
        if (node.alias ?? node.arguments?.length) this.#taken.add(keyOf(node));
      },
    });
    this.query = this.#withProbes(query);
  }

  read(data: JsonObject): Reading {
    const verdicts: Verdict[] = [];
    const read = this.#readField(data, [this.#root], this.#payloads.root ?? "", verdicts);
    const { reasons, isWhole } = joined(verdicts);
    if (reasons.length === 0) return { data: objectOf(read) };
    return {
      data: objectOf(read),
      refusal: { text: [...new Set(reasons)].join("; "), mayHaveRun: !isWhole },
    };
  }

  /** The probes go into the text, so that all else is sent as the script wrote it. */
  #withProbes(query: string): string {
    const { root = "", namespaces, byType } = this.#payloads;
    const types = new Map([[this.#root, root]]);
    for (const [set, type] of types) {
      if (!Object.hasOwn(namespaces, type)) continue;
      for (const { name, selectionSet } of fieldsIn(this.#document, [set]))
        if (selectionSet) types.set(selectionSet, namespaces[type]![name.value] ?? "");
    }
    for (const [set, type] of [...types].toSorted(([a], [b]) => b.loc!.end - a.loc!.end)) {
      const brace = set.loc!.end - 1;
      if (Object.hasOwn(byType, type))
        query = `${query.slice(0, brace)} ${this.#textOf(byType[type]!)} ${query.slice(brace)}`;
    }
    return query;
  }

  #textOf({ isAbstract, members }: Payload): string {
    const parts = members.map(({ type, probes }) => {
      const fields = probes.map((probe) => {
        const selection = probe.payload ? this.#textOf(probe.payload) : probe.selection;
        const alias = this.#keyOf(probe) === probe.field ? "" : `${probe.alias}: `;
        return `${alias}${probe.field}${selection ? ` { ${selection} }` : ""}`;
      });
      return isAbstract && fields.length > 0 ? `... on ${type} { ${fields.join(" ")} }` : fields.join(" ");
    });
    return [...(isAbstract ? ["__typename"] : []), ...parts].join(" ");
  }

  #keyOf({ field, selection = "", alias, isAliased }: Probe): string {
    return isAliased || [field, ...selection.split(" ")].some((name) => this.#taken.has(name))
      ? alias
      : field;
  }

  /** Adds a verdict for each operation in `value`, and gives the value that the script is to see. */
  #readField(value: Json, sets: SelectionSetNode[], type: string, verdicts: Verdict[]): Json {
    const { namespaces, byType } = this.#payloads;
    if (Array.isArray(value)) return value.map((item) => this.#readField(item, sets, type, verdicts));
    if (isObject(value) && Object.hasOwn(namespaces, type)) {
      return this.#mapSelected(value, sets, (item, inner, field) =>
        field === "__typename"
          ? item
          : this.#readField(item, inner, namespaces[type]![field] ?? "", verdicts),
      );
    }
    const payload = Object.hasOwn(byType, type) ? byType[type] : undefined;
    const keyFor = (probe: Probe): string => this.#keyOf(probe);
    const verdict = payload ? judge(withRoundedDecimals(value), payload, keyFor) : ACCEPTED;
    verdicts.push(verdict);
    if (!payload) return value;
    return verdict.reasons.length > 0
      ? withoutAliases(value, payload, keyFor)
      : this.#asSelected(value, sets);
  }

  #asSelected(value: Json, sets: SelectionSetNode[]): Json {
    if (Array.isArray(value)) return value.map((item) => this.#asSelected(item, sets));
    if (sets.length === 0 || !isObject(value)) return value;
    return this.#mapSelected(value, sets, (item, inner) => this.#asSelected(item, inner));
  }

  /** Keeps only the keys that the script has selected. */
  #mapSelected(
    value: JsonObject,
    sets: SelectionSetNode[],
    map: (item: Json, inner: SelectionSetNode[], field: string) => Json,
  ): JsonObject {
    const selected = grouped(fieldsIn(this.#document, sets).map((node) => [keyOf(node), node]));
    const entries = Object.entries(value).flatMap(([key, item]) => {
      const nodes = selected.get(key);
      const inner = nodes?.flatMap(({ selectionSet }) => selectionSet ?? []) ?? [];
      return nodes ? [[key, map(item, inner, nodes[0]!.name.value)]] : [];
    });
    return Object.fromEntries(entries);
  }
}

function keyOf({ alias, name }: FieldNode): string {
  return (alias ?? name).value;
}
