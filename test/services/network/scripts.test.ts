import { once } from "node:events";
import { describe, expect, test, vi } from "vitest";
import { networkService } from "../../../src/services/network/service.ts";
import { startSandbox } from "../../support/sandbox.ts";
import { serveSite } from "./site.ts";

const [site, second, forbidden] = [await serveSite(), await serveSite(), await serveSite()];
const { run } = await startSandbox(networkService({ allowNet: [site.host, second.host], maxResultSize: 1 }), {
  globals: { site: site.url, second: second.url, forbidden: forbidden.url },
});

async function value(code: string) {
  const { value, error } = await run(code);
  expect(error).toBeUndefined();
  return value?.data;
}

await run(`
import asyncio, json, urllib.request
from pyodide.http import pyfetch

async def with_pyfetch(url, headers={}, body=None):
    return await (await pyfetch(url, method="POST" if body else "GET", headers=headers, body=body)).json()

async def with_urllib(url, headers={}, body=None):
    return json.load(urllib.request.urlopen(urllib.request.Request(url, body, headers)))
`);

describe.each(["with_pyfetch", "with_urllib"])("%s", (fetch) => {
  test("sends headers and a body", async () => {
    expect(await value(`await ${fetch}(site + "/a?b=c", {"X-Id": "7"}, "é".encode())`)).toMatchObject({
      method: "POST",
      url: "/a?b=c",
      headers: { "x-id": "7" },
      body: "é",
    });
  });

  test("without permission, the error names the setting", async () => {
    const service = networkService({ allowNet: [], maxResultSize: 1 });
    const { error } = await run(`await ${fetch}(forbidden)`, { service });
    expect(error?.message).toMatch(/no network access.*"allowNet"/);
  });

  test("a redirect is checked like a request", async () => {
    const { error } = await run(`await ${fetch}(f"{site}/redirect?to={forbidden}")`);
    expect(error?.message).toContain(`${forbidden.host} is not an allowed host`);
    expect(forbidden.requests).toEqual([]);
  });

  test("credentials follow a redirect only within their origin", async () => {
    const headersAt = (target: string) =>
      value(
        `(await ${fetch}(f"{site}/redirect?to={${target}}/", {"Authorization": "a", "Cookie": "c", "X-Id": "7"}))["headers"]`,
      );
    expect(await headersAt("site")).toMatchObject({ authorization: "a", cookie: "c" });
    expect(Object.keys((await headersAt("second"))!).filter((name) => /auth|cookie|x-id/.test(name))).toEqual(
      ["x-id"],
    );
  });

  test("a redirect loop ends", async () => {
    expect((await run(`await ${fetch}(site + "/redirect")`)).error?.message).toMatch(/redirect/);
  });

  test("stopping the run closes the connection", async () => {
    const stop = new AbortController();
    const running = run(`await ${fetch}(site + "/silent")`, { signal: stop.signal });
    const [request] = await once(site.server, "request");
    stop.abort();
    expect((await running).error).toBeDefined();
    await vi.waitFor(() => expect(request.socket.destroyed).toBe(true), 60_000);
  });
});

test("pyfetch gives status, headers and bytes", async () => {
  const code = `
missing, cookies, packed, raw = await asyncio.gather(
    *(pyfetch(site + path) for path in ["/missing", "/cookies", "/gzip", "/bytes?count=2"]))
[missing.ok, missing.status, cookies.headers["set-cookie"], await packed.text(), list(await raw.bytes())]`;
  expect(await value(code)).toEqual([false, 404, "a=1, b=2", "unpacked", [255, 255]]);
  expect((await run("missing.raise_for_status()")).error?.type).toBe("HttpStatusError");
});

test.each([
  [302, { method: "GET", body: "" }],
  [307, { method: "POST", body: "x" }],
])("pyfetch follows status %i as a browser does", async (status, expected) => {
  expect(await value(`await with_pyfetch(site + "/redirect?status=${status}&to=/", body="x")`)).toMatchObject(
    expected,
  );
});

test("urllib has its usual errors, cookies and chunked bodies", async () => {
  expect((await run(`urllib.request.urlopen(site + "/missing")`)).error?.type).toMatch(/HTTPError/);
  expect((await run(`urllib.request.urlopen(site + "/silent", timeout=0.05)`)).error?.type).toBe(
    "TimeoutError",
  );
  const code = `
opener = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
opener.open(site + "/cookies")
json.load(opener.open(site, iter([b"a", b"b"])))`;
  expect(await value(code)).toMatchObject({ headers: { cookie: "a=1; b=2" }, body: "ab" });
});

test("an https URL is spoken to with TLS", async () => {
  const { error } = await run(`urllib.request.urlopen("https://${site.host}/")`);
  expect(error?.message).toMatch(/The request to .* failed.*(SSL|TLS)/i);
});

test("a refusal that the script catches prints nothing", async () => {
  const code =
    'try: urllib.request.urlopen("http://unlisted.invalid/")\nexcept Exception: pass\nimport gc; gc.collect()';
  const { stderr, error } = await run(code);
  expect([stderr, error]).toEqual(["", undefined]);
});

test("open_url reads text", async () => {
  expect(await value(`from pyodide.http import open_url\nopen_url(site + "/missing").read()`)).toBe(
    "no such page",
  );
});
