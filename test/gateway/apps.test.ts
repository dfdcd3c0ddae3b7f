import { expect, test } from "vitest";
import { join, startTeam, tokensOf } from "../doors/http/team.ts";
import { startHost } from "../support/host.ts";
import { fixtureServer, mockServer } from "../support/servers.ts";

const declares = {
  extensions: { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } },
};
const mcpServers = { crm: mockServer(), chart: fixtureServer("apps.mjs", "--name", "chart") };
const expose = ["crm.get", "chart.show"];
const SET = 'await crm.set(v="kept")';
const GET = '(await crm.get())["v"]';

test("a caller whose host shows apps gets them, and restarts no server under the others", async () => {
  const { url } = await startTeam({
    mcpServers,
    codemode: { expose, http: { tokens: tokensOf("ada", "bob") } },
  });
  const ada = await join(url, "ada");
  await ada.execute(SET);
  const bob = await join(url, "bob", { declares });
  expect(JSON.stringify(await bob.client.listTools())).toContain("ui://codemode/chart/");
  expect((await ada.execute(GET)).text).toContain("kept");
});

test("a host that shows apps may list the tools after its first script", async () => {
  const { client, execute } = await startHost({ config: { mcpServers, codemode: { expose } }, declares });
  await execute(SET);
  expect(JSON.stringify(await client.listTools())).toContain("ui://codemode/chart/");
  expect((await execute(GET)).text).toContain("kept");
});
