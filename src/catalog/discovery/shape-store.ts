import { existsSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { vocabularyOf } from "../field-names.ts";
import { parametersOf } from "../parameters.ts";
import { declaredResult, sampleOf } from "../result-sample.ts";
import { mergeShapes, type Shape, shapeOf } from "../shapes.ts";
import { typeOf } from "../types.ts";
import { readRecord, writeFileAtomic } from "../../platform/atomic-file.ts";
import { messageOf } from "../../platform/errors.ts";
import { type JsonObject, stringifyJson } from "../../platform/json.ts";
import { entryOf } from "../../platform/maps.ts";
import type { Log } from "../../core/log.ts";
import { userFolders } from "../../platform/paths.ts";
import { fullName, type Tool, type ToolResult } from "../../core/source.ts";
import { nameDigest, sha256 } from "../../platform/digest.ts";
import { ownSchema } from "../../validation/own-schemas.ts";

const VERSION = 1;
const SAVE_AFTER_MS = 2000;
/** A tool's first results are all looked at, and then the 8th, the 16th and so on. */
const FIRST_RESULTS = 4;
/** Merging stops here, for a tool whose results never settle. */
const MAX_SHAPE_CHARS = 64 * 1024;

export type Shapes = Pick<ShapeStore, "learn" | "resultSchema">;

type Stored = { shape?: Shape; isForeign?: boolean };

interface Learned {
  results: number;
  shape?: Shape;
}

/**
 * The shapes of tools' results. Each tool has a file of its own, which a save merges into, so that
 * gateways that run side by side add to each other's knowledge.
 */
export class ShapeStore {
  readonly #log: Log;
  readonly #owner: string | undefined;
  readonly #learned = new WeakMap<Tool, Learned>();
  readonly #unsaved = new Set<Tool>();
  #timer: NodeJS.Timeout | undefined;

  /** With an `owner`, what is learned is theirs alone. */
  constructor(log: Log, owner?: string) {
    this.#owner = owner;
    this.#log = log;
  }

  learn(tool: Tool, result: ToolResult): void {
    // A function without a schema has nothing to tell it from another function of the same name.
    if (result.isError || tool.variadic) return;
    const learned = entryOf(this.#learned, tool, (): Learned => ({ results: 0 }));
    const results = ++learned.results;
    if ((results > FIRST_RESULTS && (results & (results - 1)) !== 0) || tellsEnough(declaredResult(tool)))
      return;

    const words = [
      tool.name,
      tool.description.slice(0, 2000),
      ...parametersOf(tool).list.map(({ key }) => key),
    ];
    const shape = merge(learned.shape, shapeOf(sampleOf(tool, result), vocabularyOf(words.join(" "))));
    if (isDeepStrictEqual(shape, learned.shape)) return;
    learned.shape = shape;
    this.#unsaved.add(tool);
    this.#timer ??= setTimeout(() => this.close(), SAVE_AFTER_MS).unref();
  }

  /** What a script gets from the tool: as declared, else as seen so far. */
  resultSchema(tool: Tool): JsonObject | undefined {
    const declared = declaredResult(tool);
    if (tellsEnough(declared)) return declared;
    return merge(this.#read(tool).shape, this.#learned.get(tool)?.shape) ?? declared;
  }

  /** Saves what has been learned. The store can still be used afterwards. */
  close(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const tool of this.#unsaved) {
      const stored = this.#read(tool);
      const shape = merge(stored.shape, this.#learned.get(tool)?.shape);
      if (stored.isForeign || isDeepStrictEqual(shape, stored.shape)) continue;
      try {
        writeFileAtomic(
          this.#fileOf(tool),
          JSON.stringify({ version: VERSION, tool: fullName(tool), shape }),
        );
      } catch (error) {
        this.#log("debug", `Could not keep the result shape of ${fullName(tool)}: ${messageOf(error)}`);
      }
    }
    this.#unsaved.clear();
  }

  #read(tool: Tool): Stored {
    const stored = read(this.#fileOf(tool));
    if (this.#owner === undefined || stored.shape || stored.isForeign) return stored;
    // Version 0.1.0 kept a caller's shapes among the shared ones, where nothing says whose they are.
    const isDisowned = existsSync(disownedMark(this.#owner));
    return isDisowned ? {} : read(join(sharedFolder(), this.#nameOf(tool)));
  }

  #fileOf(tool: Tool): string {
    return join(this.#owner === undefined ? sharedFolder() : shapeFolderOf(this.#owner), this.#nameOf(tool));
  }

  /** Named for the tool's definition, so that a changed tool, or one of the same name in another project, starts afresh. */
  #nameOf({ server, name, description, inputSchema }: Tool): string {
    const hash = sha256(stringifyJson([server, name, description, inputSchema]) + (this.#owner ?? ""));
    return `${hash.slice(0, 32)}.json`;
  }
}

export function shapeFolderOf(caller: string): string {
  return join(sharedFolder(), "callers", nameDigest(caller));
}

/** From now on, this name gets none of the shapes that version 0.1.0 had learned for it. */
export function disownEarlierShapes(caller: string): void {
  writeFileAtomic(disownedMark(caller), "");
}

function disownedMark(caller: string): string {
  return `${shapeFolderOf(caller)}.disowned`;
}

function sharedFolder(): string {
  return join(userFolders().state, "shapes");
}

/** Many tools declare no more than "an object", or "a list of objects". */
function tellsEnough(schema: JsonObject | undefined): boolean {
  if (!schema) return false;
  const type = typeOf(schema);
  return !["Any", "dict"].includes((type.kind === "list" ? type.item : type).kind);
}

function merge(older: Shape | undefined, newer: Shape | undefined): Shape | undefined {
  if (!older || !newer) return older ?? newer;
  const both = mergeShapes(older, newer);
  return JSON.stringify(both).length > MAX_SHAPE_CHARS ? newer : both;
}

/** A missing or damaged file holds nothing. One of another version is left alone. */
function read(file: string): Stored {
  const stored = readRecord(file);
  if (typeof stored?.version === "number" && stored.version !== VERSION) return { isForeign: true };
  return ownSchema("result-shape.json")(stored).length === 0 ? { shape: stored?.shape as Shape } : {};
}
