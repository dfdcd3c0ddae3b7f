import { expect, test } from "vitest";
import { consoleClient, consoleOf, SECRET_KEY, sessionOf } from "../../doors/console/client.ts";
import { join, startTeam, tokensOf } from "../../doors/http/team.ts";
import { freePort } from "../../sources/mcp/web.ts";
import { launchChromium, signInWithToken } from "../console/browser.ts";
import { newDatabase } from "../replicas/postgres.ts";
import { PASSWORD, startGitea } from "./gitea.ts";

const gitea = await startGitea();
const keys = { ada: gitea.addUser("ada"), bob: gitea.addUser("bob") };
const http = { tokens: tokensOf("ada", "bob"), secretKeys: [SECRET_KEY] };
const REPOSITORIES = '[r["full_name"] for r in (await gitea.repoSearch())["data"]]';

test("two callers each see only their own private repository, through two replicas", async () => {
  const entry = {
    ...gitea.entry,
    credentials: "caller",
    headers: { Authorization: "token ${caller:GITEA_TOKEN}" },
  };
  const config = { codemode: { store: await newDatabase(), http, apis: { gitea: entry } } };
  const [first, second] = await Promise.all([startTeam(config), startTeam(config)]);
  for (const [name, key] of Object.entries(keys)) {
    // A sign-in and an account that are made on one replica hold on the other.
    const page = consoleClient(consoleOf(second.url), await sessionOf(first.url, name));
    await page("accounts/values", { server: "gitea", values: { GITEA_TOKEN: key } });
    const made = await (
      await join(first.url, name)
    ).execute('await gitea.createCurrentUserRepo(name="diary", private=True)');
    expect(made).toMatchObject({ isError: false });
  }
  for (const { url } of [first, second]) {
    for (const [name, other] of [
      ["ada", "bob"],
      ["bob", "ada"],
    ]) {
      const host = await join(url, name);
      expect(JSON.parse((await host.execute(REPOSITORIES)).text)).toEqual([`${name}/diary`]);
      expect((await host.execute(`await gitea.repoGet(owner="${other}", repo="diary")`)).text).toContain(
        "404",
      );
    }
  }
});

test("a caller connects through Gitea's own login pages, in Chromium", async () => {
  const port = await freePort();
  const registered = await fetch(`${gitea.origin}/api/v1/user/applications/oauth2`, {
    method: "POST",
    headers: { authorization: `token ${keys.bob}`, "content-type": "application/json" },
    body: JSON.stringify({
      name: "codemode",
      confidential_client: true,
      redirect_uris: [`http://127.0.0.1:${port}/console/callback`],
    }),
  });
  const { client_id: clientId, client_secret: clientSecret }: any = await registered.json();
  const oauth = { clientId, clientSecret, scopes: ["read:user"] };
  const { url } = await startTeam(
    { codemode: { http, apis: { gitea: { ...gitea.entry, credentials: "caller", oauth } } } },
    {},
    `${port}`,
  );
  const host = await join(url, "ada");
  const whoAmI = async () => (await host.execute('(await gitea.userGetCurrent())["login"]')).text;

  await using browser = await launchChromium();
  const page = await browser.newPage();
  await signInWithToken(page, /http:\S+/.exec(await whoAmI())![0], "ada");
  await page.getByRole("button", { name: "Connect" }).click();
  await page.locator("#user_name").fill("ada");
  await page.locator("#password").fill(PASSWORD);
  await page.keyboard.press("Enter");
  await page.locator("#authorize-app").click();
  await page.getByText("connected", { exact: true }).waitFor();
  expect(await whoAmI()).toBe("ada");
});
