import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import type { HostName } from "../../src/config/hosts/table.ts";
import { applyMoves } from "../../src/config/setup/apply.ts";
import { planMoves } from "../../src/config/setup/plan.ts";
import { askingText } from "../../src/doors/cli/asking-text.ts";
import { DESKTOP, servers, USER_CONFIG, world } from "./world.ts";

const GEMINI = "~/.gemini/settings.json";

async function init(host: HostName, files: Parameters<typeof world>[0]) {
  const { project, path, load } = world(files);
  const moves = await planMoves(host, project);
  const said = await askingText(host, moves, {});
  await applyMoves(moves, {});
  const { openApprovals } = (await load({ profile: host })).settings;
  const entryIn = (file: string) => JSON.parse(readFileSync(path(file), "utf8")).mcpServers.codemode;
  return { said, openApprovals, entryIn };
}

test.each<[HostName, string, object, true | undefined]>([
  ["gemini", GEMINI, servers("crm"), true],
  ["opencode", "opencode.json", { mcp: { crm: { type: "local", command: ["crm"] } } }, true],
  ["cursor", "~/.cursor/mcp.json", servers("crm"), undefined],
])("init sets openApprovals only where the host cannot ask: %s", async (host, file, content, expected) => {
  const { said, openApprovals } = await init(host, { [file]: content });
  expect(openApprovals).toBe(expected);
  expect(said.includes("open in your browser")).toBe(expected === true);
});

test.each([USER_CONFIG, "~/.config/codemode/hosts/gemini.json"])(
  "the user's own value in %s stays",
  async (file) => {
    const own = { ...(file !== USER_CONFIG && { version: 1 }), codemode: { openApprovals: false } };
    const { said, openApprovals } = await init("gemini", { [GEMINI]: servers("crm"), [file]: own });
    expect(openApprovals).toBe(false);
    expect(said).toContain("questions. You answer them with `codemode approve`.");
  },
);

test("the entry brings the gateway the variables of the display that its host holds back", async () => {
  vi.stubEnv("SSH_CONNECTION", undefined);
  vi.stubEnv("DISPLAY", ":7");
  vi.stubEnv("XAUTHORITY", "/run/a-new-name-at-each-login");
  const { env } = (await init("claude-desktop", { [DESKTOP]: servers("crm") })).entryIn(DESKTOP);
  expect(env.DISPLAY).toBe(":7");
  expect(env).not.toHaveProperty("XAUTHORITY");
  const ofGemini = (await init("gemini", { [GEMINI]: servers("crm") })).entryIn(GEMINI);
  expect(ofGemini.env.CODEMODE_VAR_XAUTHORITY).toBe("${XAUTHORITY}");
});
