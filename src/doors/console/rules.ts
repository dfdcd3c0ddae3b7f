import type { Tool } from "../../core/source.ts";
import type { Verdict } from "../../runs/policy/policy.ts";
import type { Desk } from "./desk.ts";
import type { RuleLine, ToolLine } from "./views.ts";

/** The rule that decides the viewer's calls of a tool, and the others that speak of it, each with its file. */
export function rulesOf({ gateway, viewer }: Desk, tool: Tool): RuleLine & Pick<ToolLine, "otherRules"> {
  const policy = gateway.generation.policies.of(viewer.name);
  const usual = policy.judge(tool);
  // With no arguments, a rule that tests them takes the worst case.
  const worst = policy.judge(tool, { args: {} });
  const shown = worst.action === usual.action ? usual : worst;
  const others = [usual, ...policy.verdictsOn(tool), ...policy.testsOn(tool)].filter(
    (verdict) => verdict.source !== undefined && keyOf(verdict) !== keyOf(shown),
  );
  return {
    action: usual.action,
    reason: shown === usual ? usual.reason : `it depends on the arguments: ${worst.reason}`,
    source: shown.source ?? "the default",
    otherRules: [...new Map(others.map((verdict) => [keyOf(verdict), lineOf(verdict)])).values()],
  };
}

function lineOf({ action, reason, source }: Verdict): RuleLine {
  return { action, reason, source };
}

function keyOf({ reason, source }: Verdict): string {
  return `${reason}\n${source}`;
}
