// Where a parameter takes no null, `None` counts as "not given", as the signature shows. In a call that changes a
// record, the script may have meant to clear the field, so the reply says that nothing was sent for it.
import { labelOf } from "../signature.ts";
import { type Json, type JsonObject, objectOf } from "../../platform/json.ts";
import type { Tool } from "../../core/source.ts";
import { wordsOf } from "../../validation/near.ts";
import { bind } from "./bind.ts";
import type { Directory } from "./directory.ts";

const CHANGES = /^(update|edit|patch|set|modify|change|upsert|save|write|replace|delete|remove)$/;
/** A tool with such a word in its name, and none of those above, has nothing to clear. */
const READS_OR_ADDS = /^(get|list|search|find|read|query|fetch|create|add|new|send|post)$/;

export function notesOnNone(
  directory: Directory,
  tool: Tool,
  positionals: Json[],
  keywords: JsonObject,
): string[] {
  if (tool.effect === "read" || tool.variadic) return [];
  const values = [...positionals, ...Object.values(keywords), ...Object.values(objectOf(positionals[0]))];
  if (!values.includes(null)) return [];
  const words = wordsOf(tool.name);
  if (words.some((word) => READS_OR_ADDS.test(word)) && !words.some((word) => CHANGES.test(word))) return [];
  const own = [tool.outputArgument, ...(tool.leeway?.options ?? [])];
  const omitted = bind(tool, positionals, keywords).omitted.filter(({ key }) => !own.includes(key));
  return omitted.map(
    (parameter) =>
      `${directory.calleeOf(tool)} takes no None for ${labelOf(parameter)}, so that argument counts as not given. It clears nothing.`,
  );
}
