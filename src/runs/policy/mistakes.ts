import type { Config } from "../../core/config.ts";
import { isObject, stringifyJson } from "../../platform/json.ts";
import type { PolicyRules, Rule, Settings } from "../../core/settings.ts";
import { allToolsOf, fullName, type Tool, type ToolSource } from "../../core/source.ts";
import { nearest } from "../../validation/near.ts";
import { fileTools } from "../dispatch/files.ts";
import type { Catalog } from "./asking.ts";
import { covers, mayCover, restricts } from "./names.ts";
import { testedBy, toolsOfRule } from "./policy.ts";

/** What the policy and the `http` settings say that can never apply, each with its next step. */
export async function policyMistakes(
  { settings, problems }: Config,
  sources: readonly ToolSource[],
): Promise<string[]> {
  const layers = settings.policies.filter(({ host }) => !host);
  const needsTools = layers.length > 0 || settings.http.approvers !== undefined;
  const known = needsTools ? sources : [];
  const tools = known.flatMap((source) => allToolsOf(source.listing() ?? { tools: [] }));
  const ofFiles = known.flatMap((source) => (source.role === "files" ? fileTools(source.name) : []));
  const unlisted = [
    ...known.filter(mayHaveOtherTools).map(({ name }) => name),
    ...problems.flatMap(({ server }) => server ?? []),
  ];
  const ofRules = ruleMistakes(layers, { tools: [...tools, ...ofFiles], unlisted });
  if (!hasTeamSettings(settings)) return ofRules;

  const { teamMistakes } = await import("./team-mistakes.ts");
  // A script's own changes to files are asked about only as part of a plan.
  const askable = settings.approve === "plan" ? [...tools, ...ofFiles] : tools;
  return [...ofRules, ...teamMistakes(settings, { tools: askable, unlisted })];
}

function hasTeamSettings({ http, policies }: Settings): boolean {
  // These three are there by default. Any other `http` setting has been written by someone.
  const { tokens, allowedHosts: _hosts, allowedOrigins: _origins, ...written } = http;
  const hasHttp = Object.keys({ ...tokens, ...written }).length > 0;
  return hasHttp || policies.some(({ caller }) => caller !== undefined);
}

function mayHaveOtherTools(source: ToolSource): boolean {
  return !source.listing() || !!source.toolAt || !!source.listing()?.refused?.size;
}

/** A rule that may be for a server whose tools are not known yet is let be. */
function ruleMistakes(layers: PolicyRules[], { tools, unlisted }: Catalog): string[] {
  const mistakeIn = (rule: Rule, isException: boolean): string | undefined => {
    const name = toolsOfRule(rule);
    if (name.startsWith("@") || unlisted.some((server) => mayCover(name, server))) return undefined;
    const covered = tools.filter((tool) => (isException ? covers : restricts)(name, tool));
    if (covered.length === 0)
      return name === "*"
        ? undefined
        : `matches no tool.${guess(name.replace(/^mcp__/, ""), tools.map(fullName))}`;
    const known = covered.flatMap(parametersOf);
    const stray = testedBy(rule).find(
      (path) => !known.includes(path) && !known.includes(path.split(".")[0] ?? ""),
    );
    return stray && known.length > 0
      ? `tests "${stray}", which is not an argument there.${guess(stray, known)}`
      : undefined;
  };
  return layers.flatMap(({ deny, ask, allow, source }) =>
    [...deny, ...ask, ...allow].flatMap((rule) => {
      const mistake = mistakeIn(rule, !deny.includes(rule) && !ask.includes(rule));
      return mistake ? `The rule ${stringifyJson(rule)} in ${source} ${mistake}` : [];
    }),
  );
}

function parametersOf({ inputSchema: { properties } }: Tool): string[] {
  return isObject(properties) ? Object.keys(properties) : [];
}

function guess(written: string, names: string[]): string {
  const [near] = nearest(written, names);
  return near === undefined ? " Correct it or remove it." : ` Did you mean "${near}"?`;
}
