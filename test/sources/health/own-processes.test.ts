// Each caller has a process of their own here, so its end says little of anyone else's.
import { expect, test } from "vitest";
import { SECRET_KEY, signIn } from "../../doors/console/client.ts";
import { bearer, join, send, startTeam, tokensOf } from "../../doors/http/team.ts";
import { mockServer } from "../../support/servers.ts";
import { GOOD_KEY } from "./stage.ts";

const team = await startTeam({
  mcpServers: { mock: { ...mockServer(), credentials: "caller", env: { KEY: "${caller:KEY}" } } },
  codemode: { http: { tokens: tokensOf("ada", "bob", "eve", "monitor"), secretKeys: [SECRET_KEY] } },
});

async function member(name: string) {
  const page = await signIn(team.url, name);
  await page("accounts/values", { server: "mock", values: { KEY: GOOD_KEY } });
  return join(team.url, name);
}

async function healthFor(name: string) {
  const { status, text } = await send(new URL("/healthz/upstreams", team.url), bearer(`token-of-${name}`));
  return { status, ...JSON.parse(text).upstreams.mock };
}

test("callers' processes that die count for all only once nobody's is running", async () => {
  const [ada, bob, eve] = await Promise.all([member("ada"), member("bob"), member("eve")]);
  await Promise.all([ada, bob, eve].map((each) => each.execute("await mock.echo()")));
  await ada.execute('await mock.die(message="No patient Grace")');
  expect(await healthFor("monitor")).toMatchObject({ status: 200, state: "for each caller" });

  await bob.execute("await mock.echo()");
  expect(await healthFor("ada")).toMatchObject({ state: "failed", reason: expect.stringContaining("Grace") });

  await ada.execute("await mock.die()");
  await eve.execute("await mock.die()");
  expect(await healthFor("bob")).toMatchObject({ status: 200, state: "ready" });

  await bob.execute('await mock.die(message="No patient Grace")');
  const forAll = await healthFor("monitor");
  expect(forAll).toMatchObject({ status: 503, state: "failed" });
  expect(forAll.reason).not.toMatch(/Grace|bob/);
});
