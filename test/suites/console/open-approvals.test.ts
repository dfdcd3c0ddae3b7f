import { expect, test } from "vitest";
import { consoleClient, PATIENT } from "../../doors/console/client.ts";
import { browserProgram } from "../../support/browser-program.ts";
import { startHost } from "../../support/host.ts";
import { mockServer } from "../../support/servers.ts";
import { newPage } from "./pages.ts";

test("clicks finish a job in one request, in one tab until the user closes that", async () => {
  const browser = browserProgram();
  const host = await startHost({
    config: { mcpServers: { mock: mockServer() }, codemode: { ...PATIENT, openApprovals: true } },
    env: { BROWSER: browser.path },
  });
  const code = `rows = 0
while rows < 3: rows = int((await mock.append(row=f"after {rows}"))["count"])
f"made {rows} rows"`;
  const replying = host.execute({ code, plan: true });

  const page = await newPage();
  await page.goto(await browser.nextLink());
  const approveOn = (tab: typeof page, row: string) =>
    tab
      .getByRole("article")
      .filter({ hasText: row })
      .getByRole("button", { name: /^Approve \d/ });
  await approveOn(page, "after 0").click();
  await approveOn(page, "after 1").waitFor();
  expect(page.url()).not.toContain("/link/");

  // The answer is sent as the page would send it, but only once the tab has gone.
  const { session, id } = await page.evaluate<{ session: string; id: string }>(`(async () => {
    const session = localStorage.getItem("codemode.session");
    const listed = await fetch("console/api/questions", { headers: { authorization: "Bearer " + session } });
    return { session, id: (await listed.json())[0].id };
  })()`);
  const api = consoleClient(page.url().split("#")[0]!, session);
  const next = await newPage(page);
  await page.close();
  expect(browser.links()).toHaveLength(1);
  await api(`questions/${id}`, { action: "accept" });

  await next.goto(await browser.nextLink());
  await approveOn(next, "after 2").click();
  expect(await replying).toMatchObject({ isError: false, text: expect.stringContaining("made 3 rows") });
  expect(browser.links()).toHaveLength(2);
});
