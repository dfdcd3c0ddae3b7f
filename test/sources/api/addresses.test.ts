// Names resolve as each test says, and only to two servers on loopback. One of them counts as public.
import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, beforeEach, describe, expect, test, vi } from "vitest";
import { sendJson, serve } from "../mcp/web.ts";
import { description, get, inFile, openApi } from "./stage.ts";

const { FAR, NEAR, forChecks, forSockets } = vi.hoisted(() => ({
  FAR: "127.0.0.2",
  NEAR: "127.0.0.1",
  forChecks: new Map<string, string[]>(),
  forSockets: new Map<string, string[]>(),
}));
const found = (addresses: string[] = [FAR]) => addresses.map((address) => ({ address, family: 4 }));

vi.mock("node:dns/promises", () => ({ lookup: async (name: string) => found(forChecks.get(name)) }));
vi.mock("node:dns", () => ({
  lookup: (name: string, _options: object, done: (error: null, all: object[]) => void) =>
    setImmediate(done, null, found(forSockets.get(name))),
}));
vi.mock("../../../src/services/network/reach.ts", async (original) => ({
  ...(await original<object>()),
  reachOf: (address: string) => (address === FAR ? "public" : "loopback"),
}));

// macOS has only one loopback address.
describe.skipIf(process.platform === "darwin")("a call goes to an address that was checked", async () => {
  const seenNear: string[] = [];
  const { port } = await serve((request, response) => {
    seenNear.push(request.url!);
    sendJson(response, 200, "near", { connection: "close" });
  });
  const paths = { "/a": get("a"), "/go": get("go") };
  const far = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url!, "http://unused.test");
    const servers = [{ url: `http://${searchParams.get("server")}:${port}` }];
    response.setHeader("connection", "close");
    if (pathname === "/go") response.writeHead(302, { location: `http://other.test:${port}/a` }).end();
    else sendJson(response, 200, pathname === "/api.json" ? description(paths, { servers }) : "far");
  });
  if (process.platform !== "darwin") await once(far.listen(port, FAR), "listening");
  afterAll(() => void far.close());

  beforeEach(() => {
    vi.stubEnv("no_proxy", "*");
    vi.stubEnv("npm_config_no_proxy", "*");
    forChecks.clear();
    forSockets.clear();
    seenNear.length = 0;
  });

  async function open(entry: object) {
    const source = await openApi(entry);
    const { tools } = await source.load();
    const context: any = { signal: new AbortController().signal, workspace: {} };
    return async (name = "a") =>
      (
        await source.call(
          tools.find((tool) => tool.name === name)!,
          {},
          context,
        )
      ).structuredContent;
  }
  const naming = (server: string) => open({ openapi: `http://docs.test:${port}/api.json?server=${server}` });
  const atBase = () => open({ openapi: inFile(description(paths)), baseUrl: `http://api.test:${port}` });

  test.each(["api.test", "docs.test"])(
    "the description's server %s, whose name has moved",
    async (server) => {
      const call = await naming(server);
      forSockets.set(server, [NEAR]);
      await expect(call()).rejects.toThrow("closer to this machine");
      forSockets.set(server, [NEAR, FAR]);
      expect(await call()).toBe("far");
      expect(seenNear).toEqual([]);
    },
  );

  test.each(["api.test", NEAR])("%s, named by a server that only claims to be near", async (server) => {
    for (const name of ["docs.test", "api.test"]) forChecks.set(name, [FAR, NEAR]);
    forSockets.set("api.test", [NEAR]);
    await expect((await naming(server))()).rejects.toThrow("closer to this machine");
    expect(seenNear).toEqual([]);
  });

  test("a redirect's target", async () => {
    const call = await atBase();
    expect(await call("go")).toBe("far");
    forSockets.set("other.test", [NEAR]);
    await expect(call("go")).rejects.toThrow("closer to this machine");
    expect(seenNear).toEqual([]);
  });

  test("the entry's own address may be near, but may not come nearer", async () => {
    const call = await atBase();
    forSockets.set("api.test", [NEAR]);
    expect(await call()).toBe("near");
    forSockets.set("api.test", [FAR]);
    expect(await call()).toBe("far");
    forSockets.set("api.test", [NEAR]);
    await expect(call()).rejects.toThrow("restart codemode or use https");
  });
});
