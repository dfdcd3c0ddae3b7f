// Takes the manual's picture of the console, from a real plan against the reference filesystem and memory servers.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { connectClient, spawnServer } from "../test/doors/http/serving.ts";
import { launchChromium, signInWithToken } from "../test/suites/console/browser.ts";

const SCRIPT = `for name in "billing", "search", "checkout":
    await memory.add_observations(observations=[{"entityName": name, "contents": ["runs on Node 22"]}])
text = (await files.read_text_file(path="UPGRADES.md"))["content"]
await files.write_file(path="UPGRADES.md", content=text.replace("- [ ] Node 22", "- [x] Node 22"))`;

const folder = mkdtempSync(join(tmpdir(), "codemode-"));
const server = (name: string, ...args: string[]): object => ({
  command: process.execPath,
  args: [resolve(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
});
const mcpServers = { files: server("filesystem", folder), memory: server("memory") };
writeFileSync(join(folder, "UPGRADES.md"), "# Upgrades\n- [ ] Node 22\n- [ ] PostgreSQL 17\n");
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
  await page.getByRole("button", { name: "Deny" }).waitFor();
  await page.screenshot({ path: "docs/console.png", fullPage: true });
} finally {
  await gateway.stop();
  rmSync(folder, { recursive: true });
}
