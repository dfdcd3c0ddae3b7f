import { expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { serverWithTools } from "../../support/servers.ts";
import { integer, object, string } from "./harness.ts";

const find = {
  name: "find",
  inputSchema: object({ q: string, from: string, "page-size": integer, self: string }),
};
const tool = (name: string) => ({ name, inputSchema: object({ id: integer }) });
const echo = serverWithTools([find, ...["note-add", "note.add", "2fa", "import"].map(tool)]);
const codemode = startGateway({ "my crm": echo, json: echo, 天气: echo });

test.each<[string, unknown]>([
  ['my_crm["note-add"](id=1)', { id: 1 }],
  ['codemode.servers["my crm"]["note.add"](2)', { id: 2 }],
  ["json_mcp._2fa(id=3)", { id: 3 }],
  ["天气.import_(id=4)", { id: 4 }],
  ['my_crm.find(from_="a", page_size=5, self="me", q=None)', { from: "a", "page-size": 5, self: "me" }],
  ['my_crm.find(**{"from": "a", "page-size": 5})', { from: "a", "page-size": 5 }],
  ['my_crm.find({"from": "a", "self": "me"})', { from: "a", self: "me" }],
  ["my_crm.find(page_size=9007199254740993)", { "page-size": 9007199254740993n }],
])("%s reaches the server as its schema has it", async (call, sent) => {
  const { output, error } = await codemode.execute(`await ${call}`);
  expect({ output, error }).toEqual({ output: sent, error: undefined });
});

test("an ambiguous alias runs neither tool", async () => {
  expect((await codemode.execute("await my_crm.note_add(id=1)")).reply).toContain(
    "my_crm.note_add is ambiguous",
  );
});

test.each(['my_crm.fnd(q="x", pagesize=5)', 'my_crm.find("x", pageSize=5)'])(
  "%s is refused with a line that works",
  async (call) => {
    await codemode.execute("await my_crm.find()");
    const { reply, stdout } = await codemode.execute(`print("started")\nawait ${call}`);
    expect(stdout).toBe("");
    const [, line = ""] = /Try: (.*)/.exec(reply) ?? [];
    expect((await codemode.execute(line)).output).toEqual({ q: "x", "page-size": 5 });
  },
);

test("a misspelt option that only shows at run time is held back then", async () => {
  const { error } = await codemode.execute('options = {"page_siz": 5}\nawait my_crm.find(**options)');
  expect(error).toMatchObject({
    code: "validation",
    message: expect.stringContaining("did you mean page_size?"),
  });
});

test("a result's shape is shown once the tool has been called", async () => {
  const { output } = await codemode.execute(
    'await json_mcp.import_(id=1)\nawait codemode.describe("json.import")',
  );
  expect(output).toContain('Returns: {"id": int}');
});

test.each(["10.0", "12345678901234567.89"])("no text is offered in place of the float %s", async (float) => {
  const { reply } = await codemode.execute(`await my_crm.find(q=${float})`);
  expect(reply).toMatch(/Nothing was run[^]*q must be a str/);
  expect(reply).not.toContain("Try:");
});

test("a whole float passes the check before the run where an integer is wanted", async () => {
  expect((await codemode.execute("await my_crm.find(page_size=5.0)")).output).toEqual({ "page-size": 5 });
});
