import { summaryOf } from "../../catalog/signature.ts";
import { healthOf } from "../../core/health.ts";
import { fullName, type Tool, type ToolSource } from "../../core/source.ts";
import { type Desk, forShowing } from "./desk.ts";
import type { SourceView, ToolLine } from "./views.ts";

/** For each source. A search finds the others. */
const SHOWN_TOOLS = 100;

/** The viewer's own sources and rules. Those that nobody has needed yet are started, so that their health is known. */
export async function listSources(desk: Desk, search: string): Promise<SourceView[]> {
  // A look at the viewer's accounts closes the connections of those that have changed, whose state is out of date.
  await Promise.allSettled(sourcesOf(desk).map(async (source) => source.accountPage?.()));
  const { config, policies } = desk.gateway.generation;
  const words = search.toLowerCase().split(/\s+/);
  const matches = (text: string): boolean => words.every((word) => text.toLowerCase().includes(word));
  const lineOf = (tool: Tool): ToolLine => {
    const policy = policies.of(desk.viewer.name);
    const { action, reason: usual } = policy.judge(tool);
    // With no arguments, a rule that tests them takes the worst case.
    const worst = policy.judge(tool, { args: {} });
    const reason = worst.action === action ? usual : `it depends on the arguments: ${worst.reason}`;
    return { name: tool.name, summary: summaryOf(tool, 160), effect: tool.effect, action, reason };
  };
  const loaded = sourcesOf(desk).map((source): SourceView => {
    const status = source.status();
    if (status.state === "idle" || ("needsAccount" in status && status.needsAccount))
      source.load({ background: true }).catch(() => {});
    const tools = (source.listing()?.tools ?? []).filter((tool) =>
      matches(`${fullName(tool)} ${tool.description}`),
    );
    const needsAccount = status.state === "failed" && status.needsAccount;
    return {
      name: source.name,
      ...(needsAccount ? { state: "needs your account" } : healthOf(status)),
      toolCount: tools.length,
      tools: tools.slice(0, SHOWN_TOOLS).map(lineOf),
    };
  });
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

/** Its failure then shows in the list. */
export async function checkSource(desk: Desk, name: string): Promise<void> {
  const source = sourcesOf(desk).find((each) => each.name === name);
  await source
    ?.load({ refresh: true })
    .then(() => source.probe?.())
    .catch(() => {});
}

function sourcesOf({ gateway, viewer }: Desk): ToolSource[] {
  return gateway.generation.of(viewer.name).registry.servers;
}
