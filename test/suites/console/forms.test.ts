import { expect, onTestFinished, test } from "vitest";
import { spawnConsole } from "../../doors/console/spawn.ts";
import { codemode } from "../../support/cli.ts";
import { asking, formsServer, gotten } from "../../support/forms.ts";
import { startHost } from "../../support/host.ts";
import { mockServer } from "../../support/servers.ts";
import { button, expectAccessible, newPage } from "./pages.ts";

const host = await startHost({ config: { mcpServers: { forms: formsServer, mock: mockServer() } } });

async function pageFor(run: string) {
  const served = spawnConsole(host.folder);
  onTestFinished(async () => {
    await served.stop();
  });
  const page = await newPage();
  await page.goto(`${await served.nextLink()}?job=${run}`);
  return page;
}

test("a server's form sends exactly what the page shows, once its limits hold", async () => {
  const { resume } = await host.execute(
    asking(`{
      "note": {"type":"string","default":"a note"}, "days": {"type":"integer","default":3},
      "colours": {"type":"array","default":["g","b"],"maxItems":2,
        "items":{"anyOf":[{"const":"r","title":"Red"},{"const":"g","title":"Green"},{"const":"b","title":"Blue"}]}},
      "seats": {"type":"integer","minimum":1,"maximum":10},
      "id": {"type":"integer","title":"Account"}, "parent": {"type":"integer","default":9007199254740995},
      "price": {"type":"number","default":1.5}, "size": {"enum":[10,20],"default":10},
      "tier": {"enum":["x","y"],"default":"x"},
      "decision": {"type":"string","enum":["deny","run"],"default":"deny"},
      "action": {"type":"boolean","default":true}, "__proto__": {"type":"string","default":"two\\nlines"}}`),
  );
  const page = await pageFor(resume);
  await page.getByLabel("note").fill("");
  await page.getByLabel("days").fill("");
  await page.getByLabel("seats").fill("500");
  await page.getByLabel("Account").fill("9007199254740993");
  await page.getByLabel("price").fill("0.10000000000000000001");
  await page.getByLabel("size").selectOption({ label: "20" });
  await page.getByLabel("tier").selectOption({ index: 0 });
  await page.getByLabel("action").uncheck();
  await button(page, "Send").click();
  await page.getByText('"seats" must be at most 10, not 500. Nothing was sent.').waitFor();
  await expectAccessible(page);

  await page.getByLabel("seats").fill("10");
  await button(page, "Send").click();
  await page.getByText("Answered.").waitFor();
  expect((await host.execute({ resume })).text).toBe(
    gotten(
      '{"note":"","colours":["g","b"],"seats":10,"id":9007199254740993,"parent":9007199254740995,"price":0.10000000000000000001,' +
        '"size":20,"decision":"deny","action":false,"__proto__":"two\\nlines"}',
    ),
  );
});

test("a click that comes too late is told how the question was answered, and by whom", async () => {
  const { resume } = await host.execute({ code: 'for row in "abc": await mock.append(row=row)', plan: true });
  const page = await pageFor(resume);
  // The click is on its way while the question is answered elsewhere.
  await page.route("**/api/questions/*", async (route) => {
    if (route.request().method() === "POST") await codemode(["approve", resume, "--yes", "--skip", "2"]);
    await route.continue();
  });
  await page.getByRole("button", { name: /^Approve \d/ }).click();
  const fate = page.getByText(
    /It was approved by .+ with `codemode approve`, with 1 write skipped\. That was/,
  );
  await fate.waitFor();
  await page.reload();
  await fate.waitFor();
  expect(await host.execute({ resume })).toMatchObject({ isError: false });
});

test("a form whose gateway has died says that it cannot be answered", async () => {
  const { resume } = await host.execute(asking('{"name":{"type":"string"}}'));
  const page = await pageFor(resume);
  await page.getByLabel("name").fill("too late");
  await page.route("**/api/questions/*", async (route) => {
    process.kill(host.pid, "SIGKILL");
    await route.continue();
  });
  await button(page, "Send").click();
  await page.getByText("The gateway that asked has ended, so no answer can reach the server").waitFor();
  expect(await page.getByText("Answered.").count()).toBe(0);
});
