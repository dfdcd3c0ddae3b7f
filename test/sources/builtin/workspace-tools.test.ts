import { readFileSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { FIXED_LIMITS } from "../../../src/core/limits.ts";
import type { CallContext } from "../../../src/core/source.ts";
import { workspaceTools } from "../../../src/sources/builtin/workspace/tools.ts";
import { openWorkspace } from "../../services/files/support.ts";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";

const outputDir = tempFolder({ "notes.txt": "TODO: here\n", "data.json": '{"a":1}' });
const repo = tempFolder({
  "main.py": "# TODO: one\r\npass\r\n# todo: two\r\n",
  "src/deep/lib.py": "x = 1  # TODO\n",
  ".git/config": "TODO",
  "picture.png": "TODO\0",
  huge: "TODO",
});
const odd = tempFolder({
  bom: "\uFEFFdéjà",
  utf16: Buffer.from("\uFEFFdéjà", "utf16le"),
  latin1: Buffer.from("déjà", "latin1"),
  lateLatin1: Buffer.from(`${"plain\n".repeat(10_000)}déjà`, "latin1"),
  lateUtf8: `${"plain\n".repeat(10_000)}déjà\n${"é".repeat(500)}`,
  slow: `${"a".repeat(100)}!`,
  many: "-\n".repeat(FIXED_LIMITS.searchResults + 1),
});
truncateSync(join(repo, "huge"), FIXED_LIMITS.builtinFileBytes + 1);
symlinkSync(tempFolder({ "secret.py": "TODO" }), join(repo, "outside"));
const { view } = openWorkspace({
  outputDir,
  maxDiskWrite: 1,
  mounts: [
    { name: "repo", path: repo, mode: "overlay" },
    { name: "odd", path: odd, mode: "ro" },
  ],
});
const source = workspaceTools("workspace");

/** The tool's data, or a rejection with the text of its refusal. */
async function call(name: string, args: Record<string, string> = {}, signal = new AbortController().signal) {
  const tool = source.listing()!.tools.find((each) => each.name === name)!;
  const result = await source.call(tool, args, { workspace: view, signal } as CallContext);
  if (result.isError) throw new Error(`refused: ${result.content[0]!.text as string}`);
  return result.structuredContent;
}

test.each(["bom", "utf16", "latin1"])("read_file reads a file saved as %s", async (name) => {
  expect(await call("read_file", { path: `/mnt/odd/${name}` })).toBe("déjà");
});

test.each([
  ["absent", "no such file"],
  ["/mnt/repo/src", "is a folder"],
  ["/mnt/repo/picture.png", "not text"],
  ["/mnt/repo/huge", "too large"],
  ["/mnt/repo/outside/secret.py", "leaves its mount"],
  ["../elsewhere", "outside the folders"],
])("read_file refuses %s", async (path, reason) => {
  await expect(call("read_file", { path })).rejects.toThrow(new RegExp(`^refused: .*${reason}`));
});

test("write_file makes folders and replaces the content, unless it is refused", async () => {
  const path = "new/folder/a.md";
  await call("write_file", { path, content: "a long first text" });
  expect(await call("write_file", { path, content: "é" })).toEqual({ path, bytes: 2 });
  await expect(call("write_file", { path, content: "x".repeat(2 ** 21) })).rejects.toThrow('"maxDiskWrite"');
  expect(readFileSync(join(outputDir, path), "utf8")).toBe("é");
  await expect(call("write_file", { path: ".git/hooks/x", content: "" })).rejects.toThrow("is protected");
});

test("list_dir and file_exists also know the folders above the mounts", async () => {
  expect(await call("list_dir", { path: "/mnt" })).toEqual(["files/", "odd/", "repo/"]);
  expect(await call("list_dir", { path: "/mnt/repo/src" })).toEqual(["deep/"]);
  const paths = ["/mnt", "notes.txt", "absent/a", "/mnt/repo/outside/secret.py"];
  expect(await Promise.all(paths.map((path) => call("file_exists", { path })))).toEqual([
    true,
    true,
    false,
    false,
  ]);
});

describe("searches", () => {
  test.each([
    [{ pattern: "*.txt" }, ["notes.txt"]],
    [{ pattern: "*.py", path: "/mnt" }, ["/mnt/repo/main.py", "/mnt/repo/src/deep/lib.py"]],
    [{ pattern: "src/**/*.py", path: "/mnt/repo" }, ["/mnt/repo/src/deep/lib.py"]],
    [{ pattern: "/mnt/repo/*.py" }, ["/mnt/repo/main.py"]],
  ])("search_files %j", async (args, paths) => {
    expect(await call("search_files", args)).toEqual(paths);
  });

  test("search_content passes over .git, links, and binary files of any size", async () => {
    expect(await call("search_content", { pattern: "TODO", path: "/mnt/repo" })).toEqual([
      { file: "/mnt/repo/main.py", line: 1, text: "# TODO: one" },
      { file: "/mnt/repo/src/deep/lib.py", line: 1, text: "x = 1  # TODO" },
    ]);
  });

  test.each(["bom", "utf16", "latin1", "lateLatin1", "lateUtf8"])(
    "search_content finds an accent in a file saved as %s",
    async (name) => {
      const hits = await call("search_content", { pattern: "déjà", path: `/mnt/odd/${name}` });
      expect(hits).toMatchObject([{ text: "déjà" }]);
    },
  );

  test("search_content takes one file, and a pattern in Python's spelling", async () => {
    const args = { pattern: String.raw`(?i)\A\# TODO: (?P<word>t\w+)\Z`, path: "/mnt/repo/main.py" };
    expect(await call("search_content", args)).toMatchObject([{ line: 3 }]);
  });

  test.each([
    [{ pattern: "(" }, "Invalid regular expression"],
    [{ pattern: "-", path: "/mnt/odd" }, "Narrow its pattern"],
    [{ pattern: "x", path: "absent" }, "no such file"],
  ])("search_content refuses %j", async (args, reason) => {
    await expect(call("search_content", args)).rejects.toThrow(reason);
  });

  test("a pattern that never ends is given up, and can be cancelled, while other calls are served", async () => {
    const args = { pattern: "^(a+)+$", path: "/mnt/odd/slow" };
    const controller = new AbortController();
    const searches = [call("search_content", args), call("search_content", args, controller.signal)];
    const ends = Promise.allSettled(searches);
    expect(await call("file_exists", { path: "notes.txt" })).toBe(true);
    controller.abort();
    expect(await ends).toMatchObject([
      { reason: { message: expect.stringContaining("takes too long") } },
      { reason: { code: "cancelled" } },
    ]);
  });
});

test("in a script, the built-ins and open() see one overlay, and JSON text stays text", async () => {
  const root = tempFolder({ "a.json": "[1]" });
  const gateway = startGateway({}, { mounts: { m: { path: root, mode: "overlay" } } });
  const { output, error, files } = await gateway.execute(`
from pathlib import Path
await workspace.write_file("/mnt/m/a.json", "[2]")
Path("/mnt/m/b.json").write_text(Path("/mnt/m/a.json").read_text())
[await workspace.read_file("/mnt/m/b.json"), await workspace.list_dir("/mnt/m"), await workspace.file_exists("x")]`);
  expect([error, output]).toEqual([undefined, ["[2]", ["a.json", "b.json"], false]]);
  expect(files).toMatchObject([{ kind: "modified" }, { kind: "created" }]);
  expect(readFileSync(join(root, "a.json"), "utf8")).toBe("[1]");
});
