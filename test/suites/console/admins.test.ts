import { expect, test } from "vitest";
import { eventually } from "../../doors/http/team.ts";
import { mockServer } from "../../support/servers.ts";
import { button, expectAccessible, linkIn } from "./pages.ts";
import { startConsoleTeam } from "./team.ts";

const team = await startConsoleTeam({
  callers: ["ada", "root", "lead", "max"],
  mcpServers: { mock: mockServer() },
  codemode: { policy: { ask: ["mock.set", "mock.append"] } },
  http: { admins: ["root"], approvers: ["lead", "max"] },
});
const host = await team.hostOf("ada");

test("an admin sees what waits, and the writes of a parked run, and can only stop it", async () => {
  const call = await host.execute({ code: 'await mock.set(v="single")', session: "call" });
  const plan = await host.execute({ code: 'for row in "ab": await mock.append(row=row)', plan: true });
  await host.execute({ code: 'await mock.elicit(message="Only for ada")', session: "form" });
  const page = await team.pageOf("root");
  await page.getByText("Only ada can see and answer this.").waitFor();
  await page.getByText("Only lead or max can approve this.").nth(1).waitFor();
  expect(await page.locator("main .value").allTextContents()).toEqual(['"single"', '"a"', '"b"']);
  expect(await page.locator("main").textContent()).not.toContain("Only for ada");
  expect(await page.locator(".action-bar button, [type=checkbox], nav .badge").count()).toBe(0);
  expect(await page.title()).toBe("Approvals · codemode");
  await expectAccessible(page);

  await page.getByRole("link", { name: `Run ${call.resume}` }).click();
  await page.getByRole("heading", { name: `Run ${call.resume}` }).waitFor();
  await page.getByRole("cell").getByText('"single"').waitFor();
  await page.goto(`${team.consoleUrl}#/runs/${plan.resume}`);
  await page.getByRole("cell").first().waitFor();
  expect(await page.locator("td .value").allTextContents()).toEqual(['"a"', '"b"']);
  await page.getByLabel("Filter the writes").fill('"b"');
  await page.getByText("The filter shows 1 of 2 writes.").waitFor();
  expect(await page.locator(".action-bar button, [type=checkbox]").count()).toBe(0);
  await expectAccessible(page);
  await button(page, "Stop the run").click();
  await page.getByText("root stopped this run in the console.").last().waitFor();
  await eventually(async () =>
    expect(await page.locator(".call .badge").allTextContents()).toEqual(["skipped", "skipped"]),
  );
  expect((await host.execute({ resume: plan.resume })).text).toContain("root stopped this run");
  await host.execute({ resume: call.resume, cancel: true });
});

test("an approver is led to the run that they approved, sees its writes end, and finds it again", async () => {
  const { text, resume } = await host.execute('await mock.append(row="approved")');
  const page = await team.pageOf("lead", new URL(linkIn(text)).hash);
  await eventually(async () => expect(await page.title()).toBe("(1) Approvals · codemode"));
  await button(page, "Allow once").click();
  await page.locator("a:focus", { hasText: "Follow the run" }).waitFor();
  await page.keyboard.press("Enter");
  await page.locator(".call", { hasText: "done" }).click();
  expect(await page.locator("details").innerText()).toMatch(/approved by lead in the console.*"approved"/s);

  await page.getByRole("link", { name: "Runs" }).click();
  await page.locator(`a.run[href$="${resume}"]`).waitFor();
  expect(await page.locator(".run").allTextContents()).toEqual([expect.stringContaining("ada · ")]);
});

test("an approver who loses that role is not told that the question has ended", async () => {
  const { text, resume } = await host.execute('await mock.append(row="later")');
  const page = await team.pageOf("lead", new URL(linkIn(text)).hash);
  await button(page, "Allow once").waitFor();
  team.edit({ http: { approvers: ["ada"] } });
  await page.getByText(/no longer waits for you.*your role has changed/).waitFor();
  expect(await page.getByRole("button", { name: /^(Allow|Deny)/ }).count()).toBe(0);

  const own = await team.pageOf("ada", `#/runs/${resume}`);
  await own.getByText("Nobody can approve this here").waitFor();
  expect(await own.locator("main").textContent()).not.toContain("http.approvers");
});
