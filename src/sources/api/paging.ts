// What the headers of an API's answer say about the next page.
import type { ToolResult } from "../../core/source.ts";
import { withoutKeys } from "./answer.ts";
import { pairsWithout } from "./client.ts";
import type { ApiAnswer, Key } from "./exchange.ts";

/** A bare "token" does not count, since such a header may hold a secret that the script must not see. */
const CURSOR_HEADER =
  /(^|-)(next(-?(page|cursor|token|marker|offset|range|url|link))*|cursor|continuation(-?token)?|page-?token|marker|bookmark|scroll-?id)$/;
const TOTAL_HEADER = /^(x-)?(wp-|pagination-)?total(-count)?$/;

/** What the Link header says of the next page. It is only ever asked for at the origin that gave this one. */
export function pagingOf({ headers, url }: ApiAnswer, origin: string, keys: Key[]): ToolResult["paging"] {
  const links = [...(headers.get("link") ?? "").matchAll(/<([^>]*)>([^<]*)/g)];
  const having = (...names: string[]): string[] | undefined =>
    links.find(([, , rest = ""]) =>
      parameterIn(rest, "rel")
        .split(" ")
        .some((name) => names.includes(name)),
    );
  const [, target, parameters = ""] = having("next") ?? [];
  // Some APIs link every page to a next one, for those who poll, and mark the link that leads to nothing yet.
  if (parameterIn(parameters, "results") === "false") return "last";
  if (target === undefined)
    return having("prev", "previous", "first", "last") === undefined ? undefined : "last";
  const next = URL.canParse(target, url.href) ? new URL(target, url) : undefined;
  // Behind a proxy, a server may know itself by another name. The same path shows that it means this list.
  if (!next || url.origin !== origin || (next.origin !== origin && next.pathname !== url.pathname))
    return "elsewhere";
  return { next: `${next.pathname}?${pairsWithout(next, keys).join("&")}` };
}

function parameterIn(parameters: string, name: string): string {
  const all = [...parameters.toLowerCase().matchAll(/;\s*([\w-]+)\s*=\s*(?:"([^"]*)"|([^\s;,]+))/g)];
  const [, , quoted, bare] = all.find(([, key]) => key === name) ?? [];
  return quoted ?? bare ?? "";
}

export function cursorsOf({ headers }: ApiAnswer, keys: Key[]): ToolResult["cursors"] {
  const found = [...headers].filter(([name]) => CURSOR_HEADER.test(name) || TOTAL_HEADER.test(name));
  if (found.length === 0) return undefined;
  return Object.fromEntries(found.map(([name, value]) => [name, withoutKeys(value, keys)]));
}
