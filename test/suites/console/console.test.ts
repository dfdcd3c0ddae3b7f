import { readFileSync } from "node:fs";
import { join as joinPath } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { spawnConsole } from "../../doors/console/spawn.ts";
import { eventually } from "../../doors/http/team.ts";
import { protectedServer } from "../../sources/auth/issuer.ts";
import { tempFolder } from "../../support/folders.ts";
import { startHost } from "../../support/host.ts";
import { filesystemServer, mockServer } from "../../support/servers.ts";
import { button, expectAccessible, linkIn, newPage, signedIn } from "./pages.ts";
import { startConsoleTeam } from "./team.ts";

const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";

const crm = await protectedServer();
const files = tempFolder({ "notes.txt": "one\ntwo\n" });
const team = await startConsoleTeam({
  callers: ["ada", "bob"],
  mcpServers: {
    mock: mockServer(),
    fs: filesystemServer(files),
    crm: { url: crm.url, credentials: "caller" },
    notes: { ...mockServer(), credentials: "caller", env: { API_KEY: "${caller:NOTES_KEY}" } },
    down: { command: "no-such-program" },
  },
});
const url = team.consoleUrl;
const host = await team.hostOf("ada");

test("a plan shows as a table with diffs, its text stays text, and approving sends it", async () => {
  const path = joinPath(files, "notes.txt");
  const code = `for row in "${MARKUP}", "second": last = await mock.append(row=row)
await fs.edit_file(path="${path}", edits=[{"oldText": "two", "newText": f"rows: {last['count']}"}])`;
  const { text, resume } = await host.execute({ code, plan: true });
  const page = await signedIn(linkIn(text));
  await button(page, "Approve 3 writes including 1 destructive").waitFor();
  expect(await page.locator(".in-columns .value").allTextContents()).toEqual([`"${MARKUP}"`, '"second"']);
  expect(await page.locator(".diff :is(del, ins)").allTextContents()).toEqual(["two", "rows: <count of #2>"]);
  expect(await page.locator("main img, main b").count()).toBe(0);
  await eventually(async () => expect(await page.title()).toBe("(1) Approvals · codemode"));
  await expectAccessible(page);
  expect(readFileSync(path, "utf8")).toBe("one\ntwo\n");

  await button(page, "Approve 3 writes including 1 destructive").click();
  await page.getByText("Approved.").waitFor();
  await eventually(() => expect(readFileSync(path, "utf8")).toBe("one\nrows: 2\n"));
  expect(await host.execute({ resume })).toMatchObject({ isError: false });
});

test("a plan appears on an open page, and denying it from the keyboard sends nothing", async () => {
  const page = await signedIn(url);
  await page.getByText("Nothing waits for you").waitFor();
  await expectAccessible(page);
  const { resume } = await host.execute({ code: 'await mock.set(v="denied")', plan: true });
  await button(page, "Deny").waitFor();
  // The run, the tool, the script, the row, the reason, and then the button.
  for (const key of ["j", ...Array(6).fill("Tab"), "Enter"]) await page.keyboard.press(key);
  await page.getByText("Denied. None of this was sent.").waitFor();
  await eventually(async () => expect(await host.execute({ resume })).toMatchObject({ isError: true }));
  expect((await host.execute("await mock.get()")).text).not.toContain("denied");
});

test("a server's own question is a form", async () => {
  const page = await signedIn(url);
  const { resume } = await host.execute("await mock.elicit()");
  await page.getByLabel("name").fill("Ada");
  await expectAccessible(page);
  await button(page, "Send").click();
  await eventually(async () =>
    expect((await host.execute({ resume })).text).toMatch(/"Ada".*"green"|"green".*"Ada"/s),
  );
});

test("a run is followed as it goes, found by search, and stopped", async () => {
  const page = await signedIn(`${url}#/runs`);
  const code = `# ${MARKUP}\nawait mock.slow_read(ms=300)\nprint("halfway")\nawait mock.slow_read(i="last", ms=600_000)`;
  const reply = host.execute(code);
  await page.getByRole("link", { name: /running/ }).waitFor();
  await expectAccessible(page);
  await page.keyboard.press("/");
  await page.keyboard.type("HALFWAY");
  await eventually(async () => expect(await page.locator(".run").count()).toBe(1));
  for (const key of ["Escape", "j", "Enter"]) await page.keyboard.press(key);
  await eventually(async () =>
    expect(await page.locator(".call .badge").allTextContents()).toEqual(["done", "sent"]),
  );
  expect(await page.locator(".code").textContent()).toBe(code);
  expect(await page.locator(".token-keyword").first().textContent()).toBe("await");
  await page.getByText("halfway", { exact: true }).waitFor();
  await page.locator(".call").last().click();
  await expectAccessible(page);
  await button(page, "Stop the run").click();
  await page.getByRole("status").getByText("failed").waitFor();
  expect((await reply).isError).toBe(true);

  const stranger = await signedIn(page.url(), "bob");
  await stranger.getByRole("alert").getByText("You have no run with this id").waitFor();
});

test("accounts are connected by OAuth and by key, from the tools that need them", async () => {
  const page = await signedIn(url);
  for (const key of "gt") await page.keyboard.press(key);
  await page.getByText("no-such-program").waitFor();
  await page.locator("summary").first().click();
  await page.getByText("Because no rule restricts it.").first().waitFor();
  await page.getByRole("link", { name: "Connect your account" }).nth(1).waitFor();
  await expectAccessible(page);
  await page.getByRole("link", { name: "Connect your account" }).first().click();
  const card = (name: string) => page.getByRole("region", { name });
  await card("crm").getByRole("button", { name: "Connect" }).click();
  await card("crm").getByText("connected", { exact: true }).waitFor();
  expect(page.url()).toBe(`${url}#/accounts/crm`);
  expect((await host.execute('(await crm.headers())["authorization"]')).text).toBe(
    `Bearer ${[...crm.accessTokens.keys()][0]}`,
  );

  await page.getByLabel("NOTES_KEY").fill("my-own-key");
  await page.keyboard.press("Enter");
  await card("notes").getByText("connected", { exact: true }).waitFor();
  expect(await page.getByLabel("NOTES_KEY").inputValue()).toBe("");
  expect((await host.execute('(await notes.env(name="API_KEY"))["value"]')).text).toBe("my-own-key");
  await expectAccessible(page);
});

test("the single user's link works once, a reply's link signs nobody in, and a closed console says so", async () => {
  const cwd = tempFolder({
    ".mcp.json": { mcpServers: { mock: mockServer() }, codemode: { policy: { ask: ["@write"] } } },
  });
  const env = { XDG_STATE_HOME: tempFolder() };
  const served = spawnConsole(cwd, env);
  onTestFinished(() => served.stop().then(() => {}));
  const link = await served.nextLink();
  const { text } = await (await startHost({ cwd, env })).execute("await mock.set(v=1)");
  const [page, stranger] = [await newPage(), await newPage()];
  await page.goto(link);
  await button(page, "Allow once").waitFor();
  expect(page.url()).not.toContain("link");
  await stranger.goto(linkIn(text));
  await stranger.getByText("Open the newest link").waitFor();
  await stranger.goto(link);
  await stranger.getByText("used already").waitFor();
  await served.stop();
  await page.getByText("The gateway does not answer").waitFor();
});
