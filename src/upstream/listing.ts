import { createRequire } from "node:module";
import type Picomatch from "picomatch";
import type { ServerConfig } from "../core/config.ts";
import { isNestedPast, isObject, type Json, type JsonObject } from "../core/json.ts";
import { DEFAULT_LIMITS } from "../core/limits.ts";
import type { Log } from "../core/log.ts";
import type { Listing, Prompt, Tool } from "../core/source.ts";
import { paramHeaderFault } from "./http/param-headers.ts";
import type { Offer } from "./offer.ts";
import { RESOURCE_TOOLS } from "./resources.ts";

/** A server's entry, but for how it is reached. */
export type Entry = Omit<ServerConfig, "transport"> & {
  /** Whether writes may run side by side where the entry does not say. */
  isRemote: boolean;
};

/** An offer as the entry shapes it. A tool that cannot be used costs only itself. */
export function listingOf(offer: Offer, entry: Entry, log: Log): Omit<Listing, "cached"> {
  const tools = new Map<string, Tool>();
  for (const raw of offer.tools) {
    const tool = toolOf(raw, entry);
    const fault = faultOf(tool, offer);
    if (fault) log("warning", `${entry.name}: the tool "${tool.name}" is left out: ${fault}.`);
    else if (!tools.has(tool.name)) tools.set(tool.name, tool);
  }
  for (const [name, { description, inputSchema }] of Object.entries(
    offer.hasResources ? RESOURCE_TOOLS : {},
  )) {
    if (tools.has(name)) continue;
    const raw = { name, description, inputSchema, annotations: { readOnlyHint: true } };
    tools.set(name, { ...toolOf(raw, entry), synthetic: true });
  }
  const isOffered = ({ name }: Tool): boolean =>
    covers(entry.includeTools ?? true, name) && !covers(entry.excludeTools ?? false, name);
  return {
    tools: [...tools.values()].filter(isOffered),
    prompts: offer.prompts.map(promptOf).filter(({ name }) => name !== ""),
    instructions: offer.instructions,
  };
}

function toolOf(raw: JsonObject, entry: Entry): Tool {
  const name = textOf(raw.name) ?? "";
  const hints = isObject(raw.annotations) ? raw.annotations : {};
  const isRead = hints.readOnlyHint === true || covers(entry.readOnly ?? false, name);
  const writes = hints.destructiveHint === false ? "write" : "destructive";
  return {
    server: entry.name,
    name,
    title: textOf(raw.title) ?? textOf(hints.title),
    description: textOf(raw.description) ?? "",
    inputSchema: isObject(raw.inputSchema) ? raw.inputSchema : { type: "object" },
    outputSchema: isObject(raw.outputSchema) ? raw.outputSchema : undefined,
    effect: isRead ? "read" : writes,
    parallel: entry.parallel !== false && (isRead || covers(entry.parallel ?? entry.isRemote, name)),
  };
}

function faultOf(tool: Tool, offer: Offer): string | undefined {
  if (tool.name === "") return "it has no name";
  if (isNestedPast(tool, DEFAULT_LIMITS.maxNesting)) return "its schema is nested too deeply";
  return offer.mirrorsParams ? paramHeaderFault(tool.inputSchema) : undefined;
}

function promptOf(raw: JsonObject): Prompt {
  const parameters = Array.isArray(raw.arguments) ? raw.arguments.filter(isObject) : [];
  return {
    name: textOf(raw.name) ?? "",
    title: textOf(raw.title),
    description: textOf(raw.description),
    arguments: parameters.flatMap(({ name, description, required }) =>
      typeof name === "string" ? { name, description: textOf(description), required: required === true } : [],
    ),
  };
}

function textOf(value: Json | undefined): string | undefined {
  return typeof value === "string" ? value : undefined;
}

function covers(globs: boolean | string[], name: string): boolean {
  if (typeof globs === "boolean") return globs;
  // Loaded here, since few entries have globs.
  const picomatch: typeof Picomatch = createRequire(import.meta.url)("picomatch");
  return globs.some(
    (glob) => glob !== "" && picomatch.isMatch(name, glob, { bash: true, dot: true, nonegate: true }),
  );
}
