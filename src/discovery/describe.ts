import { signatureOf, summaryOf } from "../catalog/signature.ts";
import { listText, paragraphs, quoted } from "../catalog/text.ts";
import { fieldText, toolText } from "../catalog/tool-text.ts";
import type { Tool, ToolSource } from "../core/source.ts";
import { clip, count } from "../core/text.ts";
import { validatorOf } from "./arguments.ts";
import { matchesIn, toolsOf } from "./directory.ts";
import { absenceOf, loadBriefly } from "./loading.ts";
import type { View } from "./view.ts";
import { nameError, WrongNames } from "./wrong-names.ts";

const INSTRUCTIONS_CHARS = 2000;
const TOOLS_CHARS = 6000;
/** More never fit with their summaries. */
const MAX_SUMMARIZED = 200;
const REASON_CHARS = 1500;

/** The server with this name, global or alias. */
export function findServer({ directory, isVisible }: View, written: string): ToolSource {
  const [source, rival] = directory.matches(written);
  if (source && !rival) return source;
  throw nameError(new WrongNames(directory, isVisible).server(written));
}

/** Describes a server, a tool, or a field of a tool's parameters, from its name as a model would write it. */
export async function describeName(view: View, name: string): Promise<string> {
  const { directory, isVisible } = view;
  const path = pathOf(name);
  const written = path.join(".");
  if (directory.matches(written).length > 0) return describeServer(view, findServer(view, written));
  // Servers and tools may have dots in their names, so each split is tried.
  for (let length = path.length - 1; length > 0; length--) {
    const [source, rival] = directory.matches(path.slice(0, length).join("."));
    if (source && !rival) return describePath(view, source, path.slice(length));
  }
  const wrongNames = new WrongNames(directory, isVisible);
  const problem = `There is no server or tool ${quoted(written)}.`;
  const [first = "", ...rest] = path;
  await Promise.all(directory.servers.filter((source) => !source.listing()).map(loadBriefly));
  const [tool, rival] = wrongNames.spelledBy(first);
  if (tool && !rival) return describePath(view, findServer(view, tool.server), [tool.name, ...rest]);
  throw nameError(
    rest.length > 0
      ? wrongNames.server(first, rest.join("."), problem)
      : await wrongNames.bare(first, problem),
  );
}

export async function describeServer(view: View, source: ToolSource): Promise<string> {
  if (!source.listing()) await loadBriefly(source);
  const server = view.directory.serverText(source.name);
  const listing = source.listing();
  if (!listing) return `${server} ${absenceOf(source, REASON_CHARS)}`;
  const tools = toolsOf(source, view.isVisible);
  const status = source.status();
  const state = {
    ready: "running",
    idle: "starts on first use",
    starting: "starting",
    failed: absenceOf(source, REASON_CHARS),
  }[status.state];
  return paragraphs(
    `${server}: ${source.toolAt ? "any attribute is a tool" : count(tools.length, "tool")}, ${state}`,
    listing.instructions && `Its instructions: ${clip(listing.instructions.trim(), INSTRUCTIONS_CHARS)}`,
    toolsText(view, tools),
  );
}

/** `path` is a tool's name, split at its dots, and perhaps the way to one of its fields. */
export async function describePath(
  view: View,
  source: ToolSource,
  path: string[],
  exact = false,
): Promise<string> {
  const { directory, shapes, isVisible } = view;
  const written = path.join(".");
  const find = (length: number): Tool[] =>
    matchesIn(source.listing(), path.slice(0, length).join("."), exact).filter(isVisible);
  if (!path.some((_, index) => find(index + 1).length === 1)) await source.load();

  const matches = find(path.length);
  const tool = matches.length === 1 ? matches[0] : source.toolAt?.(written);
  if (tool && isVisible(tool)) {
    const gap = tool.variadic ? undefined : validatorOf(tool).gap;
    return toolText(tool, { callee: directory.calleeOf(tool), result: shapes.resultSchema(tool), gap });
  }
  for (let length = path.length - 1; length > 0; length--) {
    const [owner, rival] = find(length);
    const text = owner && !rival && fieldText(owner, directory.calleeOf(owner), path.slice(length));
    if (text) return text;
  }
  throw nameError(await new WrongNames(directory, isVisible).tool(source, written, matches));
}

/** Signatures with summaries where they fit, else summaries, else names. */
function toolsText({ directory }: View, tools: Tool[]): string {
  const withSummary = (text: string, tool: Tool, maxChars: number): string =>
    [text, summaryOf(tool, maxChars)].filter(Boolean).join("  # ");
  const styles = [
    (tool: Tool) => withSummary(signatureOf(directory.calleeOf(tool), tool, 300), tool, 120),
    (tool: Tool) => withSummary(directory.calleeOf(tool), tool, 80),
  ];
  for (const style of tools.length > MAX_SUMMARIZED ? [] : styles) {
    const text = tools.map(style).join("\n");
    if (text.length <= TOOLS_CHARS) return text;
  }
  const server = JSON.stringify(tools[0]?.server);
  const names = tools.map((tool) => directory.shortNameOf(tool));
  return `${listText(names, TOOLS_CHARS)}\n\nFor signatures: await codemode.search("what you need", server=${server})`;
}

/** `await codemode.servers["my crm"].find(q)` gives "my crm" and "find". */
function pathOf(name: string): string[] {
  const plain = name
    .trim()
    .replace(/^(await )?(codemode\.servers)?/, "")
    .replace(/(?<=[\w\]])\(.*\)$/s, "")
    .replaceAll(/\[(["'])(.*?)\1\]/g, ".$2");
  return plain.replace(/^\./, "").split(".").slice(0, 20);
}
