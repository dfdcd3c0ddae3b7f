// The calls that the user has approved for good, with `codemode approve --always`. Each is a file of its own.
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { readRecord, writeFileAtomic } from "../platform/atomic-file.ts";
import { isObject, type JsonObject, parseJson, stringifyJson } from "../platform/json.ts";
import { userFolders } from "../platform/paths.ts";
import { sha256 } from "../platform/digest.ts";

import type { Target } from "../core/target.ts";

const VERSION = 1;

export interface Exception {
  tool: string;
  /** A digest of where the tool's calls went when it was approved. */
  target: string;
  caller?: string;
  arguments: JsonObject;
  /** The arguments that may have any value. */
  any: string[];
}

const folder = (): string => join(userFolders().state, "exceptions");

/** Gives its id. */
export function saveException(exception: Exception): string {
  const text = stringifyJson({ version: VERSION, ...exception }, 2);
  const id = sha256(text).slice(0, 8);
  writeFileAtomic(join(folder(), `${id}.json`), text);
  return id;
}

/** A file that cannot be understood allows nothing. */
export function exceptions(): (Exception & { id: string })[] {
  const names = existsSync(folder()) ? readdirSync(folder()).filter((name) => name.endsWith(".json")) : [];
  return names.flatMap((name) => {
    const { version, ...stored } = readRecord(join(folder(), name)) ?? {};
    const isWhole = version === VERSION && isObject(stored.arguments) && Array.isArray(stored.any);
    return isWhole ? { id: name.slice(0, -".json".length), ...(stored as unknown as Exception) } : [];
  });
}

export function exceptionFor(
  { tool, caller, arguments: args }: Omit<Exception, "any" | "target">,
  target: Target,
): string | undefined {
  const fixed = (all: JsonObject, any: string[]): unknown =>
    parseJson(stringifyJson(Object.fromEntries(Object.entries(all).filter(([name]) => !any.includes(name)))));
  return exceptions().find(
    (each) =>
      each.tool === tool &&
      [target.id, target.entry].includes(each.target) &&
      each.caller === caller &&
      isDeepStrictEqual(fixed(each.arguments, each.any), fixed(args, each.any)),
  )?.id;
}

/** Gives false if there is no such exception. */
export function removeException(id: string): boolean {
  const isKnown = exceptions().some((each) => each.id === id);
  if (isKnown) rmSync(join(folder(), `${id}.json`));
  return isKnown;
}
