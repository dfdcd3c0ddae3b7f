// The page on which a person judges a plan. Each test has a run of its own, and opens only that run's questions.
import { join as joinPath } from "node:path";
import type { Locator, Page } from "playwright-core";
import { expect, test } from "vitest";
import { eventually } from "../../doors/http/team.ts";
import { tempFolder } from "../../support/folders.ts";
import { filesystemServer, fixtureServer, mockServer } from "../../support/servers.ts";
import { button, expectAccessible, linkIn, signedIn } from "./pages.ts";
import { startConsoleTeam } from "./team.ts";

const LINES = Array.from({ length: 50 }, (_, at) => `line ${at + 1} is old\r\n`);

const files = tempFolder({ "notes.txt": LINES.join("") });
const team = await startConsoleTeam({
  callers: ["ada"],
  mcpServers: {
    mock: mockServer(),
    billing: fixtureServer("billing.mjs", "500"),
    fs: filesystemServer(files),
  },
  codemode: { policy: { ask: ["mock.delete"] } },
});
const host = await team.hostOf("ada");

async function review(code: string, plan = true) {
  const { text, resume } = await host.execute({ code, plan });
  const page = await signedIn(linkIn(text));
  await button(page, "Deny").waitFor();
  return { page, resume, cancel: () => host.execute({ resume, cancel: true }) };
}

const box = (page: Page, number: number) => page.getByLabel(`Send write ${number}`, { exact: true });
const row = (page: Page, number: number) => page.getByRole("row").filter({ has: box(page, number) });
const texts = (locator: Locator) => locator.allTextContents();
const expectButton = (page: Page, text: string) =>
  eventually(async () => expect(await page.locator(".primary").textContent()).toBe(text));

/** How far from the left each of these parts of an element's text is drawn. */
function placesOf(element: Locator, parts: string[]): Promise<number[]> {
  return element.evaluate((root: any, wanted) => {
    const walker = root.ownerDocument.createTreeWalker(root, 4);
    const nodes: any[] = [];
    while (walker.nextNode()) nodes.push(walker.currentNode);
    return wanted.map((part) => {
      const node = nodes.find(({ data }) => data.includes(part));
      const range = root.ownerDocument.createRange();
      range.setStart(node, node.data.indexOf(part));
      range.setEnd(node, node.data.indexOf(part) + part.length);
      return range.getBoundingClientRect().left;
    });
  }, parts);
}

async function expectLeftToRight(element: Locator, parts: string[]): Promise<void> {
  const places = await placesOf(element, parts);
  expect(places).toEqual(places.toSorted((a, b) => a - b));
}

test("of 500 writes, the heading names the destructive one, and the button says what is not on screen", async () => {
  const { page, cancel } = await review(`for at, each in enumerate(await billing.list_invoices(), 1):
    if at == 480: await billing.delete_invoice(id=each["id"])
    else: await billing.update_invoice(id=each["id"], status="overdue")`);
  const fetches: string[] = [];
  page.on("request", (request) => /questions\/./.test(request.url()) && fetches.push(request.url()));
  expect(await page.locator("h2").textContent()).toBe(
    "A plan of 500 writes. 1 may destroy something. 125 change nothing.",
  );
  expect(await texts(row(page, 1).locator(".id .value, .label, del, ins"))).toEqual([
    "4411",
    "INV-0001, Acme",
    '"open"',
    '"overdue"',
  ]);
  expect(await texts(row(page, 3).locator("del, .badge"))).toEqual(["no change"]);
  await expectButton(page, "Approve 500 writes including 1 destructive and 299 not shown");

  await row(page, 150).scrollIntoViewIfNeeded();
  for (const sticky of [
    page.getByRole("heading", { name: "update_invoice" }),
    page.locator("thead"),
    button(page, "Deny"),
  ])
    expect((await sticky.boundingBox())!.y).toSatisfy(
      (y: number) => y >= 0 && y < page.viewportSize()!.height,
    );

  await page.getByLabel("Filter the writes").fill("acme OPEN");
  await expectButton(page, "Approve 500 writes including 425 not shown, 1 of them destructive");
  await page.getByLabel("Send those that match").uncheck();
  await page.getByLabel("Filter the writes").fill("");
  await button(page, "Skip those that change nothing").click();
  await button(page, "Show the other 299 writes").click();
  await expectButton(page, "Approve 300 writes, skip 200 including 1 destructive");

  // The keyboard gets from any row to the buttons without passing the other rows.
  await box(page, 480).focus();
  await page.keyboard.press("j");
  await page.keyboard.press("Tab");
  expect(await page.locator(":focus").getAttribute("aria-label")).toMatch(/^Reason/);

  // Neither a poll nor a return to the tab fetches the plan again, or changes the choice.
  await Promise.all([
    page.waitForResponse(/questions$/),
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))"),
  ]);
  await button(page, "Destructive 1").click();
  await expectButton(page, "Approve 300 writes, skip 200 including 1 destructive and 299 not shown");
  expect(await texts(page.locator("tbody th"))).toEqual(["#480"]);
  expect(fetches).toEqual([]);
  await cancel();
});

test("a destructive call that stands alone says so, and its denial carries a reason", async () => {
  const { page, resume } = await review("await mock.delete(id=7)", false);
  expect(await page.locator("h2").textContent()).toBe("A call to mock.delete. It may destroy something.");
  await button(page, "Show the script").click();
  expect(await page.locator(".code").textContent()).toBe("await mock.delete(id=7)");
  await page.getByLabel("Reason for a denial").fill("That one is in use.");
  await button(page, "Deny").click();
  await page.getByText("Denied.").waitFor();
  await eventually(async () =>
    expect((await host.execute({ resume })).text).toContain("That one is in use."),
  );
});

test("skipped rows take those that need them along, and exactly the others are sent", async () => {
  const { page, resume } = await review(`first = await mock.append(row="a")
for name in "bcde": await mock.append(row=name)
await mock.append(row=f"after {first['count']}")`);
  expect(await texts(page.locator(".placeholder"))).toEqual(["<count of #1>"]);
  await box(page, 1).uncheck();
  await row(page, 6).getByText("It needs the result of #1, which is skipped.").waitFor();
  expect([await box(page, 6).isChecked(), await box(page, 6).isEnabled()]).toEqual([false, false]);
  await box(page, 1).check();
  await expectButton(page, "Approve 6 writes");

  await box(page, 2).click();
  await box(page, 4).click({ modifiers: ["Shift"] });
  await page.getByLabel("Reason for a skip").fill("Not these.");
  await page.keyboard.press("Enter");
  await page.getByLabel("Filter the writes").fill('"e"');
  await page.keyboard.press("Enter");
  await button(page, "Approve 3 writes, skip 3 including 2 not shown").click();
  await page.getByText("In this run: 3 writes done, 3 writes skipped.").waitFor();
  expect((await host.execute({ resume })).text).toContain("Not these.");
  expect(JSON.parse((await host.execute("await mock.rows()")).text)).toEqual(["a", "e", "after 1"]);
});

test("values are exact, readable and in their order, and nothing in them is invisible", async () => {
  const { page, resume, cancel } =
    await review(String.raw`path = ${JSON.stringify(joinPath(files, "notes.txt"))}
text = (await fs.read_text_file(path=path))["content"]
for value in (
    "1", 1, 1.0, None, "", " a ", 9007199254740993,
    ["أحمد", 100, 5, "سارة"],
    {"t\u2060o": "ad\u200bmin\U000e0041\u00ad\u2028 \\u200b"},
    {"mail": {"to": ["someone@example.com"] * 3, "body": "Dear Ann,\nBye", "link": "x" * 300}},
    "a line\n" * 40,
): await mock.append(row=value)
await fs.write_file(path=path, content=text.replace("40 is old", "40 is ne\u200bw").replace("line 41 is old", "أحمد,100,5,سارة").rstrip())`);
  const value = (number: number) => row(page, number).locator(".value");
  expect((await texts(page.locator(".in-columns .value"))).slice(0, 7)).toEqual([
    '"1"',
    "1",
    "1.0",
    "null",
    '""',
    '" a "',
    "9007199254740993",
  ]);
  expect(await texts(value(6).locator(".spaces"))).toEqual([" ", " "]);
  await expectLeftToRight(value(8), ["أحمد", "100", "5", "سارة"]);
  const unseen = ["\\u2060", "\\u200b", "\\udb40", "\\udc41", "\\u00ad", "\\u2028"];
  expect(await texts(value(9).locator(".unseen"))).toEqual(unseen);
  await expectLeftToRight(value(10), ["{", '"mail"', '"to"', '"someone']);
  expect(await value(10).innerText()).toContain("Dear Ann,\nBye");
  await button(page, "… Show 197 more characters in 29 lines").click();
  expect(await value(11).innerText()).toContain("a line\n".repeat(40));

  const diff = page.locator(".diff");
  expect(await texts(diff.locator(".removed").first().locator("> *"))).toEqual([
    "40",
    "",
    "−",
    "line 40 is old",
  ]);
  expect(await texts(diff.locator(".added").first().locator(".word"))).toEqual(["ne\\u200bw"]);
  expect(await texts(diff.locator(".unseen"))).toEqual(["\\u200b"]);
  await expectLeftToRight(diff.locator("ins").nth(1), ["أحمد", "100", "5", "سارة"]);
  expect(await diff.locator(".remark").last().textContent()).toMatch(/newline|line break|line end/);

  await expectAccessible(page);
  await page.setViewportSize({ width: 375, height: 800 });
  const rightEdges = await page
    .locator("td .value")
    .evaluateAll((all) => all.map((each: any) => each.getBoundingClientRect().right));
  expect(Math.max(...rightEdges)).toBeLessThanOrEqual(375);

  await cancel();
  await page.goto(`${team.consoleUrl}#/runs/${resume}`);
  const call = page.locator("details", { hasText: "\\u2060" });
  await call.locator("summary").click();
  expect(await texts(call.locator(".unseen"))).toEqual(unseen);
});

test("a job's next stage comes into view, and allowing its tools ends the asking", async () => {
  const { page, resume } = await review(`for at in range(40): last = await mock.set(v=at)
if last["v"]: last = await mock.set(v="second")
if last["v"]: await mock.set(v="third")`);
  await page.getByText("More writes may follow.").waitFor();
  await button(page, "Approve 40 writes").click();
  const next = page.locator("article:focus", { hasText: "A plan of 1 write" });
  expect((await next.locator("h2").boundingBox())!.y).toBeLessThan(page.viewportSize()!.height);
  await button(page, "Approve, and allow these tools for the run").click();
  await page.getByText("In this run: 42 writes done.").last().waitFor();
  expect(await host.execute({ resume })).toMatchObject({ isError: false });
});

test("a plan that pauses shows what changed, and skipping keeps the other edit", async () => {
  const { page } = await review(`for id in 4411, 4412:
    invoice = await billing.get_invoice(id=id)
    await billing.update_invoice(id=id, status="أحمد" if id == 4411 else "void")`);
  await host.execute({ code: 'await billing.update_invoice(id=4412, status="paid")', session: "other" });
  await button(page, "Approve 2 writes").click();
  const paused = page.locator("article:focus", { hasText: "Sending has paused" });
  await paused.waitFor();
  expect(await texts(paused.locator(".changed :is(.name, .value)"))).toEqual(["status", '"open"', '"paid"']);
  expect(await texts(paused.locator("tbody th"))).toEqual(["#2"]);
  expect(await texts(paused.locator(".decision button"))).toEqual([
    "Stop the run",
    "Skip 1 write",
    "Send 1 write anyway",
    "Send, and ignore this field for the run",
  ]);
  await expectAccessible(page);
  await button(page, "Skip 1 write").click();
  await page.getByText("In this run: 1 write done, 1 write skipped.").last().waitFor();
  const status = await host.execute({
    code: '(await billing.get_invoice(id=4412))["status"]',
    session: "other",
  });
  expect(status.text).toContain("paid");

  const second = await review(`await billing.get_invoice(id=4411)
await billing.update_invoice(id=4411, status="سارة")`);
  await expectLeftToRight(second.page.locator(".change"), ["أحمد", "→", "سارة"]);
  await second.cancel();
});
