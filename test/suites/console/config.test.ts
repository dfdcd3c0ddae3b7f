import { readFileSync, writeFileSync } from "node:fs";
import { join as joinPath } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { bearer, eventually, PING, send } from "../../doors/http/team.ts";
import { tempFolder } from "../../support/folders.ts";
import { mockServer } from "../../support/servers.ts";
import { expectAccessible } from "./pages.ts";
import { startConsoleTeam } from "./team.ts";

const ON_ARGUMENTS = { tool: "mock.append", args: { row: "secret*" } };
const configHome = tempFolder({ "codemode/config.json": { policy: { deny: [ON_ARGUMENTS] } } });
const userFile = joinPath(configHome, "codemode/config.json");
const team = await startConsoleTeam(
  {
    callers: ["ada", "bob", "carla"],
    mcpServers: { mock: mockServer() },
    codemode: { policy: { deny: ["mock.delete", "mock.delte"] } },
    http: { admins: ["ada"], policies: { bob: { ask: ["mock.append"] } } },
  },
  { XDG_CONFIG_HOME: configHome },
);

function rulesOf(page: Page, tool: string): Promise<string[]> {
  const line = page.locator(".tool", { has: page.getByText(tool, { exact: true }) });
  return line.locator(".rule p").allTextContents();
}

test("each rule of a tool names its file, and an admin sees a rule that matches nothing", async () => {
  const page = await team.pageOf("bob", "#/tools?search=mock");
  await page.getByText('Because the policy denies "mock.delete".').waitFor();
  expect(await rulesOf(page, "delete")).toContain(`From ${team.configFile}`);
  expect(await rulesOf(page, "echo")).toEqual(["Because no rule restricts it.", "From the default"]);
  expect(await rulesOf(page, "append")).toEqual([
    `Because it depends on the arguments: the policy denies ${JSON.stringify(ON_ARGUMENTS)}.`,
    `From ${userFile}`,
    'Also, the policy asks about "mock.append".',
    `From ${team.configFile}`,
  ]);

  const admin = await team.pageOf("ada", "#/tools?search=append");
  await admin.getByText(/The rule "mock.delte" in .* matches no tool/).waitFor();
  await expectAccessible(admin);
});

test("a missing comma shows on every page until the repair, and the edit's removal holds", async () => {
  const [caller, admin] = [await team.pageOf("bob", "#/runs"), await team.pageOf("ada")];
  const good = JSON.stringify(JSON.parse(readFileSync(team.configFile, "utf8")), null, 2);
  const broken = good.replace('"carla": "token-of-carla"', '"dora": "new-secret" "eve": "newer-secret"');
  const lines = broken.slice(0, broken.indexOf('"eve"')).split("\n");
  writeFileSync(team.configFile, broken);

  const seen = await caller.getByRole("alert").textContent();
  expect(seen).toContain("The gateway runs on an older config");
  expect(seen).toContain(`${team.configFile}:${lines.length}:${lines.at(-1)!.length + 1}: expected a comma`);
  expect(seen).not.toMatch(/carla|dora|secret/);
  expect(await admin.getByRole("alert").textContent()).toContain('the token of "carla" no longer works');
  await expectAccessible(admin);

  const statusOf = async (token: string) => (await send(team.url, bearer(token), PING)).status;
  expect(await statusOf("token-of-carla")).toBe(401);
  expect(await statusOf("new-secret")).toBe(401);
  const { tools } = await (await team.hostOf("bob")).client.listTools();
  expect(tools[0]?.description).toContain("last working config");
  expect(tools[0]?.description).not.toContain("carla");
  await eventually(() => expect(JSON.stringify(team.logs)).toMatch(/In spite of the fault.*carla/));
  expect(JSON.stringify(team.logs)).not.toMatch(/token-of|new-secret/);

  writeFileSync(team.configFile, good);
  await caller.getByRole("alert").waitFor({ state: "detached" });
  expect(await statusOf("token-of-carla")).toBe(200);
});
