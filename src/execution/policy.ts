import type { PolicyRules } from "../core/settings.ts";
import { fullName, type Tool } from "../core/source.ts";

export type Verdict = { action: "allow" } | { action: "ask" | "deny"; reason: string };

const ALLOW: Verdict = { action: "allow" };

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
  const denial = deny.find((rule) => covers(rule, tool) || coversAlias(rule, tool));
  if (denial) return { action: "deny", reason: `the policy denies "${denial}"` };

  const exceptions = allow.filter((rule) => covers(rule, tool));
  // With nothing to be an exception to, `allow` can only mean "these and no others".
  if (ask.length === 0 && allow.length > 0 && exceptions.length === 0) {
    return { action: "deny", reason: `the policy's "allow" list does not have it` };
  }
  const stands = (rule: string): boolean => exceptions.every((exception) => isWithin(rule, exception));
  const question = ask.find((rule) => (covers(rule, tool) || coversAlias(rule, tool)) && stands(rule));
  return question ? { action: "ask", reason: `the policy asks about "${question}"` } : ALLOW;
}

function covers(rule: string, tool: Tool): boolean {
  if (rule === "@write") return tool.effect !== "read";
  if (rule === "@destructive") return tool.effect === "destructive";
  return rule === tool.server || globOf(rule).test(fullName(tool));
}

/** A restriction holds however the user spelt the name: `time_mcp.set_*` covers `time.setZone`. */
function coversAlias(rule: string, tool: Tool): boolean {
  const [, server = rule, name = "*"] = /^([^.]*)\.(.*)$/s.exec(rule) ?? [];
  const matches = (pattern: string, text: string): boolean => globOf(snake(pattern)).test(snake(text));
  return (
    !rule.startsWith("@") && matches(server.replace(/_mcp$/, ""), tool.server) && matches(name, tool.name)
  );
}

function snake(text: string): string {
  return text
    .replaceAll(/(?<=[a-z\d])(?=[A-Z])/g, "_")
    .replaceAll(/[^\p{L}\p{N}*?{},]+/gu, "_")
    .replaceAll(/^_|_$/g, "")
    .toLowerCase();
}

/** `github.delete_*` is within `github.*`: a broad exception does not lift a narrower rule. */
function isWithin(rule: string, exception: string): boolean {
  return globOf(exception).test(rule) || rule.startsWith(`${exception}.`);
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
