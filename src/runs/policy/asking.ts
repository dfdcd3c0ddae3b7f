// Whether a caller's policy can ever ask for an approval. The policy itself judges each tool, so whatever makes an
// `ask` rule void counts here too: a `deny`, `readOnly`, an exception, or another file's `allow` list.
import type { PolicyRules, Settings } from "../../core/settings.ts";
import type { Tool } from "../../core/source.ts";
import { mayCover, optionsOf, restricts } from "./names.ts";
import { layersOf, Policy, testedBy, toolsOfRule, withEffect } from "./policy.ts";

const EFFECTS = ["read", "write", "destructive"] as const;

/** The tools that a gateway knows, and the servers that may have others. */
export interface Catalog {
  tools: Tool[];
  unlisted: string[];
}

/** Where it cannot tell, it says yes. A script that is run with `plan: true` asks anyway, and does not count. */
export function everAsks(caller: string | undefined, settings: Settings, catalog: Catalog): boolean {
  const layers = layersOf(caller, settings.policies);
  // With the "ask" rules taken out, only a host's own settings can still ask.
  const withoutAsks = layers.map((layer) => ({ ...layer, ask: [] }));
  if (new Policy(withoutAsks, settings.readOnly).mayAsk) return true;

  const asks = layers.flatMap(({ ask }) => ask);
  const names = asks.flatMap((rule) => optionsOf(toolsOfRule(rule)));
  const standIns = catalog.unlisted.flatMap((server) => standInsOf(server, names));
  const hasNoStandIn = (name: string): boolean =>
    catalog.unlisted.some((server) => mayCover(name, server)) &&
    !standIns.some((tool) => restricts(name, tool));
  if (names.some(hasNoStandIn)) return true;

  const policy = new Policy(layers.map(withoutTestedExceptions), settings.readOnly);
  const tested = asks.filter((rule) => testedBy(rule).length > 0).map(toolsOfRule);
  const isAskedAbout = (tool: Tool): boolean => {
    const { action } = policy.judge(tool);
    return action === "ask" || (action === "allow" && tested.some((name) => restricts(name, tool)));
  };
  const tools = catalog.tools.flatMap((tool) => (tool.effectOf ? withEachEffect(tool) : tool));
  return [...standIns, ...tools].some(isAskedAbout);
}

/** Some call fails an exception's tests, and is then asked about. */
function withoutTestedExceptions(layer: PolicyRules): PolicyRules {
  if (layer.ask.length === 0) return layer;
  return { ...layer, allow: layer.allow.filter((rule) => testedBy(rule).length === 0) };
}

/** Tools that an unlisted server may have. Each is named as a rule is written, since `delete_*` fits itself. */
function standInsOf(server: string, rules: string[]): Tool[] {
  const names = rules.map((rule) => rule.replace(/^mcp__.+?__|^[^.]*\./, ""));
  return ["*", ...names].flatMap((name) =>
    withEachEffect({ server, name, description: "", inputSchema: {}, effect: "read", parallel: false }),
  );
}

function withEachEffect(tool: Tool): Tool[] {
  return EFFECTS.map((effect) => withEffect(tool, effect));
}
