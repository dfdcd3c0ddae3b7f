// Free of vitest, since the screenshot script uses it too.
import { execFileSync } from "node:child_process";
import { type Browser, chromium, type Page } from "playwright-core";

/** The Chromium that CODEMODE_TEST_CHROMIUM names, or else the one on the PATH. */
export function launchChromium(): Promise<Browser> {
  const executablePath =
    process.env.CODEMODE_TEST_CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export async function signInWithToken(page: Page, url: string, name: string): Promise<void> {
  await page.goto(url);
  await page.getByLabel("Your token").fill(`token-of-${name}`);
  await page.keyboard.press("Enter");
  await page.getByRole("navigation").waitFor();
}
