import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { applyPatch } from "diff";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { CallRecord } from "../../../src/core/calls.ts";
import { lineDiff } from "../../../src/platform/line-diff.ts";
import { differ } from "../../../src/runs/plans/diffs/differ.ts";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { filesystemServer } from "../../support/servers.ts";

const numbered = (length: number, word = "line"): string =>
  Array.from({ length }, (_, at) => `${word} ${at + 1}.\n`).join("");

describe("a diff", () => {
  test.each([
    ["a\n", "a", ["\\ The final newline is removed."]],
    ["a", "a\n", ["\\ A final newline is added."]],
    ["a\r\nb\r\n", "a\r\nc\r\n", ["@@ -1,2 +1,2 @@", " a", "-b", "+c"]],
    ["a\r\nb\r\n", "a\nb\n", ["\\ The line ends change from CRLF to LF."]],
    [
      "a\r\n",
      "a\r\nb\n",
      ["@@ -1,1 +1,2 @@", " a", "+b", "\\ The line ends change from CRLF to 1 CRLF and 1 LF."],
    ],
    ["", "a\r\n", ["@@ -0,0 +1,1 @@", "+a", "\\ The new line ends are CRLF."]],
  ])("from %j to %j", (before, after, lines) => expect(lineDiff(before, after)).toEqual(lines));

  test("hides no change, and its hunks lead to the new text", () => {
    const text = fc.string({ unit: fc.constantFrom("a", "b", "\n", "\r\n", "\r"), maxLength: 8 });
    const shows = (a: string, b: string): boolean => lineDiff(a, b)!.length > 0 === (a !== b);
    fc.assert(fc.property(text, text, shows), { seed: 1, numRuns: 1000 });

    const lines = fc.string({ unit: fc.constantFrom("a\n", "b\n", "\n"), maxLength: 20 });
    const leads = (a: string, b: string): boolean =>
      a === b || applyPatch(a, `${lineDiff(a, b)!.join("\n")}\n`) === b;
    fc.assert(fc.property(lines, lines, leads), { seed: 1 });
  });

  test.each([
    ["read_file", "old\n", 1],
    ["get_file_info", "size: 4\n", 0],
    ["get_contents", '{\n"content": "b2xk", "encoding": "base64"}', 0],
  ])("rests only on a file's own text, after %s", (name, text, length) => {
    const call = (tool: object, args: object): CallRecord =>
      ({
        id: 1,
        state: "done",
        tool,
        arguments: args,
        result: { content: [{ type: "text", text }] },
      }) as never;
    const read = call({ server: "git", name, effect: "read" }, { path: "a" });
    const write = call(
      { server: "git", name: "update_file", effect: "write" },
      { path: "a", content: "new\n" },
    );
    expect(differ({ inTime: [read], all: [] }, 100)(write)).toHaveLength(length);
  });

  test("stands for a long field whose old value is known", () => {
    const [before, args] = [
      { fields: { body: "a\nb", title: "x" } },
      { fields: { body: "a\nc", title: "y" } },
    ];
    const write = { tool: { server: "api", name: "edit", effect: "write" }, before, arguments: args };
    expect(differ({ inTime: [], all: [] }, 100)(write as unknown as CallRecord)).toEqual([
      {
        title: 'Change to "fields.body":',
        lines: ["@@ -1,2 +1,2 @@", " a", "-b", "+c"],
        field: ["fields", "body"],
      },
    ]);
  });
});

describe("a plan's diffs of files", () => {
  const data = tempFolder();
  const gateway = startGateway(
    { fs: filesystemServer(data) },
    { mounts: { data: { path: data, mode: "rw" } } },
  );
  const READ = "await fs.read_text_file(path=path)";
  const edit = (oldText: string, newText: string): string =>
    `await fs.edit_file(path=path, edits=${JSON.stringify([{ oldText, newText }])})`;
  const write = (text: string): string => `await fs.write_file(path=path, content=${JSON.stringify(text)})`;

  async function planned(...lines: string[]) {
    writeFileSync(join(data, "a.txt"), numbered(50));
    const code = [`path = ${JSON.stringify(join(data, "a.txt"))}`, ...lines].join("\n");
    const { plan = [] } = await gateway.execute(code, { dryRun: true });
    const diffs = plan.map((each) => each.diffs?.[0]);
    return { plan, diffs, changed: diffs.map((diff) => diff?.lines.filter((line) => line[0] !== " ")) };
  }

  test("have an edit's true line, also after an earlier edit", async () => {
    const { changed } = await planned(
      READ,
      edit("line 40.", "x"),
      edit("line 2.", "a\nb"),
      edit("ne 45", "ft"),
    );
    expect(changed).toEqual([
      ["@@ -37,7 +37,7 @@", "-line 40.", "+x"],
      ["@@ -1,5 +1,6 @@", "-line 2.", "+a", "+b"],
      ["@@ -43,7 +43,7 @@", "-line 45.", "+lift."],
    ]);
  });

  test.each([
    ["was not read", [], "line 40."],
    ["has the text twice", [READ], "line 4"],
    ["was read only in part", ["await fs.read_text_file(path=path, tail=20)"], "line 40."],
    ["may have been replaced", [READ, 'await fs.move_file(source=path + "2", destination=path)'], "line 40."],
    ["was changed by the script", [READ, 'open("/mnt/data/a.txt", "w").write("line 40.")'], "line 40."],
    ["was written by another path", [READ, 'await fs.write_file(path="a.txt", content="")'], "line 40."],
  ])("have no line where the file %s", async (_, earlier, oldText) => {
    const { changed } = await planned(...earlier, edit(oldText, "x"));
    expect(changed.at(-1)).toEqual(["@@", `-${oldText}`, "+x"]);
  });

  test("set a second write against the first, and against the edits since", async () => {
    const { changed, diffs } = await planned(write("a\nb\n"), write("a\nc\n"), edit("a", "z"), write("z\nc"));
    expect(changed[0]).toBeUndefined();
    expect(changed[1]).toEqual(["@@ -1,2 +1,2 @@", "-b", "+c"]);
    expect(diffs[1]?.title).toBe('Change to "content", against the earlier write to that file:');
    expect(changed[3]).toEqual(["\\ The final newline is removed."]);
  });

  test("leave a write without one after an edit whose outcome is not known", async () => {
    const { diffs } = await planned(READ, edit("line", "x"), write("a\n"));
    expect(diffs[1]).toBeUndefined();
  });

  test("say that they are too large", async () => {
    const { diffs } = await planned(READ, write(numbered(1100, "other")));
    expect(diffs[0]?.lines).toEqual(["\\ More than 1,000 lines change, which is too many for a diff."]);
    expect(diffs[0]?.field).toBeUndefined();
  });

  test("show a script's own changes, within a size", async () => {
    const { changed } = await planned(
      'text = open("/mnt/data/a.txt").read()',
      'open("/mnt/data/a.txt", "w").write(text.replace("line 40.", "x").rstrip())',
      'open("/mnt/data/b.txt", "w").write("x\\n" * 3000)',
    );
    expect(changed[0]).toEqual(["@@ -37,7 +37,7 @@", "-line 40.", "+x", "\\ The final newline is removed."]);
    expect(changed[1]?.at(-1)).toBe("\\ The diff is too large: 1,001 more lines are not shown.");
  });

  test("do not list a journal that SQLite made and removed", async () => {
    const { plan } = await planned(
      "import sqlite3",
      'for mode in "delete", "wal":',
      '    db = sqlite3.connect(f"/mnt/data/{mode}.db")',
      '    db.executescript(f"pragma journal_mode={mode}; create table t(a); insert into t values (1)")',
      "    db.close()",
    );
    expect(plan.map(({ tool, arguments: { path } }) => [tool, path])).toEqual([
      ["workspace.create", "/mnt/data/delete.db"],
      ["workspace.create", "/mnt/data/wal.db"],
    ]);
  });
});
