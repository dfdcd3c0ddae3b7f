// Which tools the name in a rule covers.
import { matchesGlob } from "../../platform/glob.ts";
import { fullName, type Tool } from "../../core/source.ts";

type Parts = [server: string, tool: string];

const CLAUDE_SPELLING = /^mcp__(?!.*\.)(.+?)(?:__(.+))?$/s;

export function covers(rule: string, tool: Tool): boolean {
  if (rule === "@write") return tool.effect !== "read";
  if (rule === "@destructive") return tool.effect === "destructive";
  if (rule === `${tool.server}.@write`) return tool.effect !== "read";
  if (rule === tool.server || matchesGlob(rule, fullName(tool))) return true;
  if (!CLAUDE_SPELLING.test(rule)) return false;
  const [server, name] = [tool.server, tool.name].map((part) => part.replaceAll(/[^\w-]/g, "_"));
  return rule === `mcp__${server}` || matchesGlob(rule, `mcp__${server}__${name}`);
}

/** A restriction holds however the user spelt the name: `time_mcp.set_*` covers `time.setZone`. */
export function restricts(rule: string, tool: Tool): boolean {
  if (covers(rule, tool)) return true;
  return !rule.includes("@") && isWithin([snake(tool.server), snake(tool.name)], partsOf(rule));
}

/** Whether the rule could cover some tool of this server. */
export function mayCover(rule: string, server: string): boolean {
  return matchesGlob(partsOf(rule)[0], snake(server));
}

/** How an exception's tools stand to a rule's. `crm.*` is "other" than `crm.delete_*` and `*.delete_*`. */
export function compare(exception: string, rule: string): "narrower" | "same" | "other" {
  if (exception.startsWith("@")) return exception === rule ? "same" : "other";
  const [narrow, broad] = [partsOf(exception), partsOf(rule.replace(/@\w+$/, "*"))];
  if (!isWithin(narrow, broad)) return "other";
  return isWithin(broad, narrow) ? "same" : "narrower";
}

/** `crm.{a,b}` is `crm.a` and `crm.b`, each as narrow as if it stood alone. */
export function optionsOf(rule: string): string[] {
  const [, before, options, after] = /^(.*?)\{([^{}]*)\}(.*)$/s.exec(rule) ?? [];
  return options?.split(",").map((option) => `${before}${option}${after}`) ?? [rule];
}

/** A rule's two patterns, in their Python spelling. */
function partsOf(rule: string): Parts {
  const [, server = rule, name = "*"] = CLAUDE_SPELLING.exec(rule) ?? /^([^.]*)\.(.*)$/s.exec(rule) ?? [];
  return [snake(server.replace(/_mcp$/, "")), snake(name)];
}

function isWithin([server, tool]: Parts, [servers, tools]: Parts): boolean {
  return matchesGlob(servers, server) && matchesGlob(tools, tool);
}

function snake(text: string): string {
  return text
    .replaceAll(/(?<=[a-z\d])(?=[A-Z])/g, "_")
    .replaceAll(/[^\p{L}\p{N}*?{},[\]]+/gu, "_")
    .replaceAll(/^_|_$/g, "")
    .toLowerCase();
}
