import { once } from "node:events";
import { expect, test, vi } from "vitest";
import type { HttpRequest } from "../../../src/core/exchange.ts";
import { MB } from "../../../src/core/limits.ts";
import { httpClient, type Send } from "../../../src/services/network/client.ts";
import { serve } from "./loopback.ts";
import { serveSite } from "./site.ts";

const site = await serveSite();
const client = httpClient({ allowNet: ["127.0.0.1"], maxResultSize: 1 });

function send(
  url: string,
  {
    body = "",
    via = client,
    signal = new AbortController().signal,
    ...request
  }: Partial<HttpRequest> & { body?: string; via?: Send; signal?: AbortSignal } = {},
) {
  const params = { method: "GET", url: url.replace(/^\//, `${site.url}/`), headers: [], ...request };
  return via({ params, body: Buffer.from(body), signal });
}

const echo = async (...args: Parameters<typeof send>) => JSON.parse(String((await send(...args)).body));

test("a name is checked again at the address that it leads to", async () => {
  const local = await serveSite();
  const url = `http://localhost:${local.port}/`;
  const via = (allowNet: true | string[]) => ({ via: httpClient({ allowNet, maxResultSize: 1 }) });
  await expect(send(url, via(true))).rejects.toThrow(`adding "localhost:${local.port}"`);
  expect(local.requests).toEqual([]);
  expect((await send(url, via(["localhost"]))).result).toMatchObject({ status: 200 });
});

test.each(["file:///etc/hosts", "data:,text", `ftp://${site.host}/`, "no url"])(
  "%s is refused",
  async (url) => {
    await expect(send(url)).rejects.toThrow("is not an http or https URL");
  },
);

test("the gateway sets the host and frames the body", async () => {
  const headers: HttpRequest["headers"] = [
    ["Host", "other.example"],
    ["Content-Length", "1"],
    ["Transfer-Encoding", "chunked"],
    ["X-Twice", "a"],
    ["x-twice", "b"],
  ];
  expect(await echo("/", { headers, body: "whole" })).toMatchObject({
    headers: { host: site.host, "content-length": "5", "x-twice": "a, b" },
    body: "whole",
  });
});

test("a line break in a header is refused", async () => {
  const before = site.requests.length;
  await expect(send("/", { headers: [["x-note", "a\r\nx-extra: b"]] })).rejects.toThrow(
    /Invalid character in header/,
  );
  expect(site.requests).toHaveLength(before);
});

test("a response is bounded, whether or not it announces its size", async () => {
  expect((await send(`/bytes?count=${MB}`)).body).toHaveLength(MB);
  await expect(send(`/bytes?count=${MB + 1}`)).rejects.toThrow(/larger than 1 MB.*"maxResultSize"/);
  await expect(send(`/unfinished?count=1&announced=${MB + 1}`)).rejects.toThrow("maxResultSize");
});

test("responses are bounded together too", async () => {
  const run = new AbortController();
  const sent = [1, 2, 3, 4, 5].map(() =>
    send(`/unfinished?count=${MB - 1}&announced=${MB}`, { signal: run.signal }),
  );
  await expect(Promise.race(sent)).rejects.toThrow("More than 4 MB are arriving at once");
  run.abort();
  await Promise.allSettled(sent);
  expect((await send(`/bytes?count=${MB}`)).body).toHaveLength(MB);
});

test("cancelling closes the connection", async () => {
  const run = new AbortController();
  const sent = send("/silent", { signal: run.signal });
  const [request] = await once(site.server, "request");
  run.abort();
  await expect(sent).rejects.toMatchObject({ code: "cancelled" });
  await vi.waitFor(() => expect(request.socket.destroyed).toBe(true), 60_000);
});

test.each(["/silent", "/unfinished?count=1&announced=2"])("%s times out", async (path) => {
  await expect(send(path, { timeoutMs: 50 })).rejects.toMatchObject({ details: { errno: "ETIMEDOUT" } });
});

test("a switch of protocols and a closed port are errors", async () => {
  const other = await serve((_, response) =>
    response.writeHead(101, { connection: "upgrade", upgrade: "x" }).end(),
  );
  await expect(send(other.url)).rejects.toThrow(`The request to ${other.host} failed`);
  other.close();
  await expect(send(other.url)).rejects.toMatchObject({ details: { errno: "ECONNREFUSED" } });
});
