// What the policy says of one call.
import { matchesIn } from "../../catalog/discovery/directory.ts";
import type { JsonObject } from "../../platform/json.ts";
import { classed, type Tool } from "../../core/source.ts";
import { strictest, type Verdict } from "../policy/policy.ts";
import type { Generation } from "../runtime.ts";
import type { Run } from "../lifecycle/run.ts";
import type { Call } from "./call.ts";

type Judged = Pick<Call, "tool"> & Partial<Pick<Call, "args" | "isOpen">>;

export function verdictOn(call: Judged, run: Run): Verdict {
  return verdictWithParts(call, run.generation, (tool, args) => verdictOnTool(tool, args, call, run));
}

/** A call that does the work of other tools gets the strictest of their verdicts and its own. */
export function verdictWithParts(
  { tool, args }: Judged,
  generation: Pick<Generation, "registry">,
  judge: (tool: Tool, args: JsonObject | undefined) => Verdict,
): Verdict {
  const own = judge(tool, args);
  if (!args || !tool.partsOf) return own;
  const ofParts = tool.partsOf(args).map((part): Verdict => {
    const offered = listed(generation, tool.server, part.tool);
    if (!offered) return { action: "deny", reason: `it uses ${part.tool}, which its entry does not offer` };
    return judge(offered, part.args);
  });
  return strictest([own, ...ofParts]);
}

/** An edit can tighten a run's policy, and cannot loosen it. */
function verdictOnTool(tool: Tool, args: JsonObject | undefined, { isOpen }: Judged, run: Run): Verdict {
  const given = args && { args, isOpen };
  const generation = run.runtime.generation.of(run.spec.caller);
  const leased = run.generation.policies.of(run.spec.caller).judge(tool, given);
  if (generation.policies === run.generation.policies) return leased;
  // The edit may also have taken the tool out of its entry's `readOnly`.
  const now = listed(generation, tool.server, tool.name) ?? tool;
  const latest = generation.policies.of(run.spec.caller);
  return strictest([leased, latest.judge(tool, given), latest.judge(args ? classed(now, args) : now, given)]);
}

function listed({ registry }: Pick<Generation, "registry">, server: string, tool: string): Tool | undefined {
  return matchesIn(registry.directory.source(server)?.listing(), tool, true)[0];
}
