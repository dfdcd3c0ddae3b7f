import { stringifyJson } from "../../platform/json.ts";
import { remembered } from "../../platform/maps.ts";
import type { HostPolicy } from "../../core/host-rules.ts";
import type { PolicyRules, Rule, Settings } from "../../core/settings.ts";
import type { Tool } from "../../core/source.ts";
import { changesBuildFile, mayChangeFiles } from "./build-files.ts";
import { type HostFinding, hostFindings } from "./hosts.ts";
import { compare, covers, optionsOf, restricts } from "./names.ts";
import { findingOn, type Given } from "./tests.ts";

export interface Verdict {
  action: "allow" | "ask" | "deny";
  reason: string;
  /** The rule that decides, and the file that has it. */
  rule?: Rule;
  source?: string;
  /** Set where a rule counts only because an argument could not be judged. It says what to give. */
  doubt?: string;
  /** Set for a question that only takes the place of the host's own. A host that asks nothing may answer it itself. */
  isForHost?: boolean;
}

type Match = { rule: Rule; doubt?: string };

const VERBS = { deny: "denies", ask: "asks about", allow: "allows" };

const ALLOW: Verdict = { action: "allow", reason: "no rule restricts it" };
const READ_ONLY: Verdict = {
  action: "deny",
  reason: "the gateway is read-only, and this tool is not marked read-only",
};

/** The layers that bind a caller: those for everyone, and their own. */
export function layersOf(name: string | undefined, policies: PolicyRules[]): PolicyRules[] {
  return policies.filter(({ caller }) => caller === undefined || caller === name);
}

/** The policy of each caller under one config. */
export class Policies {
  readonly #byCaller = new Map<string | undefined, Policy>();

  constructor({ policies, readOnly, readOnlySource }: Settings) {
    for (const name of new Set([undefined, ...policies.map(({ caller }) => caller)])) {
      this.#byCaller.set(name, new Policy(layersOf(name, policies), readOnly, readOnlySource));
    }
  }

  of(caller: string | undefined): Policy {
    return this.#byCaller.get(caller) ?? this.#byCaller.get(undefined)!;
  }
}

/** Decides on the real tool. Each layer judges alone and the strictest wins, so none loosens another. */
export class Policy {
  readonly mayAsk: boolean;
  readonly #layers: readonly PolicyRules[];
  readonly #hosts: readonly HostPolicy[];
  /** The layer that has the gateway put the host's usual question. */
  readonly #asksForHost: PolicyRules | undefined;
  /** For each server, the host that asks about its changes to build files. */
  readonly #buildFileGuards = new Map<string, string>();
  readonly #readOnly: Verdict | undefined;
  readonly #hasTests: boolean;
  readonly #judgeTool = remembered((tool: Tool) => strictest(this.verdictsOn(tool)));

  constructor(layers: readonly PolicyRules[], readOnly: boolean, readOnlySource?: string) {
    this.#layers = layers;
    this.#readOnly = readOnly ? { ...READ_ONLY, source: readOnlySource } : undefined;
    this.#hosts = layers.flatMap(({ host }) => host ?? []);
    this.#asksForHost = layers.find(({ askForHost }) => askForHost);
    for (const { title, servers } of this.#hosts)
      for (const { name, guardsBuildFiles } of servers)
        if (guardsBuildFiles) this.#buildFileGuards.set(name, title);
    const hostRules = this.#hosts.flatMap(({ servers }) => servers.flatMap(({ rules }) => rules));
    this.mayAsk =
      layers.some(({ ask }) => ask.length > 0) ||
      hostRules.some(({ action }) => action === "ask") ||
      this.#buildFileGuards.size > 0 ||
      this.#asksForHost !== undefined;
    this.#hasTests = layers.some(({ deny, ask, allow }) =>
      [...deny, ...ask, ...allow].some((rule) => testedBy(rule).length > 0),
    );
  }

  /** Without arguments, it is the verdict on the tool's most harmless call. */
  judge(tool: Tool, given?: Given): Verdict {
    const verdict = given && this.#hasTests ? strictest(this.verdictsOn(tool, given)) : this.#judgeTool(tool);
    const guard = this.#buildFileGuards.get(tool.server);
    if (!guard || !given || !changesBuildFile(tool, given.args)) return verdict;
    return strictest([verdict, buildFileVerdict(guard)]);
  }

  readonly isVisible = (tool: Tool): boolean => this.judge(tool).action !== "deny";

  /** What `readOnly`, each host and each layer says alone. */
  verdictsOn(listed: Tool, given?: Given): Verdict[] {
    const tool = asJudged(listed);
    const findings = hostFindings(this.#hosts, tool);
    const isApproved = findings.length > 0 && findings.every(({ rule }) => rule?.action === "allow");
    return [
      ...(this.#readOnly && tool.effect !== "read" ? [this.#readOnly] : []),
      ...findings.map((finding) => this.#judgeAsHost(finding, tool)),
      ...this.#layers.map((rules) => judgeBy(rules, tool, given, isApproved)),
    ];
  }

  /** The rules that hold for only some calls of the tool, each with its verdict on those calls. */
  testsOn(listed: Tool): Verdict[] {
    const tool = asJudged(listed);
    const ofLayers = this.#layers.flatMap((layer) =>
      (["deny", "ask", "allow"] as const).flatMap((action) =>
        layer[action]
          .filter((rule) => testedBy(rule).length > 0)
          .filter((rule) => (action === "allow" ? covers : restricts)(toolsOfRule(rule), tool))
          .map((rule) => verdictBy(action, { rule }, layer.source)),
      ),
    );
    const guard = this.#buildFileGuards.get(tool.server);
    return guard && mayChangeFiles(tool) ? [...ofLayers, buildFileVerdict(guard)] : ofLayers;
  }

  #judgeAsHost({ host, rule }: HostFinding, tool: Tool): Verdict {
    if (rule && rule.action !== "prompt") {
      const name = `${tool.server}.${rule.tool}`;
      const reason = `${host.title}'s own settings ${rule.action === "ask" ? "ask about" : rule.action} "${name}"`;
      return { action: rule.action, reason, rule: name, source: rule.source, isForHost: rule.isWaivable };
    }
    if (!host.approvesGateway || !this.#asksForHost) return ALLOW;
    const reason = `${host.title} has not approved it, and leaves the asking to codemode`;
    return { action: "ask", reason, source: this.#asksForHost.source, isForHost: true };
  }
}

function asJudged(tool: Tool): Tool {
  return tool.judgedAs ? withEffect(tool, tool.judgedAs) : tool;
}

/** A tool's schema may be built only when it is read, so the tool is not copied. */
export function withEffect(tool: Tool, effect: Tool["effect"]): Tool {
  return Object.create(tool, { effect: { value: effect } });
}

function buildFileVerdict(host: string): Verdict {
  const reason = `${host} asks before a build file is changed`;
  return { action: "ask", reason, source: `${host}'s defaults` };
}

function verdictBy(action: Verdict["action"], match: Match, source: string | undefined): Verdict {
  return { action, reason: `the policy ${VERBS[action]} ${stringifyJson(match.rule)}`, source, ...match };
}

export function strictest(verdicts: Verdict[]): Verdict {
  return (
    verdicts.find(({ action }) => action === "deny") ??
    verdicts.find(({ action, isForHost }) => action === "ask" && !isForHost) ??
    verdicts.find(({ action }) => action === "ask") ??
    verdicts.find(({ rule }) => rule) ??
    ALLOW
  );
}

export function toolsOfRule(rule: Rule): string {
  return typeof rule === "string" ? rule : rule.tool;
}

export function testedBy(rule: Rule): string[] {
  return typeof rule === "string" ? [] : Object.keys(rule.args ?? {});
}

function judgeBy(
  { deny, ask, allow, hostApprovals, source }: PolicyRules,
  tool: Tool,
  given: Given | undefined,
  isApprovedByHost: boolean,
): Verdict {
  const matches = (rules: Rule[], isException: boolean): Match[] =>
    rules.flatMap((rule) => {
      if (!(isException ? covers : restricts)(toolsOfRule(rule), tool)) return [];
      if (typeof rule === "string" || testedBy(rule).length === 0) return { rule };
      const finding = given ? findingOn(rule.args ?? {}, tool, given, isException) : isException;
      return finding === false ? [] : { rule, doubt: finding === true ? undefined : finding };
    });
  const by = (action: Verdict["action"], match: Match): Verdict => verdictBy(action, match, source);

  const [denial] = matches(deny, false);
  if (denial) return by("deny", denial);

  const options = allow.flatMap((rule) =>
    optionsOf(toolsOfRule(rule)).map((name) => (typeof rule === "string" ? name : { ...rule, tool: name })),
  );
  const candidates = matches(options, true);
  const exceptions = candidates.filter(({ doubt }) => !doubt).map(({ rule }) => rule);
  // With nothing to be an exception to, `allow` can only mean "these and no others".
  if (ask.length === 0 && allow.length > 0 && exceptions.length === 0) {
    const has = allow.filter((rule) => covers(toolsOfRule(rule), tool));
    const what = has.length > 0 ? `has it only as ${stringifyJson(has)}` : "does not have it";
    const doubt = candidates[0]?.doubt;
    return { action: "deny", reason: `the policy's "allow" list ${what}`, source, doubt };
  }
  const isForHost = (rule: Rule): boolean =>
    hostApprovals === true && (rule === "@write" || rule === "@destructive");
  const asks = matches(ask, false).filter(({ rule }) => !(isApprovedByHost && isForHost(rule)));
  const standing = asks.filter(({ rule }) => !exceptions.some((exception) => lifts(exception, rule)));
  const own = standing.find(({ rule }) => !isForHost(rule));
  if (own) return by("ask", own);
  if (standing[0]) return { ...by("ask", standing[0]), isForHost: true };
  const rule =
    exceptions.find((exception) => asks.every((each) => lifts(exception, each.rule))) ?? exceptions[0];
  return rule ? by("allow", { rule }) : ALLOW;
}

/** Only an exception that is narrower than a rule lifts it: in its tools, or by testing more arguments. */
function lifts(exception: Rule, rule: Rule): boolean {
  const [ours, theirs] = [testedBy(exception), testedBy(rule)];
  const tools = compare(toolsOfRule(exception), toolsOfRule(rule));
  const isNarrower = tools === "narrower" || (tools === "same" && ours.length > theirs.length);
  return isNarrower && theirs.every((name) => ours.includes(name));
}
