import { signatureOf, summaryOf } from "../signature.ts";
import { listText, oneLine, quoted } from "../text.ts";
import { typeText } from "../type-text.ts";
import { typeOf } from "../types.ts";
import type { Tool, ToolSource } from "../../core/source.ts";
import type { JsonObject } from "../../platform/json.ts";
import { count } from "../../platform/text.ts";
import { findServer } from "./describe.ts";
import { type Catalog, toolsOf } from "./directory.ts";
import { absenceOf, loadForDiscovery } from "./loading.ts";

const DEFAULT_HITS = 8;
const MAX_HITS = 500;
const RESULT_CHARS = 200;
const NOTE_CHARS = 1500;

interface SearchRequest {
  query: string;
  server?: string | null;
  limit?: number | null;
}

/** An empty query lists tools in their own order. */
export async function search(
  catalog: Catalog,
  { query, server, limit }: SearchRequest,
): Promise<{ hits: JsonObject[]; note?: string }> {
  const { directory, isVisible } = catalog;
  const only = server ? findServer(catalog, server) : undefined;
  const sources = only ? [only] : directory.servers;
  await loadForDiscovery(sources);

  const options = {
    limit: Math.min(limit ?? DEFAULT_HITS, MAX_HITS),
    filter: (tool: Tool) => (!only || tool.server === only.name) && isVisible(tool),
  };
  const wantsAll = /^[\s*]*$/.test(query);
  const found = wantsAll ? directory.tools(options.filter) : await directory.search(query, options);
  const hits = found.slice(0, options.limit).map((tool) => hitOf(catalog, tool));

  const absent = sources.filter((source) => !source.listing());
  const reasons = absent.map(
    (source) => `${directory.serverText(source.name)} ${oneLine(absenceOf(source, 200))}`,
  );
  const note = [
    hits.length === 0 && `No tool matches ${quoted(query)}. ${inventory(catalog, sources)}`,
    found.length > hits.length &&
      `${count(found.length - hits.length, "more tool")}; raise limit to see them.`,
    absent.length > 0 && `Not searched:\n${listText(reasons, NOTE_CHARS, "\n")}`,
  ]
    .filter(Boolean)
    .join("\n");
  return note ? { hits, note } : { hits };
}

function hitOf({ directory, shapes }: Catalog, tool: Tool): JsonObject {
  const name = directory.calleeOf(tool);
  const result = shapes.resultSchema(tool);
  const signature = signatureOf(name, tool) + (result ? ` -> ${typeText(typeOf(result), RESULT_CHARS)}` : "");
  return { name, server: tool.server, tool: tool.name, signature, summary: summaryOf(tool) };
}

/** What there is instead: the tools' names where they fit, else the servers. */
function inventory({ directory, isVisible }: Catalog, sources: ToolSource[]): string {
  const listed = sources.filter((source) => source.listing());
  const names = listed
    .flatMap((source) => toolsOf(source, isVisible))
    .map((tool) => directory.calleeOf(tool));
  if (names.length === 0) return "No tools are available.";
  if (listed.length === 1 || names.join(", ").length <= NOTE_CHARS)
    return `The tools: ${listText(names, NOTE_CHARS)}`;
  const servers = listed.map(
    (source) => `${directory.serverText(source.name)} (${count(toolsOf(source, isVisible).length, "tool")})`,
  );
  return `Try other words, or list a server's tools with await codemode.describe(${quoted(listed[0]?.name ?? "")}). The servers: ${listText(servers, NOTE_CHARS)}`;
}
