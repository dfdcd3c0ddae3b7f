// `doctor` and `codemode console` are other processes than the gateway that made the calls.
import { expect, onTestFinished, test } from "vitest";
import { consoleClient } from "../../doors/console/client.ts";
import { spawnConsole } from "../../doors/console/spawn.ts";
import { eventually } from "../../doors/http/team.ts";
import { codemode } from "../../support/cli.ts";
import { tempFolder } from "../../support/folders.ts";
import { startHost } from "../../support/host.ts";
import { mockServer } from "../../support/servers.ts";
import { GOOD_KEY, Service } from "./stage.ts";

test("doctor and the console tell what a host's gateway last met, until it meets something better", async () => {
  const service = Object.assign(await Service.start(), { checksKey: "calls", key: "another" });
  const web = {
    url: `${service.origin}/mcp`,
    type: "http",
    headers: { Authorization: `Bearer ${GOOD_KEY}` },
  };
  const cwd = tempFolder({ ".mcp.json": { mcpServers: { web, mock: mockServer() } } });
  const page = spawnConsole(cwd);
  onTestFinished(() => page.stop().then(() => {}));
  const [url = "", code] = (await page.nextLink()).split("#/link/");
  const user = consoleClient(url, await consoleClient(url)("sign-in/link", { code }));
  const host = await startHost({ cwd });
  await host.execute("await web.read()");
  await host.execute("await mock.die()");
  await eventually(async () =>
    expect(await user("sources")).toMatchObject([
      { name: "web", state: "refused", use: "call", by: "a gateway" },
      { name: "mock", state: "failed", use: "call", by: "a gateway" },
    ]),
  );

  const doctor = await codemode(["doctor", "--json"], { cwd });
  const { servers, warnings, problems } = JSON.parse(doctor.stdout);
  const at = expect.stringMatching(/^\d{4}-.*Z$/);
  expect(doctor.code).toBe(1);
  expect(servers).toMatchObject([
    { name: "web", state: "refused", at },
    { name: "mock", state: "ready", at, gateway: { state: "failed", use: "call", at } },
  ]);
  expect(warnings).toContainEqual(
    expect.stringMatching(/"mock" answered doctor just now.*was a call at \d.*exited with code 3/),
  );
  expect(problems).toEqual([
    expect.stringMatching(/"web" answered doctor just now, but that did not test its key/),
  ]);

  await user("sources/check", { server: "mock" });
  expect((await user("sources"))[1]).toMatchObject({
    state: "ready",
    by: "this console",
    elsewhere: { state: "failed" },
  });

  service.key = GOOD_KEY;
  await host.execute("await web.read(), await mock.echo()");
  await eventually(async () => {
    const sources = await user("sources");
    expect(sources).toMatchObject([{ state: "ready" }, { state: "ready" }]);
    expect(sources[1].elsewhere).toBeUndefined();
  });
});
