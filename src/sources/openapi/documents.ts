// The files of one OpenAPI description, and the references between them.
import { attempt, messageOf } from "../../platform/errors.ts";
import {
  atPointer,
  isObject,
  type Json,
  type JsonObject,
  listOf,
  mapValues,
  objectOf,
} from "../../platform/json.ts";
import { FIXED_LIMITS } from "../../core/limits.ts";
import { clip, formatNumber } from "../../platform/text.ts";
import type { Reader } from "../api/reader.ts";
import { parse } from "./parse.ts";

const MAX_DEPTH = 200;
const MAX_HOPS = 50;
const FETCHES_AT_ONCE = 8;

export class Documents {
  readonly root: JsonObject;
  /** By location; the root's is "". A file that could not be read fails only the operations that need it. */
  readonly #files: Map<string, Json | Error>;

  private constructor(root: JsonObject, files: Map<string, Json | Error>) {
    this.root = root;
    this.#files = files;
  }

  /** Reads the description and each file that it refers to. References are rewritten to name their file. */
  static async read(reader: Reader): Promise<Documents> {
    const root = await parse(await reader.text());
    if (!isObject(root) || !(root.openapi ?? root.swagger))
      throw new Error(
        'it has no "openapi" or "swagger" version. Check that the entry names the description itself',
      );
    const files = new Map<string, Json | Error>([["", root]]);
    const wanted = new Set<string>();
    anchor(root, reader.root, reader.root, wanted);
    const load = async (location: string): Promise<Json> => {
      if (location.startsWith("file:") && !/\.(json|ya?ml)$/i.test(location))
        throw new Error("only JSON and YAML files are read");
      const content = await parse(await reader.text(location));
      anchor(content, new URL(location), reader.root, wanted);
      return content;
    };
    for (;;) {
      const batch = [...wanted].filter((one) => !files.has(one)).slice(0, FETCHES_AT_ONCE);
      if (batch.length === 0) return new Documents(root, files);
      await Promise.all(
        batch.map(async (one) => files.set(one, await load(one).catch((error: Error) => error))),
      );
    }
  }

  /** What a reference points to. */
  target(reference: string): Json {
    const [location = "", pointer = ""] = reference.split("#");
    const file = this.#files.get(location);
    const name = clip(reference.replace(/^[^#]*\//, ""), 200);
    if (file instanceof Error) throw new Error(`its reference "${name}" cannot be read (${messageOf(file)})`);
    const target = atPointer(file, pointer);
    if (target === undefined) throw new Error(`its reference "${name}" leads nowhere`);
    return target;
  }

  /** The object at the end of any references. Keys beside a reference win. */
  follow(node: Json | undefined, hops = 0): JsonObject {
    if (!isObject(node)) return {};
    const { $ref, ...beside } = node;
    if (typeof $ref !== "string") return node;
    if (hops > MAX_HOPS) throw new Error(`its reference "${clip($ref, 200)}" leads back to itself`);
    return { ...this.follow(this.target($ref), hops + 1), ...beside };
  }

  /** As `follow`, for a part that calls can do without. */
  followOrSkip(node: Json | undefined): JsonObject {
    return attempt(() => this.follow(node)) ?? {};
  }

  /** A schema with its references and `allOf` folded in. The schemas of its properties stay as they are written. */
  flatten(schema: Json | undefined, seen = new Set<Json | undefined>()): JsonObject {
    if (!isObject(schema) || seen.has(schema)) return {};
    seen.add(schema);
    const { $ref, allOf, ...own } = schema;
    const parts = [typeof $ref === "string" ? this.target($ref) : null, ...listOf(allOf)];
    return [...parts.map((part) => this.flatten(part, seen)), own].reduce((all, part) => ({
      ...all,
      ...part,
      ...(all.properties &&
        part.properties && { properties: merged(objectOf(all.properties), objectOf(part.properties)) }),
      ...(all.required && { required: [...listOf(all.required), ...listOf(part.required)] }),
    }));
  }
}

/** A field that two parts of an `allOf` describe must fit both. */
function merged(first: JsonObject, second: JsonObject): JsonObject {
  return {
    ...first,
    ...mapValues(second, (field, key) =>
      Object.hasOwn(first, key) ? { allOf: [first[key]!, field] } : field,
    ),
  };
}

/** Makes each reference in a file absolute, and adds the other files that it names to `wanted`. */
function anchor(content: Json, base: URL, root: URL, wanted: Set<string>): void {
  /** The number of values in each part. YAML's aliases put one part in many places. */
  const sizes = new Map<Json, number>();
  const visit = (node: Json, depth: number, isNames: boolean): number => {
    if (typeof node !== "object" || node === null) return 1;
    if (depth > MAX_DEPTH) throw new Error(`it is nested more than ${MAX_DEPTH} deep`);
    let size = sizes.get(node) ?? 0;
    if (size > 0) return size;
    for (const [key, item] of Object.entries(node)) {
      const isSample = !isNames && (key === "example" || key === "examples");
      if (!isSample)
        size += visit(item, depth + 1, !isNames && /^(properties|schemas|definitions|parameters)$/.test(key));
    }
    if (size > FIXED_LIMITS.descriptionValues)
      throw new Error(`it has more than ${formatNumber(FIXED_LIMITS.descriptionValues)} values`);
    if (isObject(node) && typeof node.$ref === "string") {
      node.$ref = absolute(node.$ref, base, root);
      wanted.add(node.$ref.split("#")[0]!);
    }
    sizes.set(node, size + 1);
    return size + 1;
  };
  visit(content, 0, false);
}

function absolute(reference: string, base: URL, root: URL): string {
  const [file = "", pointer = ""] = reference.split("#");
  const url = file === "" ? base : URL.canParse(file, base.href) ? new URL(file, base) : undefined;
  if (!url) return "#invalid";
  return `${url.href === root.href ? "" : Object.assign(new URL(url), { username: "", password: "" }).href}#${pointer}`;
}
