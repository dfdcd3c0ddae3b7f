import { join as joinPath } from "node:path";
import axe from "axe-core";
import type { Locator, Page } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { launchChromium, signInWithToken } from "./browser.ts";

const browser = await launchChromium();
afterAll(() => browser.close());

/**
 * The test fails if the page throws, breaks its content policy, or reaches beyond loopback.
 * With `beside`, it is another window of that page's browser, and shares its storage and cookies.
 */
export async function newPage(beside?: Page): Promise<Page> {
  const context = beside?.context() ?? (await browser.newContext());
  const page = await context.newPage();
  // Only the test's own limit ends a wait.
  page.setDefaultTimeout(0);
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on(
    "request",
    (request) => request.url().startsWith("http://127.0.0.1:") || faults.push(request.url()),
  );
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return page;
}

export async function signedIn(link: string, name = "ada"): Promise<Page> {
  const page = await newPage();
  await signInWithToken(page, link, name);
  return page;
}

export function button(page: Page, name: string): Locator {
  return page.getByRole("button", { name, exact: true });
}

/** The first link in a reply. */
export function linkIn(text: string): string {
  return /http:\S+/.exec(text)![0];
}

/** In light at a desktop's width, and in dark at a phone's. */
export async function expectAccessible(page: Page): Promise<void> {
  await page.evaluate(axe.source);
  for (const [colorScheme, width] of [
    ["dark", 360],
    ["light", 1200],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ preload: false })");
    expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0]?.html}`)).toEqual([]);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(width);
    if (process.env.CODEMODE_TEST_PICTURES)
      await page.screenshot({
        path: joinPath(process.env.CODEMODE_TEST_PICTURES, `${Date.now()}-${colorScheme}.png`),
      });
  }
}
