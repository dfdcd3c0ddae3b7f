import { searchIn } from "../../catalog/search/index.ts";
import { signatureOf, summaryOf } from "../../catalog/signature.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Tool } from "../../core/source.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { configNotes } from "../mcp/description.ts";

const SEARCH_HITS = 10;

export interface ToolInfo extends Pick<
  Tool,
  "server" | "description" | "inputSchema" | "outputSchema" | "effect"
> {
  /** As a script writes it: "github.list_issues". */
  name: string;
  /** As its server has it. */
  tool: string;
  signature: string;
  summary: string;
}

export async function listTools(
  gateway: Gateway,
  query?: string,
): Promise<{ tools: ToolInfo[]; problems: string[] }> {
  const { registry, config, sources } = gateway;
  const loads = await Promise.allSettled(sources.map((source) => source.load()));
  const failures = loads.flatMap((load) => (load.status === "rejected" ? [messageOf(load.reason)] : []));
  const all = registry.tools(gateway.executor.caller().policy.isVisible);
  const chosen = query === undefined ? all : searchIn(all)(query, { limit: SEARCH_HITS });

  const tools = chosen.map((tool) => {
    const { server, description, inputSchema, outputSchema, effect } = tool;
    const name = registry.calleeOf(tool);
    const texts = { signature: signatureOf(name, tool), summary: summaryOf(tool), description };
    return { name, server, tool: tool.name, ...texts, effect, inputSchema, outputSchema };
  });
  return { tools, problems: [...configNotes(config, sources), ...failures] };
}
