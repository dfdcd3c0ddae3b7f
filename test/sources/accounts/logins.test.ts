import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { SECRET_KEY, signIn } from "../../doors/console/client.ts";
import { eventually, join, startTeam, tokensOf } from "../../doors/http/team.ts";
import { protectedServer, returnAddress } from "../auth/issuer.ts";

const BEARER = '(await crm.headers())["authorization"].removeprefix("Bearer ")';

async function teamOf(url: string, secretKeys = [SECRET_KEY]) {
  const http = { tokens: tokensOf("ada", "bob"), secretKeys };
  return startTeam({ mcpServers: { crm: { url, credentials: "caller" } }, codemode: { http } });
}

test("a login is its caller's alone, on every gateway of the store, and is refreshed once", async () => {
  const server = await protectedServer();
  const [first, second] = await Promise.all([teamOf(server.url), teamOf(server.url)]);
  const [ada, adaElsewhere, bob] = await Promise.all([
    signIn(first.url, "ada"),
    signIn(second.url, "ada"),
    signIn(first.url, "bob"),
  ]);
  const back = new URL(await returnAddress(await ada("accounts/begin", { server: "crm" })));
  expect(back.pathname).toBe("/console/callback");
  await expect(bob("accounts/complete", { query: back.search })).rejects.toThrow("begun by someone else");
  expect(await adaElsewhere("accounts/complete", { query: back.search })).toBe("crm");
  await expect(ada("accounts/complete", { query: back.search })).rejects.toThrow(/^400/);

  const hosts = await Promise.all([join(first.url, "ada"), join(second.url, "ada")]);
  const tokensNow = () =>
    Promise.all(
      hosts.map(
        async (host, at) => (await host.execute({ code: BEARER, session: `s${at}` })).text.split("\n")[0],
      ),
    );
  const [issued] = server.accessTokens.keys();
  expect(await tokensNow()).toEqual([issued, issued]);
  expect((await (await join(first.url, "bob")).execute(BEARER)).text).toContain(
    "needs the user's own account",
  );
  expect(
    (await hosts[0]!.execute("await crm.headers()")).text + JSON.stringify(server.issuerHeaders),
  ).not.toContain("token-of-");

  server.accessTokens.clear();
  server.onRefresh = () => sleep(300);
  const renewed = await tokensNow();
  expect([server.refreshes, renewed]).toEqual([
    1,
    [...server.accessTokens.keys(), ...server.accessTokens.keys()],
  ]);

  const newKey = "n".repeat(32);
  const rotating = await teamOf(server.url, [newKey, SECRET_KEY]);
  await eventually(() =>
    expect(rotating.logs).toContainEqual(expect.objectContaining({ message: "keys", resealed: 1 })),
  );
  const host = await join((await teamOf(server.url, [newKey])).url, "ada");
  expect((await host.execute(BEARER)).text).toContain(renewed[0]);

  server.accessTokens.clear();
  server.refreshTokens.clear();
  expect((await host.execute(BEARER)).text).toMatch(/console#\/accounts\/crm and connect it/);
});
