import { expect, test } from "vitest";
import { consoleOf } from "../../doors/console/client.ts";
import { eventually } from "../../doors/http/team.ts";
import { LONG_TEXT, startWithHistory } from "../../doors/present/history.ts";
import { expectAccessible, signedIn } from "./pages.ts";

const { url, host, ids } = await startWithHistory();
const runs = `${consoleOf(url)}#/runs`;

test("the list says what each job did, and narrows to the unapproved ones", async () => {
  const page = await signedIn(runs);
  const lineOf = (id: string) => page.locator(`a[href$="${id}"]`).textContent();
  expect(await lineOf(ids.resumed)).toContain("done2 × mock.append, in 2 tries");
  expect(await lineOf(ids.lost)).toContain("interrupted1 × mock.slow_write (unknown)");
  await expectAccessible(page);
  await page.getByLabel("Status").selectOption("unapproved");
  await eventually(async () =>
    expect(await page.locator(".run .badge").allTextContents()).toEqual(["unapproved", "unapproved"]),
  );
});

test.each([
  ["resumed", "done", ["done", "done"]],
  ["lost", "interrupted", ["unknown"]],
  ["denied", "unapproved", ["refused", "refused"]],
  ["dry", "unapproved", ["proposed"]],
] as const)("the first id of the %s job shows it as %s, with its writes", async (name, status, states) => {
  const page = await signedIn(`${runs}/${ids[name]}`);
  await page.locator(".call").first().click();
  expect(await page.getByRole("status").textContent()).toBe(status);
  expect(await page.locator(".call .badge").allTextContents()).toEqual(states);
  await expectAccessible(page);
});

test("a search by a tool's name or a value stays live, and `files` finds nothing", async () => {
  const page = await signedIn(`${runs}?search=files`);
  await page.getByText("No run matches").waitFor();
  await page.getByRole("searchbox").fill("send-invoice");
  await page.locator(`a[href$="${ids.billed}"]`).waitFor();
  await page.getByRole("searchbox").fill("INV-42");
  await eventually(async () => expect(await page.locator(".run").count()).toBe(1));
  await host.execute("await bill(40 + 2)");
  await eventually(async () => expect(await page.locator(".run").count()).toBe(2));
});

test("of 1,201 calls, the writes stand out with their errors and whole arguments", async () => {
  const page = await signedIn(`${runs}/${ids.large}`);
  for (const tool of ["mock.fail", "mock.set"]) await page.locator(".call", { hasText: tool }).click();
  expect(await page.locator(".call code").allTextContents()).toEqual([
    "mock.delete",
    "mock.fail",
    "mock.set",
  ]);
  expect(await page.locator("details .problem").innerText()).toBe("no such customer");
  expect(await page.locator("details pre").last().innerText()).toContain(LONG_TEXT);
  await expectAccessible(page);
  await page.getByRole("button", { name: "Show the 1,198 reads too" }).click();
  await eventually(async () => expect(await page.locator(".call").count()).toBe(1201));
});
