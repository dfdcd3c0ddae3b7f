import type { PolicyRules } from "../core/settings.ts";
import { fullName, type Tool } from "../core/source.ts";

export type Verdict = { action: "allow" | "ask" } | { action: "deny"; reason: string };

const ALLOW: Verdict = { action: "allow" };
const ASK: Verdict = { action: "ask" };

/** Decides on the real tool. Each layer judges alone and the strictest wins, so none loosens another. */
export class Policy {
  readonly #layers: readonly PolicyRules[];
  readonly #readOnly: boolean;
  readonly #verdicts = new WeakMap<Tool, Verdict>();

  constructor(layers: readonly PolicyRules[], readOnly: boolean) {
    this.#layers = layers;
    this.#readOnly = readOnly;
  }

  judge(tool: Tool): Verdict {
    let verdict = this.#verdicts.get(tool);
    if (!verdict) this.#verdicts.set(tool, (verdict = this.#judgeAnew(tool)));
    return verdict;
  }

  readonly isVisible = (tool: Tool): boolean => this.judge(tool).action !== "deny";

  #judgeAnew(tool: Tool): Verdict {
    if (this.#readOnly && tool.effect !== "read") {
      return { action: "deny", reason: "the gateway is read-only, and this tool is not marked read-only" };
    }
    const verdicts = this.#layers.map((rules) => judgeBy(rules, tool));
    const withAction = (action: string): Verdict | undefined =>
      verdicts.find((each) => each.action === action);
    return withAction("deny") ?? withAction("ask") ?? ALLOW;
  }
}

function judgeBy({ deny, ask, allow }: PolicyRules, tool: Tool): Verdict {
  const restricts = (rule: string): boolean => covers(rule, tool) || coversAlias(rule, tool);
  const denial = deny.find(restricts);
  if (denial) return { action: "deny", reason: `the policy denies "${denial}"` };

  const exceptions = allow.flatMap(optionsOf).filter((rule) => covers(rule, tool));
  // With nothing to be an exception to, `allow` can only mean "these and no others".
  if (ask.length === 0 && allow.length > 0 && exceptions.length === 0) {
    return { action: "deny", reason: `the policy's "allow" list does not have it` };
  }
  const stands = (rule: string): boolean => !exceptions.some((exception) => lifts(exception, rule));
  return ask.some((rule) => restricts(rule) && stands(rule)) ? ASK : ALLOW;
}

function covers(rule: string, tool: Tool): boolean {
  if (rule === "@write") return tool.effect !== "read";
  if (rule === "@destructive") return tool.effect === "destructive";
  return rule === tool.server || globOf(rule).test(fullName(tool));
}

/** A restriction holds however the user spelt the name: `time_mcp.set_*` covers `time.setZone`. */
function coversAlias(rule: string, tool: Tool): boolean {
  return !rule.startsWith("@") && isWithin([snake(tool.server), snake(tool.name)], partsOf(rule));
}

/** Only an exception that is narrower than a rule lifts it: `crm.*` leaves `crm.delete_*` and `*.delete_*` standing. */
function lifts(exception: string, rule: string): boolean {
  if (exception.startsWith("@")) return false;
  const [narrow, broad] = [partsOf(exception), partsOf(rule.startsWith("@") ? "*" : rule)];
  return isWithin(narrow, broad) && !isWithin(broad, narrow);
}

/** `crm.{a,b}` is `crm.a` and `crm.b`, each as narrow as if it stood alone. */
function optionsOf(rule: string): string[] {
  const [, before, options, after] = /^(.*?)\{([^{}]*)\}(.*)$/s.exec(rule) ?? [];
  return options?.split(",").map((option) => `${before}${option}${after}`) ?? [rule];
}

type Parts = [server: string, tool: string];

/** A rule's two patterns, in their Python spelling. */
function partsOf(rule: string): Parts {
  const [, server = rule, name = "*"] = /^([^.]*)\.(.*)$/s.exec(rule) ?? [];
  return [snake(server.replace(/_mcp$/, "")), snake(name)];
}

function isWithin([server, tool]: Parts, [servers, tools]: Parts): boolean {
  return globOf(servers).test(server) && globOf(tools).test(tool);
}

function snake(text: string): string {
  return text
    .replaceAll(/(?<=[a-z\d])(?=[A-Z])/g, "_")
    .replaceAll(/[^\p{L}\p{N}*?{},]+/gu, "_")
    .replaceAll(/^_|_$/g, "")
    .toLowerCase();
}

/** `*`, `?` and `{a,b}`. Names are not paths, so `*` crosses dots and slashes. */
function globOf(pattern: string): RegExp {
  const source = pattern
    .replaceAll(/[.+^$()|[\]\\]/g, "\\$&")
    .replaceAll(/\*+/g, ".*")
    .replaceAll("?", ".")
    .replaceAll(/\{([^{}]*)\}|[{}]/g, (brace, options?: string) =>
      options === undefined ? `\\${brace}` : `(${options.replaceAll(",", "|")})`,
    );
  return new RegExp(`^${source}$`, "s");
}
