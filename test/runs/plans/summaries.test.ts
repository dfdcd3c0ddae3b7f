import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { tempFolder } from "../../support/folders.ts";
import { startTracker } from "../../support/tracker.ts";

const outputDir = tempFolder();
const { run } = await startTracker({}, { outputDir });
const withOwnWorkspace = await startTracker();

const EDITS = 'rs = [await api.edit(id=k, title=f"t{k}") for k in (1, 2, 3)]\n';
const LOOP = 'text = ""\nfor k in (1, 2, 3):\n    r = await api.edit(id=k, title=f"t{k}")\n    ';
const KEPT = ["PATCH 1 t1", "PATCH 3 t3"];
const skipping = { ask: () => ({ action: "accept", content: { skip: [2] } }) };

describe("a report on results is one prompt, and shows what was skipped", () => {
  test.each([
    [`${EDITS}" ".join([r.title for r in rs])`, "t1 <skipped> t3"],
    [`${EDITS}"ids " + ",".join(str(r.id) for r in rs)`, "ids 1,<skipped>,3"],
    [`${EDITS}json.dumps([r.id for r in rs], default=str)`, '[1, "<skipped>", 3]'],
    [`${EDITS}f"{dict(sorted(zip('abc', [r.id for r in rs])))}"`, "{'a': 1, 'b': <skipped>, 'c': 3}"],
    [`${LOOP}text += f"{r.id:02}{r.title[:1].upper()!r} "\ntext`, "01'T' <skipped> 03'T' "],
    [`${LOOP}text += r.get("title") + "/" + r.get("url", "-")\ntext`, "t1/-<skipped>/<skipped>t3/-"],
  ])("%j", async (code, withSkip) => {
    const { output } = await run(code, { plan: false });
    expect(await run(code)).toMatchObject({ output, sizes: [3] });
    const skipped = await run(code, skipping);
    expect(skipped).toMatchObject({ error: undefined, writes: KEPT });
    expect(skipped.output.replace("<skipped><skipped>", "<skipped>")).toBe(withSkip);
  });
});

test.each([
  ['"Done: " + ", ".join(f"#{r.id}" for r in rs)', "Done: #1, #2, #3", [4]],
  ['f"{rs[0].id:03} " + rs[1].get("title").upper()', "001 T2", [3, 1]],
])("a write takes %s, unless that holds a skipped result", async (name, sent, sizes) => {
  const code = `${EDITS}await api.post(name=${name})`;
  const approved = await run(code);
  expect(approved.writes.at(-1)).toBe(sent);
  expect(approved.sizes).toEqual(sizes);
  expect(await run(code, skipping)).toMatchObject({ error: undefined, writes: KEPT });
});

test("a number that is added to a text fails as it does without a plan", async () => {
  const code = `${EDITS}await api.post(name="#" + rs[0].id)`;
  const { error, writes } = await run(code, { plan: false });
  expect(error?.message).toContain("TypeError");
  expect(await run(code)).toMatchObject({ error: { message: error?.message }, writes });
});

describe("a script that computes with a skipped result", () => {
  const MAIN = `async def main():\n    ${EDITS}    return max(r.id for r in rs)\n`;

  test.each([
    [2, `${EDITS}total = sum(r.id for r in rs)\nprint(json.dumps({"total": total}))`],
    [2, `${EDITS}for r in rs: print("{} ok".format(r.id))`],
    [3, `${MAIN}print(await main())`],
    [3, `${MAIN}if __name__ == "__main__":\n    asyncio.run(main())`],
  ])("ends well on line %i if only its summary is left: %j", async (line, code) => {
    const { error, reply, writes } = await run(code, skipping);
    expect(error).toBeUndefined();
    expect(writes).toEqual(KEPT);
    expect(reply).toContain(`Line ${line} computes with the result of a skipped write`);
    expect(reply).not.toContain("resume=");
  });

  test.each([
    `${EDITS}n = rs[1].id + 1\napi.post(name="end")`,
    `${EDITS}for r in rs:\n    api.get(id=9)\n    print(r.id + 1)`,
    `${EDITS}n = rs[1].id + 1\nopen("n.txt", "a").write(str(n))`,
    `${EDITS}def tell(): api.post(name="end")\nprint(rs[1].id + 1, tell())`,
    `${MAIN}await main()\nawait api.post(name="end")`,
    `${MAIN}for _ in (1, 2): await main()`,
  ])("fails if work is left: %j", async (code) => {
    expect((await run(code, skipping)).error?.message).toContain("user skipped");
  });
});

describe.each([
  'with open("state.json", "w") as file:\n    json.dump(rs, file)',
  'file = open("state.json", mode="w")\njson.dump(rs, file)\nfile.close()',
])("a file that is overwritten with results by %j", (saving) => {
  test("is asked about once, with its new content", async () => {
    writeFileSync(join(outputDir, "state.json"), "old");
    const { stages } = await run(EDITS + saving);
    expect(stages.map((stage) => stage.map(({ tool }) => tool))).toEqual([
      Array(3).fill("api.edit"),
      ["workspace.change"],
    ]);
    expect(JSON.parse(readFileSync(join(outputDir, "state.json"), "utf8"))).toHaveLength(3);
  });

  test.each([
    ["the user's folder", run],
    ["the default workspace", withOwnWorkspace.run],
  ])("keeps its content in %s if one is skipped", async (_, runThere) => {
    await runThere('Path("state.json").write_text("old")', { plan: false });
    const { error, reply } = await runThere(EDITS + saving, skipping);
    expect(error?.message).toContain("user skipped");
    expect(reply).toContain("not kept: /workspace/state.json");
    expect((await runThere('Path("state.json").read_text()', { plan: false })).output).toBe("old");
  });
});
