import { summaryOf } from "../../catalog/signature.ts";
import { shownName } from "../../core/source-health.ts";
import { fullName, type Tool, type ToolSource } from "../../core/source.ts";
import { type Desk, forShowing } from "./desk.ts";
import { healthViewOf } from "./health-view.ts";
import { rulesOf } from "./rules.ts";
import type { SourceView, ToolLine } from "./views.ts";

/** For each source. A search finds the others. */
const SHOWN_TOOLS = 100;

/** The viewer's own sources and rules. */
export async function listSources(desk: Desk, search: string): Promise<SourceView[]> {
  // A look at the viewer's accounts closes the connections of those that have changed, whose state is out of date.
  await Promise.allSettled(sourcesOf(desk).map(async (source) => source.accountPage?.()));
  const { config } = desk.gateway.generation;
  const words = search.toLowerCase().split(/\s+/);
  const matches = (text: string): boolean => words.every((word) => text.toLowerCase().includes(word));
  const lineOf = (tool: Tool): ToolLine => ({
    name: tool.name,
    summary: summaryOf(tool, 160),
    effect: tool.effect,
    ...rulesOf(desk, tool),
  });
  const viewOf = async (source: ToolSource): Promise<SourceView> => {
    const health = await healthViewOf(desk.gateway, source);
    const offered = source.role === "own" ? [] : (source.listing()?.tools ?? []);
    const tools = offered.filter((tool) => matches(`${fullName(tool)} ${tool.description}`));
    return {
      name: shownName(source),
      ...health,
      toolCount: tools.length,
      tools: tools.slice(0, SHOWN_TOOLS).map(lineOf),
    };
  };
  const loaded = await Promise.all(sourcesOf(desk).map(viewOf));
  const notLoaded = config.problems.flatMap(({ server, message }): SourceView[] =>
    server === undefined
      ? []
      : [{ name: server, state: "not loaded", reason: message, toolCount: 0, tools: [] }],
  );
  return forShowing(
    desk,
    [...notLoaded, ...loaded].filter(({ name, toolCount }) => toolCount > 0 || matches(name)),
  );
}

/** Asks the server itself. The outcome then shows in the list. */
export async function checkSource(desk: Desk, name: string): Promise<void> {
  const source = sourcesOf(desk).find((each) => each.name === name);
  const known = [(await source?.lastUses?.())?.last, await source?.storedFailure?.()];
  const testsKey = known.some((use) => use?.state === "refused" || use?.state === "reachable");
  await source?.probe?.({ testsKey }).catch(() => {});
}

/** Without the stand-ins for servers that did not load, and with the model of the "llm" setting. */
function sourcesOf({ gateway, viewer }: Desk): ToolSource[] {
  const { servers, sources } = gateway.generation.of(viewer.name).registry;
  return sources.filter((source) => source.lastUses || servers.includes(source));
}
