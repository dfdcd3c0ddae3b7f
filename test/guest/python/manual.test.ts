import { expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { serverWithTools } from "../../support/servers.ts";

const tools = ["get_page", "undo_edit"].map((name) => ({ name, inputSchema: { type: "object" } }));
const codemode = startGateway({ wiki: serverWithTools(tools) });
const valueOf = async (code: string) => {
  const { output, error } = await codemode.execute(code);
  return error?.message ?? output;
};

test.each([
  ['"codemode.calls"', "codemode.calls\n\nLists the session's recent calls"],
  ['"codemode.calls[-1].result"', "Each has id, run, server"],
  ["codemode.paginate", "codemode.paginate(tool, "],
  ['"paginate"', "codemode.paginate(tool, "],
  ['"codemode.ToolError"', "A ToolError has server, tool, text, data and status"],
  ['"codemode"', "codemode.save(name, "],
  ['(await codemode.search("page through"))[-1]', "codemode.paginate(tool, "],
  [`'codemode.servers["wiki"]'`, "wiki: 2 tools"],
])("describe(%s)", async (target, text) => {
  expect(await valueOf(`await codemode.describe(${target})`)).toContain(text);
});

test("every public name is described", async () => {
  const code = `[name for name in dir(codemode) if not codemode.describe(f"codemode.{name}").startswith("codemode.")]`;
  expect(await valueOf(code)).toEqual([]);
});

test.each([
  ['"undo"', ["wiki.undo_edit", "codemode.calls"]],
  ['"undo", limit=1', ["wiki.undo_edit"]],
  ['"undo", server="wiki"', ["wiki.undo_edit"]],
  ['"page through"', ["wiki.get_page", "codemode.paginate"]],
  ['"host_path"', ["codemode.host_path"]],
  ['"get page"', ["wiki.get_page"]],
])("search(%s) gives codemode's helpers after the tools", async (args, names) => {
  expect(await valueOf(`[hit.name for hit in await codemode.search(${args})]`)).toEqual(names);
});

test("a helper's hit can be called", async () => {
  expect(await valueOf('(await codemode.search("host_path"))[0](".") == codemode.host_path(".")')).toBe(true);
});
