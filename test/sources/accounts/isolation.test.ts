import fc from "fast-check";
import { expect, test } from "vitest";
import { SECRET_KEY, signIn } from "../../doors/console/client.ts";
import { join, startTeam, tokensOf } from "../../doors/http/team.ts";
import { mockServer } from "../../support/servers.ts";
import { description, get, inFile, recordingServer, query } from "../api/stage.ts";
import { LegacyServer, sendJson, serve } from "../mcp/web.ts";

const NAMES = ["ada", "bob", "cy", "di", "ed", "flo"];
const KEY = "${caller:KEY}";
/** Each gives the key that its server saw. */
const SCRIPTS = {
  local: '(await local.env(name="API_KEY"))["value"]',
  remote: '(await remote.headers())["x-key"]',
  api: '(await api.me())["reversed"][::-1]',
};
type Server = keyof typeof SCRIPTS;

test("while many callers call, reconnect and lose their connections, no call has another's key", async () => {
  const mcp = await serve(new LegacyServer().handle);
  const api = await recordingServer({
    // A key that is echoed as it is would be masked.
    "/me": (response, { headers }) =>
      sendJson(response, 200, { reversed: String(headers["x-key"]).split("").toReversed().join("") }),
  });
  const own = { credentials: "caller", headers: { "X-Key": KEY } };
  const { url } = await startTeam({
    mcpServers: {
      local: { ...mockServer(), credentials: "caller", env: { API_KEY: KEY } },
      remote: { url: mcp.origin, ...own },
    },
    codemode: {
      apis: { api: { openapi: inFile(description({ "/me": get("me") })), baseUrl: api.origin, ...own } },
      http: { tokens: tokensOf(...NAMES), secretKeys: [SECRET_KEY] },
      maxCallerConnections: NAMES.length + 2,
    },
  });
  const step = fc.record({
    server: fc.constantFrom(...(Object.keys(SCRIPTS) as Server[])),
    reconnects: fc.nat(4).map((n) => n === 0),
  });
  const plans = fc.sample(fc.array(step, { minLength: 25, maxLength: 25 }), {
    seed: 18,
    numRuns: NAMES.length,
  });

  await Promise.all(
    NAMES.map(async (name, at) => {
      const [host, page] = await Promise.all([
        join(url, name, { era: at % 2 ? "legacy" : "modern" }),
        signIn(url, name),
      ]);
      await host.execute("import asyncio");
      const keys = new Map<Server, string>();
      for (const [number, { server, reconnects }] of plans[at]!.entries()) {
        if (reconnects || !keys.has(server)) {
          keys.set(server, `key-${name}-${server}-${number}`);
          await page("accounts/values", { server, values: { KEY: keys.get(server) } });
        }
        const script = `async def key(): return ${SCRIPTS[server]}\n" ".join(set(await asyncio.gather(key(), key(), key())))`;
        expect((await host.execute(script)).text).toBe(keys.get(server));
      }
    }),
  );
  expect(JSON.stringify(api.seen)).not.toContain("token-of-");
});

test("a tool list or a result's shape that one caller was given is not shown to another", async () => {
  const api = await recordingServer({
    "/spec": (response, { headers: { "x-key": key } }) =>
      sendJson(
        response,
        key === "cy" ? 500 : 200,
        description({ "/me": get("me"), "/own": get(`only_${String(key)}`, [query("q")]) }),
      ),
    "/me": (response) => sendJson(response, 200, { title: "text", adas_field: true }),
  });
  const entry = {
    openapi: `${api.origin}/spec`,
    baseUrl: api.origin,
    credentials: "caller",
    headers: { "X-Key": KEY },
  };
  const config = {
    codemode: {
      apis: { crm: entry },
      http: { tokens: tokensOf("ada", "bob", "cy"), secretKeys: [SECRET_KEY] },
    },
  };
  const seenBy = async (name: string, opening = "") => {
    // Each has a new gateway, so what the last one left on disk counts too.
    const { url, stop } = await startTeam(config);
    await (
      await signIn(url, name)
    )("accounts/values", { server: "crm", values: { KEY: name } });
    const host = await join(url, name);
    const { text } = await host.execute(
      `${opening}\nprint(await codemode.search("only"))\nprint(await codemode.describe("crm.me"))`,
    );
    await stop();
    return text.match(/only_\w+|adas_field/g) ?? [];
  };
  expect(await seenBy("ada", "await crm.me()")).toEqual(["only_ada", "adas_field"]);
  expect(await seenBy("cy")).toEqual([]);
  expect(await seenBy("bob")).toEqual(["only_bob"]);
});
