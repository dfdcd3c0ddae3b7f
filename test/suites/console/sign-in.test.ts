import type { Page, Route } from "playwright-core";
import { expect, test } from "vitest";
import { consoleClient, signIn } from "../../doors/console/client.ts";
import { identityProvider } from "../../doors/console/provider.ts";
import { eventually } from "../../doors/http/team.ts";
import { protectedServer } from "../../sources/auth/issuer.ts";
import { mockServer } from "../../support/servers.ts";
import { button, expectAccessible, newPage } from "./pages.ts";
import { startConsoleTeam } from "./team.ts";

const [crm, provider] = await Promise.all([protectedServer(), identityProvider()]);
const team = await startConsoleTeam({
  callers: ["ann", "bob"],
  mcpServers: {
    crm: { url: crm.url, credentials: "caller" },
    notes: { ...mockServer(), credentials: "caller", env: { API_KEY: "${caller:NOTES_KEY}" } },
  },
  http: { ...provider.http, jwt: { ...provider.http.jwt, callerClaim: "email" } },
});
const ACCOUNTS = `${team.consoleUrl}#/accounts`;

const heldSession = (page: Page) => page.evaluate<string>("localStorage.getItem('codemode.session')");
const shows = (page: Page, name: string) =>
  page.locator(".viewer").getByText(name, { exact: true }).waitFor();
const says = (page: Page, text: string) => page.getByRole("alert").getByText(text).waitFor();

async function open(beside?: Page): Promise<Page> {
  const page = await newPage(beside);
  await page.goto(ACCOUNTS);
  return page;
}

/** Two windows of one browser, both at the form to sign in. */
async function twoWindows(): Promise<[Page, Page]> {
  const first = await open();
  const second = await open(first);
  await second.getByLabel("Your token").waitFor();
  return [first, second];
}

async function enter(page: Page, name: string): Promise<void> {
  await page.getByLabel("Your token").fill(`token-of-${name}`);
  await page.keyboard.press("Enter");
  await shows(page, name);
}

async function logInAtProvider(page: Page, name: string): Promise<void> {
  await button(page, "Sign in with your organization").click();
  await page.getByLabel("Who are you?").fill(name);
  await page.keyboard.press("Enter");
}

async function expectNoAccounts(name: string): Promise<void> {
  const accounts = await (await signIn(team.url, name))("accounts");
  expect(accounts).toMatchObject([{ isConnected: false }, { isConnected: false }]);
}

/** The window hears of no change in another, as one that the browser has frozen. */
async function deafen(page: Page): Promise<void> {
  await page.addInitScript("addEventListener('storage', (event) => event.stopImmediatePropagation())");
  // A poll that is refused would tell it too, so such a poll never ends.
  const pass = async (route: Route) => {
    const response = await route.fetch();
    const isPoll = route.request().method() === "GET" && !response.url().endsWith("/session");
    if (response.ok() || !isPoll) await route.fulfill({ response });
  };
  // The last polls fail as the browser closes.
  await page.route("**/api/**", (route) => pass(route).catch(() => {}));
  await page.reload();
}

test("a window whose person is replaced says so, drops what was typed, and their sign-in ends", async () => {
  const [anns, bobs] = await twoWindows();
  await enter(anns, "ann");
  const annsSession = await heldSession(anns);
  await anns.getByLabel("NOTES_KEY").fill("anns-key");
  await enter(bobs, "bob");

  await says(anns, "ann is no longer signed in, because bob has signed in");
  await expectAccessible(anns);
  await expect(consoleClient(team.consoleUrl, annsSession)("session")).rejects.toThrow(/^401/);
  await anns.reload();
  await button(anns, "Go on as bob").click();
  await shows(anns, "bob");
  expect(await anns.getByLabel("NOTES_KEY").inputValue()).toBe("");
  await expectNoAccounts("bob");
});

test.each<[string, (page: Page) => Promise<void>]>([
  ["a key", (page) => page.getByLabel("NOTES_KEY").press("Enter")],
  ["a sign-out", (page) => button(page, "Sign out").click()],
])("%s from a window that has not heard of the change is never the next person's", async (_, act) => {
  const [anns, bobs] = await twoWindows();
  await deafen(anns);
  await enter(anns, "ann");
  await anns.getByLabel("NOTES_KEY").fill("anns-key");

  await enter(bobs, "bob");
  await act(anns);
  await says(anns, "ann is no longer signed in");
  await expectNoAccounts("bob");
  expect(await consoleClient(team.consoleUrl, await heldSession(bobs))("session")).toMatchObject({
    name: "bob",
  });
});

test("a login that ann began is not used after bob has signed in", async () => {
  const [anns, bobs] = await twoWindows();
  await enter(anns, "ann");
  let wayOn = "";
  await anns.route(
    (address) => address.origin !== new URL(team.url).origin,
    (route) => ((wayOn = route.request().url()), route.fulfill({ body: "The login page" })),
    { times: 1 },
  );
  await anns.getByRole("region", { name: "crm" }).getByRole("button", { name: "Connect" }).click();
  await anns.getByText("The login page").waitFor();
  await enter(bobs, "bob");
  await anns.goto(wayOn);
  await says(anns, "ann is no longer signed in");
  await says(anns, "This login was not used");
  await Promise.all(["ann", "bob"].map(expectNoAccounts));
});

test("a new tab is signed in, the same person's new sign-in disturbs no window, and a sign-out ends all", async () => {
  const [first, second] = await twoWindows();
  await enter(first, "ann");
  await first.getByLabel("NOTES_KEY").fill("half a key");
  await enter(second, "ann");
  const authorization = `Bearer ${await heldSession(second)}`;
  await first.waitForRequest((request) => request.headers().authorization === authorization);
  expect(await first.getByLabel("NOTES_KEY").inputValue()).toBe("half a key");

  const tab = await open(first);
  await button(tab, "Sign out").click();
  await says(first, "ann is no longer signed in. The sign-in was ended");
  expect(await first.getByLabel("NOTES_KEY").count()).toBe(0);
});

test("the back button brings back nothing of someone who has gone", async () => {
  const [anns, bobs] = await twoWindows();
  await enter(anns, "ann");
  // This browser keeps no pages, so the test does what one that keeps them would.
  await anns.evaluate("dispatchEvent(new PageTransitionEvent('pagehide', { persisted: true }))");
  expect(await anns.locator("body").innerText()).toBe("");
  await enter(bobs, "bob");
  await anns.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }))");
  await says(anns, "ann is no longer signed in");

  await anns.goto(`${team.consoleUrl}/icon.svg`);
  await anns.goBack();
  await says(anns, "ann is no longer signed in");
});

test("a sign-out that fails says so, and can be tried again", async () => {
  const page = await team.pageOf("ann");
  const asAnn = consoleClient(team.consoleUrl, await heldSession(page));
  const answers = [
    [undefined, "does not answer"],
    [{ status: 500, json: { error: { message: "The gateway failed." } } }, "The gateway failed."],
    [{ status: 200, body: "<html>A proxy's page" }, "does not answer"],
  ] as const;
  for (const [answer, cause] of answers) {
    await page.route("**/sign-out", (route) => (answer ? route.fulfill(answer) : route.abort()), {
      times: 1,
    });
    await button(page, "Sign out").click();
    await says(page, cause);
    await says(page, "Signing out failed, so you are still signed in.");
    await shows(page, "ann");
  }
  await button(page, "Sign out").click();
  await page.getByLabel("Your token").waitFor();
  await expect(asAnn("session")).rejects.toThrow(/^401/);
});

test("a slow sign-out says that it is under way, and is not taken for another window's", async () => {
  const page = await team.pageOf("ann");
  const held: Route[] = [];
  await page.route("**/sign-out", (route) => void held.push(route));
  await button(page, "Sign out").click();
  await button(page, "Signing out…").waitFor();
  const route = await eventually(() => (expect(held).toHaveLength(1), held[0]!));
  const response = await route.fetch();
  // A poll hears of the end before the sign-out's own answer arrives.
  await says(page, "ann is no longer signed in");
  await Promise.all([page.waitForEvent("load"), route.fulfill({ response })]);
  await page.getByLabel("Your token").waitFor();
  expect(await page.getByRole("alert").count()).toBe(0);
});

test("a page whose gateway hangs says that it may be out of date, until an answer comes", async () => {
  const page = await open();
  await page.clock.install();
  await enter(page, "ann");
  await page.getByLabel("NOTES_KEY").waitFor();
  const held: Route[] = [];
  await page.route("**/api/accounts", (route) => void held.push(route), { times: 1 });
  await eventually(() => expect(held).toHaveLength(1));
  await page.clock.fastForward(10_000);
  await says(page, "may be out of date");
  await held[0]!.continue();
  await page.getByText("may be out of date").waitFor({ state: "detached" });
});

test("OpenID Connect comes back to the page that was asked for, and after a sign-out asks who is there", async () => {
  const [page, forgotten] = await twoWindows();
  const asked = forgotten.waitForRequest("**/auth?*");
  await button(forgotten, "Sign in with your organization").click();
  await forgotten.getByLabel("Who are you?").waitFor();
  await logInAtProvider(page, "grace");
  await shows(page, "grace@example.com");
  expect(page.url()).toBe(ACCOUNTS);

  await button(page, "Sign out").click();
  await page.getByLabel("Your token").waitFor();
  await forgotten.goto((await asked).url());
  await says(forgotten, "Someone has signed out of this browser since");
  await logInAtProvider(page, "mallory");
  await says(page, "has not verified your address");
  await logInAtProvider(page, "alan");
  await shows(page, "alan@example.com");

  // A sign-in that only runs out is renewed with no question.
  await consoleClient(team.consoleUrl, await heldSession(page))("sign-out", {});
  await button(page, "Sign in with your organization").click();
  await shows(page, "alan@example.com");
});

test("a provider that answers 500 gives the visitor a message, and the operator the cause", async () => {
  provider.intercepted.set("/token", (_, response) => response.writeHead(500).end());
  const page = await open();
  await logInAtProvider(page, "grace");
  await says(page, "Signing in through your identity provider failed. Try again.");
  provider.intercepted.clear();
  const message = expect.stringMatching(/token endpoint.*status 500.*"http\.oidc\.clientId"/);
  await eventually(() => expect(team.logs).toContainEqual(expect.objectContaining({ message })));
});

test("a pasted key or token with a character that nobody sees is refused, with the cause", async () => {
  const page = await open();
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  const paste = async (label: string, text: string) => {
    await page.evaluate(`navigator.clipboard.writeText(${JSON.stringify(text)})`);
    await page.getByLabel(label).clear();
    await page.getByLabel(label).press("ControlOrMeta+V");
    await page.keyboard.press("Enter");
  };
  await paste("Your token", "token\u200B-of-ann");
  await says(page, "This token holds a zero-width space (U+200B) at character 6");
  await paste("Your token", " token-of-ann\n");
  await shows(page, "ann");

  await paste("NOTES_KEY", "anns\u200Bkey");
  await says(page, "NOTES_KEY holds a zero-width space (U+200B) at character 5");
  await paste("NOTES_KEY", "anns-\nkey");
  await says(page, "holds a line break (U+000A) at character 6");
  await expectNoAccounts("ann");
});
