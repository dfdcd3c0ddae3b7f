import fc from "fast-check";
import { expect, test } from "vitest";
import type { Tool } from "../../src/core/source.ts";
import { matchesGlob } from "../../src/platform/glob.ts";
import { Policy } from "../../src/runs/policy/policy.ts";

const tool: Tool = {
  server: "web",
  name: "get",
  description: "",
  inputSchema: {},
  effect: "read",
  parallel: true,
};

function meets(list: "allow" | "deny", glob: string, url: string): boolean {
  const rules = { deny: [], ask: [], allow: [], [list]: [{ tool: "web.get", args: { url: glob } }] };
  return new Policy([rules], false).judge(tool, { args: { url } }).action === list;
}

const SITES = "https://*.acme.test/*";
const FITS = { allow: true, deny: true };
const MISSES = { allow: false, deny: false };
const UNCLEAR = { allow: false, deny: true };

test.each([
  [SITES, "https://a.b.acme.test/x/y?next=https://other.test/", FITS],
  [SITES, "HTTPS://A.Acme.test:443", FITS],
  [SITES, "https://other.test/x", MISSES],
  [SITES, "https://a.acme.test:8443/x", MISSES],
  [SITES, "https://a.acme.test@other.test/x", MISSES],
  [SITES, "https://other.test/a.acme.test/x", UNCLEAR],
  [SITES, "https://other.test?.acme.test/", UNCLEAR],
  [SITES, "https://other.test#.acme.test/", UNCLEAR],
  [SITES, String.raw`https://other.test\.acme.test/`, UNCLEAR],
  [SITES, String.raw`https://a.acme.test\@other.test/`, UNCLEAR],
  [SITES, "https://other.test:80.acme.test/", UNCLEAR],
  [SITES, "https://a.acme.test./x", UNCLEAR],
  [SITES, " https://a.acme\t.test/x", UNCLEAR],
  ["*.acme.test/*", "https://a.acme.test/x", FITS],
  ["*.acme.test/*", "https://other.test/a.acme.test/x", UNCLEAR],
  ["*://acme.test/*", "https://other.test/?://acme.test/", UNCLEAR],
  ["{https://*.acme.test/*,https://b.test/x}", "https://b.test/x", FITS],
  ["{https://*.acme.test/*,https://b.test/x}", "https://other.test/a.acme.test/", UNCLEAR],
  ["https://*", "https://a.test:8443/x", FITS],
  ["http://localhost:*/x", "http://localhost:8080/x", FITS],
  ["http://localhost:*/x", "http://localhost:1@other.test/x", UNCLEAR],
  ["http://127.0.0.1/*", "http://2130706433/x", UNCLEAR],
  ["https://*.bücher.test/*", "https://a.xn--bcher-kva.test/x", FITS],
  ["https://acme.test/*", "https://ann@acme.test/x", UNCLEAR],
  ["https://acme.test/open/*", "https://acme.test/open/%2e%2e/admin", UNCLEAR],
  ["https://acme.test/admin*", "https://ACME.test/open/../%61dmin", UNCLEAR],
  ["https://acme.test/*/open", "https://acme.test/admin?/open", UNCLEAR],
  ["https://acme.test/admin", "https://acme.test/admin#x", UNCLEAR],
  ["https://acme.test/find?q=*", "https://acme.test/find?q=a", FITS],
  ["postgres://*/shop", "postgres://ann:word@db.test:5432/shop", FITS],
  ["s3://logs-*/*", "s3://LOGS-1/a", UNCLEAR],
  ["file:///data/*", "file:///data/a b/c", FITS],
])("%s and %j", (glob, url, expected) => {
  expect({ allow: meets("allow", glob, url), deny: meets("deny", glob, url) }).toEqual(expected);
});

test("what is allowed is on the rule's host, and whatever fits as text or by host is denied", () => {
  const unit = fc.constantFrom(
    "a.acme.test",
    "other.test",
    ".acme.test/",
    ...String.raw`/\@:?#.`.split(""),
    "%2f",
    "443",
  );
  const urls = fc.string({ unit, maxLength: 6 }).map((rest) => `https://${rest}`);
  const property = fc.property(urls, (url) => {
    const isOnHost = URL.canParse(url) && new URL(url).host.endsWith(".acme.test");
    expect(isOnHost || !meets("allow", SITES, url)).toBe(true);
    expect(meets("deny", SITES, url) || !(isOnHost || matchesGlob(SITES, url))).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
