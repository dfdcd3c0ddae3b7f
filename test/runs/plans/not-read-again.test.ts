// Some reads cost money, run a script or write a file, so a plan's checks must not make them again.
import { expect, test } from "vitest";
import { startEndpoint } from "../../sources/builtin/llm/endpoint.ts";
import { tempFolder } from "../../support/folders.ts";
import { startTracker } from "../../support/tracker.ts";

const endpoint = await startEndpoint();
const scripts = tempFolder({
  "lookup.py": `async def main(id: int):\n    """Looks up."""\n    print("ran")\n    return {"id": id}\n`,
});
const { run, issues, origin } = await startTracker(
  {},
  { scripts: [scripts], llm: { baseUrl: endpoint.baseUrl, model: "small" } },
);

test("a model is asked once, and a saved script runs once", async () => {
  endpoint.plan("one", "two");
  const { error, stdout, writes, sizes } = await run(`for k in (1, 2):
    found = await scripts.lookup(id=k)
    await api.edit(id=found.id, title=await codemode.ask_llm("Name it"))`);
  expect({ error, stdout, writes, sizes }).toEqual({
    stdout: "ran\nran\n",
    writes: ["PATCH 1 one", "PATCH 2 two"],
    sizes: [2],
  });
  expect(endpoint.requests).toHaveLength(2);
});

/** Someone edits issue 2 while the user looks at the plan that has the script's last write. */
function ask({ approval }: any) {
  if (JSON.stringify(approval.plan).includes("last")) issues.set(2, { id: 2, title: "theirs" });
  return { action: "accept" };
}

test.each([
  ["between writes", 'await api.edit(id=1, title="a")', 3, [1, 1]],
  ["of the record that a write changes", "", 2, [1]],
])("a download %s keeps its file", async (_, before, id, sizes) => {
  const code = `${before}\nawait api.get(id=2, save_to="two.json")\nawait api.edit(id=${id}, title="last")`;
  expect((await run(code)).sizes).toEqual(sizes);
  expect((await run(code, { ask })).error).toBeUndefined();
  expect((await run('json.load(open("two.json"))["title"]')).output).toBe("t2");
});

test("a raw request is not sent again", async () => {
  const { error, reply } = await run(
    `from pyodide.http import pyfetch
await pyfetch("${origin}/issues/2")
await pyfetch("${origin}/issues/2", method="PATCH", body='{"title": "last"}')`,
    { ask },
  );
  expect(error).toBeUndefined();
  expect(reply).not.toContain("theirs");
});
