import { expect, onTestFinished, test } from "vitest";
import { protectedServer, returnAddress } from "../../sources/auth/issuer.ts";
import { tempFolder } from "../../support/folders.ts";
import { startHost } from "../../support/host.ts";
import { mockServer } from "../../support/servers.ts";
import { eventually, send, startTeam } from "../http/team.ts";
import { consoleClient, SECRET_KEY } from "./client.ts";
import { spawnConsole } from "./spawn.ts";

async function follow(link: string) {
  const [url = "", code] = link.split("#/link/");
  return consoleClient(url, await consoleClient(url)("sign-in/link", { code }));
}

test.each([undefined, "memory"])(
  "`codemode console` answers a stdio gateway whose store is %s",
  async (store) => {
    const cwd = tempFolder({ ".mcp.json": { mcpServers: { mock: mockServer() }, codemode: { store } } });
    const page = spawnConsole(cwd);
    onTestFinished(() => page.stop().then(() => {}));
    const link = await page.nextLink();
    const url = link.split("#")[0]!;
    const user = await follow(link);
    await expect(follow(link)).rejects.toThrow("used already");
    await follow(await page.nextLink());
    await expect(consoleClient(url)("questions")).rejects.toThrow(/^401/);
    expect((await send(url, { host: "rebound.example" })).status).toBe(403);

    const host = await startHost({ cwd });
    const { text, resume } = await host.execute({
      code: "for n in 1, 2: await mock.append(row=n)",
      plan: true,
    });
    expect(text).toContain(`open ${url}#/approvals/${resume} or`);
    const [{ id }] = await user("questions");
    expect((await user(`questions/${id}`)).asked.groups).toMatchObject([
      { columns: ["row"], rows: [{ cells: [{ value: "1" }] }, { cells: [{ value: "2" }] }] },
    ]);
    await user(`questions/${id}`, { action: "accept" });
    await eventually(async () =>
      expect((await host.execute("await mock.rows()")).text).toMatch(/^\[1, ?2\]/),
    );

    expect(await page.stop()).toBe(0);
    const later = await host.execute({ code: "await mock.append(row=3)", plan: true });
    expect(later.text).not.toContain("http://");
    await host.execute({ resume: later.resume, cancel: true });
  },
);

test.each([undefined, "memory"])(
  "`codemode console` connects an account only if other gateways can read it: store %s",
  async (store) => {
    const crm = await protectedServer();
    const mcpServers = { crm: { url: crm.url, credentials: "caller" } };
    const cwd = tempFolder({
      ".mcp.json": { mcpServers, codemode: { store, http: { secretKeys: [SECRET_KEY] } } },
    });
    const page = spawnConsole(cwd);
    onTestFinished(() => page.stop().then(() => {}));
    const user = await follow(await page.nextLink());
    const begun = user("accounts/begin", { server: "crm" });
    if (store) return expect(begun).rejects.toThrow(/^400.*"store"/);
    await user("accounts/complete", { query: new URL(await returnAddress(await begun)).search });
    const { text } = await (await startHost({ cwd })).execute('(await crm.headers())["authorization"]');
    expect(text).toBe(`Bearer ${[...crm.accessTokens.keys()][0]}`);
  },
);

test("`serve --http` without tokens logs a one-time link", async () => {
  const { logs } = await startTeam({});
  const link = await eventually(() => logs.find(({ message }) => message === "console").link);
  expect(await (await follow(link))("session")).toEqual({});
  await expect(follow(link)).rejects.toThrow("used already");
});
