// What the headers of an API's answer say about the next page.
import type { ToolResult } from "../../core/source.ts";
import { withoutKeys } from "./answer.ts";
import { type ApiAnswer, pairsWithout } from "./client.ts";
import type { Key } from "./exchange.ts";

/** A bare "token" does not count, since such a header may hold a secret that the script must not see. */
const CURSOR_HEADER =
  /(^|-)(next(-?(page|cursor|token|marker|offset|range|url|link))*|cursor|continuation(-?token)?|page-?token)$/;

/** What the Link header says of the next page. It is only ever asked for at the origin that gave this one. */
export function pagingOf({ headers, url }: ApiAnswer, origin: string, keys: Key[]): ToolResult["paging"] {
  const links = [...(headers.get("link") ?? "").matchAll(/<([^>]*)>([^<]*)/g)];
  const having = (...names: string[]): string | undefined =>
    links.find(([, , rest = ""]) => relationsIn(rest).some((name) => names.includes(name)))?.[1];
  const target = having("next");
  if (target === undefined)
    return having("prev", "previous", "first", "last") === undefined ? undefined : "last";
  const next = URL.canParse(target, url.href) ? new URL(target, url) : undefined;
  // Behind a proxy, a server may know itself by another name. The same path shows that it means this list.
  if (!next || url.origin !== origin || (next.origin !== origin && next.pathname !== url.pathname))
    return "elsewhere";
  return { next: `${next.pathname}?${pairsWithout(next, keys).join("&")}` };
}

function relationsIn(parameters: string): string[] {
  const [, quoted, bare] = /;\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))/i.exec(parameters) ?? [];
  return (quoted ?? bare ?? "").toLowerCase().split(" ");
}

export function cursorsOf({ headers }: ApiAnswer, keys: Key[]): ToolResult["cursors"] {
  const found = [...headers].filter(([name]) => CURSOR_HEADER.test(name));
  if (found.length === 0) return undefined;
  return Object.fromEntries(found.map(([name, value]) => [name, withoutKeys(value, keys)]));
}
