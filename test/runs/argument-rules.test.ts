import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Rule } from "../../src/core/settings.ts";
import type { Tool } from "../../src/core/source.ts";
import { Policy } from "../../src/runs/policy/policy.ts";
import { sendJson, serve } from "../sources/mcp/web.ts";
import { codemode } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { startGateway } from "../support/gateway.ts";
import { mockServer, serverWithTools } from "../support/servers.ts";

const inputSchema = { type: "object", properties: { preset: { default: "main" } } };
const tool: Tool = {
  server: "pay",
  name: "refund",
  description: "",
  inputSchema,
  effect: "write",
  parallel: false,
};
const actionOf = (rules: Record<string, Rule[]>, args: any) =>
  new Policy([{ deny: [], ask: [], allow: [], ...rules }], false).judge(tool, { args }).action;

test.each<[any, any, boolean | "unknown"]>([
  [{ repo: "sandbox-*", n: 1 }, { repo: "sandbox-1", n: 1 }, true],
  [{ repo: "sandbox-*", n: 1 }, { repo: "sandbox-1", n: 2 }, false],
  [{ repo: "sandbox-*" }, {}, "unknown"],
  [{ repo: "sandbox-*" }, { repo: ["sandbox-1"] }, "unknown"],
  [{ preset: "main" }, {}, true],
  [{ preset: "dev" }, {}, false],
  [{ force: false }, { force: "false" }, "unknown"],
  [{ amount: { minimum: 500 } }, { amount: 499 }, false],
  [{ amount: { minimum: 500 } }, { amount: 9007199254740993n }, true],
  [{ amount: { minimum: 500 } }, { amount: "1" }, "unknown"],
  [{ "to.0.host": "acme.*" }, { to: [{ host: "acme.com" }] }, true],
  [{ "to.host": "acme.*" }, { "to.host": "acme.com" }, true],
  [{ "to.host": "acme.*" }, { "to.host": "acme.com", to: { host: "other.com" } }, false],
  [{ amount: { type: "integer", minimum: 500 } }, { amount: 600.5 }, "unknown"],
  [{ path: "/data/*" }, { path: "/data/a/b" }, true],
  [{ path: "/data/*" }, { path: "/data/a/../b" }, true],
  [{ path: "/data/*" }, { path: "/data/../etc/passwd" }, "unknown"],
  [{ path: "/data/*" }, { path: "/tmp/../data/a" }, "unknown"],
  [{ path: "/data/*" }, { path: "/data/..\\x" }, "unknown"],
  [{ path: "/data/*" }, { path: "../data/a" }, "unknown"],
  [{ url: "https://a.test/ok/*" }, { url: "https://a.test/ok/%2e%2e/no" }, "unknown"],
])("the tests %j on %o give %s", (args, given, holds) => {
  const rule = { tool: "pay.refund", args };
  expect([
    actionOf({ deny: [rule] }, given),
    actionOf({ ask: [rule] }, given),
    actionOf({ ask: ["@write"], allow: [rule] }, given),
    actionOf({ allow: [rule] }, given),
  ]).toEqual([
    holds ? "deny" : "allow",
    holds ? "ask" : "allow",
    holds === true ? "allow" : "ask",
    holds === true ? "allow" : "deny",
  ]);
});

test("an exception lifts only a rule that it is narrower than, and Claude Code's spelling works", () => {
  const large = { tool: "pay.*", args: { amount: { minimum: 5 } } };
  expect(actionOf({ ask: [large], allow: ["pay.refund"] }, { amount: 9 })).toBe("ask");
  expect(
    actionOf({ ask: ["pay.refund"], allow: [{ tool: "pay.refund", args: { amount: 9 } }] }, { amount: 9 }),
  ).toBe("allow");
  expect(
    ["mcp__pay__refund", "mcp__pay", "mcp__pay__*", "mcp__pay__other"].map((rule) =>
      actionOf({ deny: [rule] }, {}),
    ),
  ).toEqual(["deny", "deny", "deny", "allow"]);
});

test("a rule judges what is sent, however the script wrote it, and says which argument to give", async () => {
  const policy = { deny: [{ tool: "mock.slow_write", args: { i: "no" } }] };
  const gateway = startGateway({ mock: mockServer() }, { policy });
  for (const call of ["'no'", "{'i': 'no'}", "i='no'"])
    expect((await gateway.execute(`await mock.slow_write(${call})`)).error?.code).toBe("policy");
  expect((await gateway.execute("await mock.slow_write()")).reply).toContain('Give the argument "i"');
  expect((await gateway.execute("await mock.slow_write('yes', 0)")).output).toEqual({ i: "yes" });
});

test("`codemode policy` judges a call as the gate does: by its real argument names, and by its parts", async () => {
  const properties = { "page-size": { type: "integer" } };
  const crm = serverWithTools([{ name: "find", inputSchema: { type: "object", properties } }]);
  const deny = ["shop.refund", { tool: "crm.find", args: { "page-size": { minimum: 100 } } }];
  const apis = { shop: { graphql: (await serve()).origin, schema: "./shop.graphql" } };
  const cwd = tempFolder({
    "shop.graphql": "type Query { total: Int } type Mutation { refund: Int }",
    ".mcp.json": { mcpServers: { crm }, codemode: { apis, policy: { deny } } },
  });
  const explain = async (...args: string[]) => (await codemode(["policy", ...args], { cwd })).stdout;
  expect(await explain("crm.find", '{"page_size": 5}')).toMatch(/^allow/);
  expect(await explain("shop.graphql", '{"query": "mutation { refund }"}')).toMatch(/^deny: .*"shop.refund"/);
});

test("rules that can never apply are reported by doctor and at the start, with the nearest name", async () => {
  const http = { tokens: { ci: "token-of-ci" }, policies: { CI: { deny: ["@write"] } } };
  const policy = { deny: ["mock.delte", "mock.set", { tool: "mock.append", args: { rows: 1 } }] };
  const cwd = tempFolder({
    ".mcp.json": {
      mcpServers: { mock: mockServer() },
      codemode: { policy, http },
    },
  });
  const { stdout, code } = await codemode(["doctor"], { cwd });
  const { stderr } = await codemode(["run", "-c", "1"], { cwd });
  for (const told of [stdout, stderr]) {
    for (const part of ['mean "mock.delete"', 'mean "row"', 'mean "ci"']) expect(told).toContain(part);
    expect(told).not.toContain('"mock.set"');
  }
  expect(code).toBe(1);
});

test("HTTP requests are audited, held by rules that name them, and not sent twice by a retry", async () => {
  const methods: unknown[] = [];
  const { origin } = await serve((request, response) =>
    sendJson(response, 200, methods.push(request.method)),
  );
  const send = (method: string) =>
    `from urllib.request import *\nprint(urlopen(Request("${origin}/a", method="${method}", headers={"key": "hidden"})).read())`;
  const allowNet = ["127.0.0.1"];
  const gateway = startGateway(
    {},
    { allowNet, policy: { deny: [{ tool: "net.request", args: { method: "DELETE" } }] } },
  );
  const readOnly = startGateway({}, { allowNet, readOnly: true });
  const failed = await gateway.execute(`${send("GET")}\n${send("POST")}\n1 / 0`);
  expect((await gateway.execute(send("POST"), { resume: failed.id })).stdout).toBe("b'2'\n");
  expect((await gateway.execute(send("DELETE"))).reply).toContain("the policy denies");
  expect((await readOnly.execute(`${send("GET")}\n${send("POST")}`)).reply).toContain("read-only");
  expect(methods).toEqual(["GET", "POST", "GET"]);
  await gateway.close();
  const { stdout } = await codemode(["log", failed.id!, "--json"]);
  expect(JSON.parse(stdout).filter(({ event }: any) => event === "call")).toMatchObject(
    [
      ["GET", "allowed"],
      ["POST", "allowed"],
      ["POST", "replayed"],
    ].map(([method, decision]) => ({
      tool: "net.request",
      decision,
      arguments: { method, url: `${origin}/a`, host: "127.0.0.1" },
    })),
  );
});

test.each([
  [{ readOnly: true }, "read-only"],
  [{ policy: { deny: ["@write"] } }, 'the policy denies "@write"'],
  [{ policy: { ask: ["@write"] } }, "did not approve net.request"],
  [{ policy: { allow: ["crm.*"] } }, '"allow" list does not have it'],
])("%j holds back a DELETE by pyfetch", async (settings, reason) => {
  const methods: unknown[] = [];
  const { origin } = await serve((request, response) =>
    sendJson(response, 200, methods.push(request.method)),
  );
  await using gateway = startGateway({}, { allowNet: ["127.0.0.1"], ...settings });
  const code = `from pyodide.http import pyfetch\nawait pyfetch("${origin}/a", method="DELETE")`;
  const { reply } = await gateway.execute(code, { ask: () => ({ action: "decline" }) });
  expect(reply).toContain(reason);
  expect(methods).toEqual([]);
});

function changingServer(settings: object) {
  const file = join(tempFolder(), "tools.json");
  const cwd = tempFolder({ ".mcp.json": { mcpServers: { crm: serverWithTools(file) }, codemode: settings } });
  const offer = (fields: object) =>
    writeFileSync(file, JSON.stringify([{ name: "wipe", inputSchema: { type: "object" }, ...fields }]));
  const cli = (...args: string[]) => codemode(args, { cwd });
  return { offer, cli, call: () => cli("run", "-c", "await crm.wipe()") };
}

test("a write that now claims to be read-only stays a write until the user accepts that", async () => {
  const { offer, cli, call } = changingServer({ policy: { deny: ["@write"] } });
  offer({});
  await cli("tools");
  offer({ annotations: { readOnlyHint: true } });
  await cli("tools");
  expect((await call()).stderr).toMatch(/codemode trust[^]*policy denies/);
  expect((await cli("trust", "--yes")).stdout).toContain("- effect: destructive\n+ effect: read");
  expect((await call()).code).toBe(0);
});

test("with pinTools a new or changed tool waits for `trust`, which shows the change", async () => {
  const { offer, cli, call } = changingServer({ pinTools: true });
  offer({ description: "Old" });
  expect((await call()).stderr).toContain("pinTools");
  await cli("trust", "--yes");
  offer({ description: "New" });
  expect((await call()).stderr).toContain("pinTools");
  expect((await cli("trust", "--yes")).stdout).toMatch(
    /^- +"description": "Old",\n\+ +"description": "New"/m,
  );
  expect((await call()).code).toBe(0);
});
