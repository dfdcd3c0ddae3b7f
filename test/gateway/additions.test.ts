import { afterAll, expect, test } from "vitest";
import { CodeMode, PythonSandbox } from "../../src/index.ts";
import { startGateway } from "../support/gateway.ts";
import { mockServer } from "../support/servers.ts";

const sandbox = new PythonSandbox({ tools: { one: () => 1 } });
afterAll(() => sandbox.close());

test("a config that is added to a sandbox still requires its tokens", async () => {
  const token = "a-token-that-is-long-enough-for-a-test";
  await using codemode = new CodeMode({ sandbox, config: { codemode: { http: { tokens: { ci: token } } } } });
  const { url } = await codemode.serveHttp({ host: "127.0.0.1", port: 0 });
  const status = async (headers = {}) => (await fetch(new URL("/metrics", url), { headers })).status;
  expect([await status(), await status({ authorization: `Bearer ${token}` })]).toEqual([401, 200]);
});

test("two host functions of one name are an error, and functions of other names join", async () => {
  await expect(new CodeMode({ sandbox, config: {}, tools: { one: () => 2 } }).execute("1")).rejects.toThrow(
    'Two tools are named "one"',
  );
  await using codemode = new CodeMode({ sandbox, config: {}, tools: { two: () => 2 } });
  expect((await codemode.execute("[await one(), await two()]")).output).toEqual([1, 2]);
});

test("a server named host is reachable beside the host's functions", async () => {
  const codemode = startGateway({ host: mockServer() }, {}, { tools: { one: () => 1 } });
  expect((await codemode.execute("[await one(), (await host.add(a=1, b=1)).sum]")).output).toEqual([1, 2]);
});

test("where a sandbox and an added config both have rules for one caller, both apply", async () => {
  const token = "a-token-that-is-long-enough-for-a-test";
  const denying = (tool: string) => ({ tokens: { ci: token }, policies: { ci: { deny: [`host.${tool}`] } } });
  await using own = new PythonSandbox({ tools: { a: () => 1, b: () => 2, c: () => 3 }, http: denying("a") });
  await using codemode = new CodeMode({ sandbox: own, config: { codemode: { http: denying("b") } } });
  const caller = (await codemode.gateway).executor.caller("ci");
  const tools = (await codemode.gateway).sources.find(({ name }) => name === "host")!.listing()!.tools;
  expect(tools.filter(caller.policy.isVisible).map(({ name }) => name)).toEqual(["c"]);
});

test("an added config brings its restrictions, and nothing that shapes the sandbox", async () => {
  const added = { readOnly: true, approve: "plan", allowNet: true, env: { A: "1" }, maxCalls: 1 };
  await using codemode = new CodeMode({ sandbox, config: { codemode: added } });
  const { settings } = await codemode.gateway;
  expect(settings).toMatchObject({ readOnly: true, approve: "plan", allowNet: [], maxCalls: 10_000 });
  expect(settings.env).toEqual({});
});
