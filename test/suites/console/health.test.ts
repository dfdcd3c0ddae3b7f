import { expect, test } from "vitest";
import { bearer, send } from "../../doors/http/team.ts";
import { BAD_KEY, GOOD_KEY, Service } from "../../sources/health/stage.ts";
import { button, expectAccessible } from "./pages.ts";
import { startConsoleTeam } from "./team.ts";

const [wiki, crm] = [await Service.start(), await Service.start()];
const entry = ({ origin }: Service, key: string) => ({
  url: `${origin}/mcp`,
  type: "http",
  headers: { Authorization: `Bearer ${key}` },
});
const team = await startConsoleTeam({
  callers: ["ada"],
  mcpServers: { wiki: entry(wiki, GOOD_KEY), crm: { ...entry(crm, "${caller:KEY}"), credentials: "caller" } },
});

test("a server that goes down after its start, and a key that is refused, show on Tools, on Accounts and to a monitor", async () => {
  const [page, host] = await Promise.all([team.pageOf("ada", "#/accounts"), team.hostOf("ada")]);
  const card = (name: string) => page.locator(".card", { has: page.getByRole("heading", { name }) });
  const badge = (name: string, word: string) =>
    card(name).getByRole("heading").getByText(word, { exact: true }).waitFor();
  const connect = async (key: string) => {
    await page.getByLabel("KEY").fill(key);
    await page.keyboard.press("Enter");
    await card("crm").getByText("No call has used this account yet").waitFor();
  };
  await connect(BAD_KEY);
  await host.execute("await wiki.read()");
  await wiki.stop();
  await host.execute("await wiki.read()");
  await host.execute("await crm.read()");

  await badge("crm", "refused");
  await card("crm")
    .getByText(/was refused (now|.* ago)/)
    .waitFor();
  await expectAccessible(page);
  const { status, text } = await send(new URL("/healthz/upstreams", team.url), bearer("token-of-ada"));
  expect(status).toBe(503);
  expect(JSON.parse(text).upstreams).toMatchObject({
    wiki: { state: "unreachable" },
    crm: { state: "refused" },
  });

  await page.getByRole("link", { name: "Tools" }).click();
  await badge("wiki", "unreachable");
  await badge("crm", "refused");
  await card("wiki")
    .getByText(/Last call (now|.* ago)/)
    .waitFor();
  await expectAccessible(page);
  await wiki.listen();
  await card("wiki").getByRole("button", { name: "Try again" }).click();
  await badge("wiki", "ready");

  await card("crm").getByRole("link", { name: "Connect your account again" }).click();
  await button(page, "Connect again").waitFor();
  await connect(GOOD_KEY);
  await host.execute("await crm.fail()");
  await card("crm").getByText("ended in an error").waitFor();
  await host.execute("await crm.read()");
  await badge("crm", "answered");
});
