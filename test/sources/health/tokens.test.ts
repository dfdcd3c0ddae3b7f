import { expect, test } from "vitest";
import type { Use } from "../../../src/core/health.ts";
import { open } from "../mcp/harness.ts";
import { freePort, remote, sendJson, serve } from "../mcp/web.ts";

const refusing = await serve((_request, response) => sendJson(response, 401, { error: "invalid_client" }));
const terse = await serve((_request, response) => response.writeHead(401).end("No"));
const busy = await serve((_request, response) =>
  sendJson(response, 503, { error: "temporarily_unavailable" }),
);

test.each([
  ["refuses the client", refusing.origin, "refused"],
  ["refuses it in plain text", terse.origin, "refused"],
  ["is busy", busy.origin, "failed"],
  ["is down", `http://127.0.0.1:${await freePort()}`, "failed"],
])("a start gets no token, since the issuer %s", async (_how, issuer, state) => {
  const oauth = {
    grant: "client_credentials",
    clientId: "us",
    clientSecret: "s3cret",
    tokenUrl: `${issuer}/token`,
  } as const;
  const uses: Use[] = [];
  const source = open(remote("web", refusing.origin, { oauth }), { onUse: (use) => uses.push(use) });
  await expect(source.load()).rejects.toThrow("got no token");
  expect(uses).toMatchObject([{ kind: "start", state }]);
});
