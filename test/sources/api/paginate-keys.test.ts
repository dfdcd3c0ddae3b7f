// A link in a page may repeat the request's query, whose key the script sees only masked.
import { expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { sendJson } from "../mcp/web.ts";
import { description, get, inFile, integer, query, recordingServer } from "./stage.ts";

const server = await recordingServer({
  "/rows"(response, _, given) {
    const page = Number(given.get("page") ?? 1);
    const next = page < 3 ? `/rows?api_key=${given.get("api_key")}&page=${page + 1}` : null;
    sendJson(response, 200, { results: [page], next });
  },
});
const openapi = inFile(
  description(
    { "/rows": get("rows", [query("page", integer)]) },
    {
      security: [{ key: [] }],
      components: { securitySchemes: { key: { type: "apiKey", in: "query", name: "api_key" } } },
    },
  ),
);
const KEYS = { long: "key-0123456789abcdef", short: "k1" };
const entryWith = (key: string) => ({ openapi, baseUrl: server.origin, security: { key } });
const gateway = startGateway({}, { apis: { long: entryWith(KEYS.long), short: entryWith(KEYS.short) } });

test.each(Object.entries(KEYS))("paginate follows a link that holds a %s key", async (name, key) => {
  const { output, reply } = await gateway.execute(`await codemode.paginate(${name}.rows)`);
  expect(output, reply).toEqual([1, 2, 3]);
  expect(server.last().url).toBe(`/rows?page=3&api_key=${key}`);
});
