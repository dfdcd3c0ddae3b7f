// Takes the manual's picture of the console, from a real plan against the reference filesystem server and a test's.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { connectClient, spawnServer } from "../test/doors/http/serving.ts";
import { launchChromium, signInWithToken } from "../test/suites/console/browser.ts";

const SCRIPT = `notes = (await files.read_text_file(path="BILLING.md"))["content"]
for invoice in await billing.list_invoices():
    amount = invoice["amount"] if invoice["status"] == "overdue" else round(invoice["amount"] * 1.02, 2)
    await billing.update_invoice(id=invoice["id"], amount=amount, status="overdue")
await files.write_file(path="BILLING.md", content=notes.replace("February", "March"))`;

const folder = mkdtempSync(join(tmpdir(), "codemode-"));
const server = (path: string, argument: string): object => ({
  command: process.execPath,
  args: [resolve(path), argument],
});
const mcpServers = {
  files: server("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js", folder),
  billing: server("test/fixtures/servers/billing.mjs", "5"),
};
writeFileSync(join(folder, "BILLING.md"), "# Billing\nLate fees are charged up to February.\n");
writeFileSync(
  join(folder, ".mcp.json"),
  JSON.stringify({ mcpServers, codemode: { http: { tokens: { dev: "token-of-dev" } } } }),
);

const gateway = await spawnServer(folder, { HOME: folder, XDG_CONFIG_HOME: folder, XDG_STATE_HOME: folder });
try {
  const { client, call } = await connectClient(gateway.url, { token: "token-of-dev" });
  const { content } = await call({ code: SCRIPT, plan: true });
  await client.close();
  await using browser = await launchChromium();
  const page = await browser.newPage({ viewport: { width: 1040, height: 400 }, deviceScaleFactor: 1.5 });
  await signInWithToken(page, /http:\S+/.exec(content[0].text)![0], "dev");
  await page.getByLabel("Send write 2").uncheck();
  await page.getByLabel("Reason for a skip").fill("Initech has paid by cheque.");
  await page.getByLabel("Reason for a skip").blur();
  // The bar with the buttons stays in view, so it would cover rows in a lower window.
  await page.setViewportSize({
    width: 1040,
    height: await page.evaluate<number>("document.body.scrollHeight"),
  });
  await page.screenshot({ path: "docs/console.png", fullPage: true });
} finally {
  await gateway.stop();
  rmSync(folder, { recursive: true });
}
