import { expect, test } from "vitest";
import type { HostPolicy } from "../../../src/core/host-rules.ts";
import type { Config } from "../../../src/core/config.ts";
import type { Tool } from "../../../src/core/source.ts";
import type { Desk } from "../../../src/doors/console/desk.ts";
import { listProblems } from "../../../src/doors/console/problems.ts";
import { rulesOf } from "../../../src/doors/console/rules.ts";
import { Policies } from "../../../src/runs/policy/policy.ts";
import { USER_CONFIG, world } from "../../config/world.ts";

function deskOf(config: Config): Desk {
  const generation = { policies: new Policies(config.settings) };
  return { gateway: { config, generation }, viewer: { name: "ann", isAdmin: false } } as Desk;
}

/** The deciding rule's source comes first. */
function sourcesOf(config: Config, name: string): (string | undefined)[] {
  const tool = { server: "crm", name, effect: "write", inputSchema: {} } as Tool;
  const { source, otherRules = [] } = rulesOf(deskOf(config), tool);
  return [source, ...otherRules.map((rule) => rule.source)];
}

test("readOnly names its file or the flags, beside each other file that denies the tool", async () => {
  const { load, path } = world({
    ".mcp.json": { codemode: { policy: { allow: ["crm.save"] } } },
    [USER_CONFIG]: { readOnly: true },
  });
  expect(sourcesOf(await load(), "drop")).toEqual([path(USER_CONFIG), path(".mcp.json")]);
  expect(sourcesOf(await load({ overrides: { readOnly: true } }), "drop")[0]).toBe("the flags");
});

test("a host's rule names the host's file, and its usual question the file that asks for it", async () => {
  const { load, path } = world({ [USER_CONFIG]: { policy: { askForHost: true } } });
  const rules = (["deny", "ask", "allow"] as const).map((action) => ({
    tool: action,
    action,
    source: `${action}.json`,
  }));
  const host: HostPolicy = { title: "Host", approvesGateway: true, servers: [{ name: "crm", rules }] };
  const config = await load();
  config.settings.policies.push({ deny: [], ask: [], allow: [], host });
  for (const { tool, source } of rules) expect(sourcesOf(config, tool)).toEqual([source]);
  expect(sourcesOf(config, "other")).toEqual([path(USER_CONFIG)]);
});

test("a file that is broken at the start is a problem, with its line and column", async () => {
  const { load, path } = world({ ".mcp.json": '{\n  "mcpServers": {}\n  "inputs": []\n}' });
  expect(await listProblems(deskOf(await load()))).toEqual({
    ofRefusedEdit: [],
    others: [expect.stringContaining(`${path(".mcp.json")}:3:3: expected a comma`)],
  });
});
