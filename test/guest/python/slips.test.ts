import { describe, expect, test } from "vitest";
import { startCrm } from "./gateway.ts";
import { CORRECTED, FORGIVEN } from "./slips.ts";

const { run, valueOf } = await startCrm();

/** The script as it stands once the reply's advice has been followed to the letter. */
function corrected(script: string, reply: string): string {
  const call = /^\s*Try: (.+)$/m.exec(reply)?.[1];
  if (call) return call;
  const lines = script.split("\n");
  const offers = /^Try line (\d+) as: ([^]*?)(?=\nTry line |\n\n|$(?![^]))/gm;
  for (const [, number, line] of reply.matchAll(offers)) {
    lines[Number(number) - 1] = /^\s*/.exec(lines[Number(number) - 1]!)![0] + line;
  }
  return [/^Add this line first: (.+)$/m.exec(reply)?.[1] ?? "", ...lines].join("\n");
}

describe("a harmless slip works", () => {
  test.each(FORGIVEN)("%s", async (_slip, script, value) => {
    const { error, output, notes, stderr } = await run(script);
    expect({ error: error?.traceback, output, notes, stderr }).toEqual({
      output: value,
      notes: [],
      stderr: "",
    });
  });
});

describe("the error of any other holds a line that works", () => {
  test.each(CORRECTED)("%s", async (_slip, script, says, value) => {
    const { error, reply } = await run(script);
    expect(reply).toContain(says);
    expect(reply).toContain(error?.traceback);
    expect(await valueOf(corrected(script, error!.traceback))).toEqual(value);
  });
});

describe("where no line would do, the error says what there is", () => {
  test.each([
    ['r = await crm.motto()\nr["rows"]', "r is text: 'Customers first'"],
    ["json.loads(await crm.motto())", "The text is not JSON: 'Customers first'"],
    ['await codemode.call_tool("crm.find", {})', "Tools are called on their servers"],
    ['await crm("find")', "crm is a server"],
    ['codemode.servers["sales"]', "The servers are ["],
    ['await workspace.read_file(path="a")', '"mounts" or "outputDir" setting'],
    ["local.total()", 'the "tools" setting'],
    ['await search("motto")', "from codemode import search"],
    ['await codemode.search("motto", top_k=1)', "codemode.search(query, server, limit)"],
    ['await crm.tag_all(rows=[{"full_name": "Bo"}])', 'rows[0].fullName is required; rename "full_name"'],
    ['for row in await crm.read():\n    row["id"]', `["content"] is text: '{"size": 3}'`],
    ["!pip install tabulate", "There is no shell"],
    ['import subprocess\nsubprocess.run(["ls"])', "There is no shell"],
    ["import threading\nthreading.Thread(target=print).start()", "asyncio.gather"],
    ["input()", "A script has no input"],
    ['open("/home/me/notes.txt")', "The sandbox sees only /workspace"],
    ["rows = 1\nprint(customers)", "This session has: "],
  ])("%s", async (script, says) => {
    expect((await run(script)).error?.traceback).toContain(says);
  });
});

test("a main() that is never called gets a note with the line that calls it", async () => {
  const { notes } = await run("async def main():\n    return await crm.motto()");
  expect(await valueOf(notes[0]!.split("send: ")[1]!, { keep: true })).toBe("Customers first");
});

test.each([
  ['row = {"active": 1, "id": 2}; row["inactive"]', '["active"]'],
  ['row = {"address1": 1, "id": 2}; row["address2"]', '["address1"]'],
  ['row = {"min_amount": 1, "id": 2}; row["max_amount"]', '["min_amount"]'],
  ['row = {"title": "t", "owner": {"id": 2}}; row["id"]', '["owner"]["id"]'],
  ["total1 = 5\ntotal2", "as: total1"],
  ["paid_rows = []\nunpaid_rows", "as: paid_rows"],
])("no line is offered for %s that reads another value", async (script, wrong) => {
  const { reply } = await run(script);
  expect(reply).toMatch(/KeyError|NameError/);
  expect(reply).not.toContain(wrong);
});

test("a None that a write leaves out is named in the reply", async () => {
  const { notes } = await run("await crm.save(id=1, state=None)");
  expect(notes).toEqual([expect.stringContaining("crm.save takes no None for state")]);
});
