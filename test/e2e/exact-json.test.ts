// JSON keeps its digits and its order of keys between a script and whatever it calls.
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import type { ExecuteOptions } from "../../src/index.ts";
import { LegacyServer, serve } from "../sources/mcp/web.ts";
import { codemode } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { startGateway } from "../support/gateway.ts";
import { fixtureServer } from "../support/servers.ts";

const PYTHON = '{"2025": 1.0, "2024": 2, "__proto__": {"9": -0.0, "a": 1e21, "1": 1e-07}}';
const JSON_TEXT = '{"2025":1.0,"2024":2,"__proto__":{"9":-0.0,"a":1e+21,"1":1e-07}}';
const REPR = "{'2025': 1.0, '2024': 2, '__proto__': {'9': -0.0, 'a': 1e+21, '1': 1e-07}}";
const LONG = "12345678901234567.89";

const overHttp = new LegacyServer();
const posted: string[] = [];
const web = await serve(async (request, response) => {
  if (request.headers["mcp-session-id"] === undefined || request.method !== "POST")
    return overHttp.handle(request, response);
  const body = await text(request);
  const { id, method } = JSON.parse(body);
  if (id === undefined) return response.writeHead(202).end();
  posted.push(body);
  const result =
    method === "tools/list"
      ? '{"tools":[{"name":"save","inputSchema":{"type":"object"}}]}'
      : `{"content":[],"structuredContent":${JSON_TEXT}}`;
  response.writeHead(200, { "content-type": "application/json" });
  return response.end(`{"jsonrpc":"2.0","id":${id},"result":${result}}`);
});

const SEEN = `from decimal import Decimal
def main(v: dict, amount: Decimal):
    return {"seen": repr([v, amount]), "v": v}
`;
const folder = tempFolder({ "scripts/seen.py": SEEN, "local.py": SEEN });
const raw = fixtureServer("verbatim.mjs");
const gateway = startGateway(
  { raw, web: { url: `${web.origin}/mcp` } },
  {
    scripts: [join(folder, "scripts")],
    tools: { seen: { entrypoint: `${join(folder, "local.py")}:main` } },
    policy: { deny: [{ tool: "raw.guarded", args: { level: 1 } }] },
  },
  { tools: { inspect: { handler: (value: unknown) => JSON.stringify(value) } } },
);

async function run(code: string, options: ExecuteOptions = {}) {
  const { outputText, error, reply } = await gateway.execute(code, options);
  expect(error, reply).toBeUndefined();
  return outputText;
}

const reply = (outcome: string, tool = "reply") => `raw.${tool}(**{"with": ${JSON.stringify(outcome)}})`;
const structured = (json: string) => reply(`"result":{"content":[],"structuredContent":${json}}`);
const inText = (json: string) =>
  reply(`"result":${JSON.stringify({ content: [{ type: "text", text: json }] })}`);

test.each([
  [PYTHON, JSON_TEXT],
  [
    '[Decimal("1.10"), Decimal("2.00"), Decimal("0.00000001"), Decimal("1E+2")]',
    "[1.10,2.00,0.00000001,100]",
  ],
  [`[Decimal("${LONG}"), Decimal("1e400"), 2**70, 1e16]`, `[${LONG},1E+400,1180591620717411303424,1e+16]`],
  ['["1.0", "\\uf8ffdecimal:1.0"]', '["1.0","\uF8FFdecimal:1.0"]'],
])("a server gets %s as it was written", async (value, sent) => {
  expect(await run(`raw.got(v=${value})`)).toBe(`got {"v":${sent}}`);
});

test("keys stay in their order at the top of a call too", async () => {
  expect(await run('raw.got({"2025": 1.0, "a": 3, "2024": 2})')).toBe('got {"2025":1.0,"a":3,"2024":2}');
});

test("a script's value shows a long decimal of a result as it came", async () => {
  expect(await run(structured(`{"sum":${LONG}}`))).toBe(`{"sum": ${LONG}}`);
});

test("structured content and `codemode.calls` have them too, and the next call gets the same", async () => {
  const code = `r = raw.echo(v=${PYTHON})
"\\n".join([repr(r.v), repr(codemode.calls[-1].arguments.v), repr(codemode.calls[-1].result.v), raw.got(v=r.v)])`;
  expect((await run(code)).split("\n")).toEqual([REPR, REPR, REPR, `got {"v":${JSON_TEXT}}`]);
});

test("over HTTP they are kept both ways", async () => {
  expect(await run(`repr(web.save(v=${PYTHON}))`)).toBe(REPR);
  expect(posted.at(-1)).toContain(`"arguments":{"v":${JSON_TEXT}}`);
});

test.each([
  ["structured content", structured],
  ["text", inText],
  ["a long text", (json: string) => inText(json + " ".repeat(500))],
])("a number in %s that no float holds is passed on with its digits", async (_where, call) => {
  const code = `r = ${call(`[${LONG},1e400,0.5,19.90]`)}
assert isinstance(r[0], float) and r[0] / 2 == ${LONG} / 2 and Decimal(str(r[0])) == Decimal("${LONG}")
assert type(r[2]) is type(r[3]) is float
raw.got(v=copy.deepcopy(r))`;
  expect(await run(`import copy\n${code}`)).toBe(`got {"v":[${LONG},1e400,0.5,19.9]}`);
});

test.each([
  `"result":{"isError":true,"content":[],"structuredContent":${JSON_TEXT}}`,
  `"result":${JSON.stringify({ isError: true, structuredContent: {}, content: [{ type: "text", text: JSON_TEXT }] })}`,
  `"error":{"code":-1.0,"message":"No.","data":${JSON_TEXT}}`,
])("the data of the error %s has them", async (outcome) => {
  const code = `try: ${reply(outcome)}\nexcept codemode.ToolError as error: data = error.data\nrepr(data)`;
  expect(await run(code)).toBe(REPR);
});

test.each([
  ["reply", '[{"id": 1}]', "[{'id': 1}]"],
  ["reply", "id,name", "'id,name'"],
  ["reply", "", "{}"],
  ["declared", '{"id": 1}', "{'id': 1}"],
  ["declared", "Nothing found.", "{}"],
])("%s with empty structured content beside the text %j gives %s", async (tool, said, expected) => {
  const result = { structuredContent: {}, content: [{ type: "text", text: said }] };
  expect(await run(`repr(${reply(`"result":${JSON.stringify(result)}`, tool)})`)).toBe(expected);
});

test("a schema and a rule take 1.0 for the number 1, and an integer parameter gets an integer", async () => {
  expect(await run('raw.typed(count=10 / 2, price=2.0, rows=[{"id": Decimal("7.00"), "size": 7.0}])')).toBe(
    'got {"count":5,"price":2.0,"rows":[{"id":7,"size":7.0}]}',
  );
  const refusal = async (code: string) => (await gateway.execute(`x = 1.0\n${code}`)).error?.message;
  expect(await refusal("raw.typed(price=-x)")).toContain("price must be at least 0");
  expect(await refusal("raw.typed(name=x)")).toContain("name must be a str");
  expect(await refusal("raw.guarded(level=x)")).toMatch(/the policy denies.*Only the user can change that/);
});

test.each(["local.seen", "scripts.seen"])("%s gets them, and gives them back", async (tool) => {
  for (const amount of ["1.10", LONG]) {
    const code = `r = ${tool}(v=${PYTHON}, amount=Decimal("${amount}"))\nr.seen + repr(r.v)`;
    expect(await run(code)).toBe(`[${REPR}, Decimal('${amount}')]${REPR}`);
  }
});

test("a program that uses the library gets plain numbers", async () => {
  const value = '{"2": 1.0, "1": 0.5}';
  const plain = { 1: 0.5, 2: 1 };
  expect(await run(`"got " + inspect(${value})`)).toBe(`got ${JSON.stringify(plain)}`);
  expect((await gateway.execute(value)).output).toEqual(plain);
  const { plan } = await gateway.execute(`raw.got(v=${value})`, { dryRun: true });
  expect(structuredClone(plan)).toMatchObject([{ arguments: { v: plain } }]);
});

test("a plan shows what it then sends, also where a result fills it in", async () => {
  const questions: any[] = [];
  const code = `r = raw.echo(v=${PYTHON}, n=3.0, long=Decimal("${LONG}"))
sent = [raw.got(v=r.v, long=r.long), raw.got(text=f"{r.v} {r.long}"), raw.typed(count=r.n)]
"\\n".join(sent)`;
  const sent = await run(code, {
    plan: true,
    ask: (question) => (questions.push(question), { action: "accept" }),
  });
  expect(sent.split("\n")).toEqual([
    `got {"v":${JSON_TEXT},"long":${LONG}}`,
    `got {"text":"${REPR} ${LONG}"}`,
    'got {"count":3}',
  ]);
  expect(questions).toHaveLength(1);
  expect(questions[0].message).toContain(JSON_TEXT);
  expect(questions[0].approval.plan[0].arguments.n).toBe(3);
});

test("the store and `--json` keep them, and a retry knows a call however its numbers are written", async () => {
  const cwd = tempFolder({ "c.json": { mcpServers: { raw } } });
  const cli = async (...args: string[]) => (await codemode([...args, "--json"], { cwd })).stdout;
  const script = (...args: string[]) => cli("run", "--config", "c.json", ...args);
  const compact = (json: string) => json.replaceAll(/\s/g, "");

  const { id } = JSON.parse(await script("-c", `raw.echo(v=${PYTHON})\n1 / 0`));
  expect(compact(await cli("runs", id))).toContain(`"arguments":{"v":${JSON_TEXT}}`);
  // Only a replay can answer these arguments with the first ones.
  const rewritten = '{"2024": 2.0, "2025": 1, "__proto__": {"1": 1e-7, "9": 0, "a": 1e21}}';
  const retry = await script("--resume", id, "-c", `raw.echo(v=${rewritten})`);
  expect(compact(retry)).toContain(`"output":{"v":${JSON_TEXT}}`);
});
