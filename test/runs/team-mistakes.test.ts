import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { configFrom } from "../../src/config/load.ts";
import type { ToolSource } from "../../src/core/source.ts";
import { policyMistakes } from "../../src/runs/policy/mistakes.ts";
import { eventually, startTeam, tokensOf } from "../doors/http/team.ts";
import { codemode } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { startGateway } from "../support/gateway.ts";
import { mockServer } from "../support/servers.ts";

const tokens = tokensOf("ada", "lead", "root", "agent1");
const jwt = { issuer: "https://id.example", audience: "codemode" };
const ASKS = { policy: { ask: ["@write"] } };
const NO_RULE = 'No policy has an "ask" rule. Add one';
const OVERRULED = 'Each "ask" rule matches no tool or is overruled';

const listed = (await startGateway({ mock: mockServer() }).gateway).sources.find(
  ({ name }) => name === "mock",
)!;
await listed.load();
/** As a server is before its first start, or one that each caller reaches with their own account. */
const unlisted = { name: "mock", listing: () => undefined } as ToolSource;

async function mistakesOf(http: object, more: object = ASKS, source = listed): Promise<string[]> {
  const config = await configFrom({ codemode: { ...more, http: { tokens, ...http } } }, tempFolder());
  expect(config.problems).toEqual([]);
  return policyMistakes(config, [source]);
}

const containing = (parts: string[]) => parts.map((part) => expect.stringContaining(part));

describe.each([
  ["known", listed],
  ["not known yet", unlisted],
])("where a server's tools are %s, approvers have something to approve", (_, source) => {
  const approvers = ["lead", "root"];
  const byRow = { tool: "mock.append", args: { row: "x" } };

  test.each<object>([
    ASKS,
    { policy: { ask: ["@destructive"], deny: ["mock.set"] } },
    { policy: { ask: ["mock.get"] }, readOnly: true },
    { policy: { ask: ["mock.[gs]et"] } },
    { policy: { ask: ["mock.{set,delete}"], deny: ["mock.delete"] } },
    { policy: { ask: ["mcp__mock__set"] } },
    { policy: { ask: [byRow] } },
    { policy: { ask: ["mock.append"], deny: [byRow] } },
    { policy: { ask: ["mock.append"], allow: [byRow] } },
  ])("under %j", async (settings) => {
    expect(await mistakesOf({ approvers }, settings, source)).toEqual([]);
  });

  test("under one caller's own rules", async () => {
    expect(await mistakesOf({ approvers, policies: { ada: ASKS.policy } }, {}, source)).toEqual([]);
  });

  test.each<[object, string]>([
    [{}, NO_RULE],
    [{ approve: "plan" }, NO_RULE],
    [{ policy: { deny: ["mock.delete"] } }, NO_RULE],
    [{ ...ASKS, readOnly: true }, '"readOnly"'],
    [{ policy: { ask: ["@destructive"], deny: ["@write"] } }, OVERRULED],
    [{ policy: { ask: ["mock.del*"], deny: ["mock.d*"] } }, OVERRULED],
    [{ policy: { ask: [byRow], deny: ["mock"] } }, OVERRULED],
    [{ policy: { ask: ["@write"], allow: ["mock.*"] } }, OVERRULED],
  ])("but not under %j", async (settings, told) => {
    expect(await mistakesOf({ approvers }, settings, source)).toEqual(containing([told]));
  });
});

const noWrites = { deny: ["@write"] };

test.each<[object, string[]]>([
  [{}, []],
  [{ approvers: ["lead", "root"], admins: ["root"] }, []],
  [{ admins: [] }, []],
  [{ approvers: ["lead"], policies: { lead: noWrites } }, []],
  [{ approvers: ["lead"] }, ['Nobody can approve the calls of "lead"']],
  [{ approvers: ["lead", "lead"] }, ['Nobody can approve the calls of "lead"']],
  [
    { approvers: ["laed"] },
    ['has "laed", and no token has that name. Did you mean "lead"?', "nobody who can sign in"],
  ],
  [{ approvers: ["lead", "root", "zed"] }, ['has "zed", and no token has that name. Correct it']],
  [{ admins: ["Root"] }, ['http.admins has "Root", and no token has that name. Did you mean "root"?']],
  [{ policies: { adda: noWrites } }, ['rules for "adda", and no token has that name. Did you mean "ada"?']],
  [
    { tokens: tokensOf("ada", "bo"), approvers: ["ada", "bo"], policies: { ada: noWrites, bo: noWrites } },
    [OVERRULED],
  ],
  [{ jwt, approvers: ["ada@x.io", "grace"], admins: ["agent2"], policies: { "root.canal": noWrites } }, []],
  [{ jwt, admins: ["rooot", "adda"] }, ['Did you mean "root"?', 'Did you mean "ada"?']],
  [{ jwt, approvers: ["grace"] }, ['Nobody can approve the calls of "grace"']],
  [
    { tokens: {}, approvers: ["a"], admins: ["b"] },
    ['"http.approvers" needs callers', '"http.admins" needs callers'],
  ],
  [
    { tokens: { ...tokens, root: "two words" }, approvers: ["lead", "root"] },
    ["http.tokens.root cannot be sent", 'Nobody can approve the calls of "lead"'],
  ],
  [{ oidc: { clientId: "console" } }, ['"http.oidc" signs people in at the issuer of "http.jwt"']],
  [{ jwt: { ...jwt, issuer: "http://id.example" } }, ["must come over HTTPS"]],
  [{ publicUrl: "https://" }, ['"http.publicUrl" is not a URL']],
  [{ tokens: { ada: "same", bo: "same" } }, ["http.tokens.ada and http.tokens.bo are the same"]],
])("of the http settings %j, %j is said", async (http, told) => {
  expect(await mistakesOf(http)).toEqual(containing(told));
});

test("an empty list of approvers is refused", async () => {
  await expect(mistakesOf({ approvers: [] })).rejects.toThrow("http.approvers must have at least 1 item");
});

test("a mistake is logged at the start and whenever an edit makes it, and doctor reports it", async () => {
  const configWith = (approvers: string[], more: object = ASKS) => ({
    codemode: { ...more, http: { tokens, approvers } },
  });
  const { folder, logs } = await startTeam(configWith(["lead", "root"], {}));
  const warnings = () => logs.filter(({ level }) => level === "warning").map(({ message }) => message);
  const told = [NO_RULE];
  expect(warnings()).toEqual(containing(told));
  const editAndExpect = async (config: object, part: string) => {
    told.push(part);
    writeFileSync(join(folder, ".mcp.json"), JSON.stringify(config));
    await eventually(() => expect(warnings()).toEqual(containing(told)));
  };
  await editAndExpect(configWith(["ada"]), 'Nobody can approve the calls of "ada"');
  await editAndExpect(configWith(["lead", "root"], {}), NO_RULE);
  await editAndExpect(configWith(["lead", "ada", "rot"]), 'Did you mean "root"?');

  const { stdout, code } = await codemode(["doctor", "--json"], { cwd: folder });
  expect(JSON.parse(stdout).problems).toEqual(containing(['Did you mean "root"?']));
  expect(code).toBe(1);
});
