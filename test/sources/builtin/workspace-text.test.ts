import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FIXED_LIMITS } from "../../../src/core/limits.ts";
import type { CallContext } from "../../../src/core/source.ts";
import { compilePattern } from "../../../src/sources/builtin/workspace/python-regex.ts";
import { workspaceTools } from "../../../src/sources/builtin/workspace/tools.ts";
import { openWorkspace } from "../../services/files/support.ts";
import { tempFolder } from "../../support/folders.ts";

const hex = (digits: string) => Buffer.from(digits, "hex");
const decomposed = (text: string) => text.normalize("NFD");
const ENCODED = [
  ["Shift_JIS", "こんにちは", "82b182f182c982bf82cd"],
  ["Shift_JIS", "id,name\n1,田中\n", "69642c6e616d650a312c936392860a"],
  ["Shift_JIS", "名前,住所\n", "96bc914f2c8f5a8f8a0a"],
  ["GB18030", "姓名,地址\n", "d0d5c3fb2cb5d8d6b70a"],
  ["windows-1251", "Привет, это файл", "cff0e8e2e5f22c20fdf2ee20f4e0e9eb"],
] as const;
const WESTERN = [
  ["“Größe” – it’s €5…", "934772f6df65942096206974927320803585"],
  ["«\u00a0Été\u00a0»… ação", "aba0c974e9a0bb852061e7e36f"],
  ["————", "97979797"],
] as const;
const LINE = `${"-".repeat(999)}\n`;
const lineCount = Math.ceil(FIXED_LIMITS.builtinFileBytes / LINE.length) + 5;

const outputDir = tempFolder({
  ...Object.fromEntries(ENCODED.map(([, , digits]) => [`encoded/${digits}`, hex(digits)])),
  ...Object.fromEntries(WESTERN.map(([, digits]) => [`western/${digits}`, hex(digits)])),
  [decomposed("año/résumé.txt")]: decomposed("un café\n"),
  "large/log": `first\n${LINE.repeat(lineCount)}\0\nlast`,
  "one-line/dump": "x".repeat(FIXED_LIMITS.builtinFileBytes + 1),
  "picture.png": "a\0",
});
const { view } = openWorkspace({ outputDir });
const source = workspaceTools("workspace");

async function call(name: string, args: Record<string, string>) {
  const tool = source.listing()!.tools.find((each) => each.name === name)!;
  const { signal } = new AbortController();
  const result = await source.call(tool, args, { workspace: view, signal } as CallContext);
  if (result.isError) throw new Error(result.content[0]!.text as string);
  return result.structuredContent;
}

test.each(ENCODED)("read_file names %s for %j, and reads it once told", async (encoding, text, digits) => {
  const path = `encoded/${digits}`;
  await expect(call("read_file", { path })).rejects.toThrow(encoding);
  expect(await call("read_file", { path, encoding })).toBe(text);
});

test.each(WESTERN)("read_file still takes %j for Windows-1252", async (text, digits) => {
  expect(await call("read_file", { path: `western/${digits}` })).toBe(text);
});

test("an encoding may have Python's name, and a wrong one is refused", async () => {
  const path = `encoded/${ENCODED[0][2]}`;
  expect(await call("read_file", { path, encoding: "cp932" })).toBe("こんにちは");
  expect(await call("read_file", { path: "picture.png", encoding: "utf-16-le" })).toBe("a");
  await expect(call("read_file", { path, encoding: "utf_8" })).rejects.toThrow("not text in utf_8");
  await expect(call("read_file", { path, encoding: "runes" })).rejects.toThrow('"runes" is not known');
});

test("search_content needs the encoding only where the answer depends on it", async () => {
  const path = "encoded";
  expect(await call("search_content", { pattern: "name", path })).toMatchObject([{ text: "id,name" }]);
  for (const pattern of ["田中", "^1,"]) {
    await expect(call("search_content", { pattern, path })).rejects.toThrow("Name its encoding");
    const hits = await call("search_content", { pattern, path, encoding: "shift_jis" });
    expect(hits).toMatchObject([{ line: 2, text: "1,田中" }]);
  }
});

test.each([
  { pattern: "résumé*" },
  { pattern: "r?sum?.txt" },
  { pattern: decomposed("résumé*") },
  { pattern: "*", path: "año" },
  { pattern: "/workspace/año/*" },
])("search_files %j finds a decomposed name", async (args) => {
  const stored = expect.stringContaining(decomposed("año/résumé.txt"));
  expect(await call("search_files", args)).toEqual([stored]);
});

test("the other tools find decomposed names and text too", async () => {
  const path = "año/résumé.txt";
  expect(await call("file_exists", { path })).toBe(true);
  expect(await call("list_dir", { path: "año" })).toHaveLength(1);
  expect(await call("search_content", { pattern: "café$", path })).toHaveLength(1);
  await call("write_file", { path, content: "new" });
  expect(await call("read_file", { path: decomposed(path) })).toBe("new");
  expect(readdirSync(join(outputDir, decomposed("año")))).toHaveLength(1);
});

test("search_content reads a large file to its end, or says that it cannot", async () => {
  const hits = await call("search_content", { pattern: "st$", path: "large" });
  expect(hits).toMatchObject([{ line: 1 }, { line: lineCount + 3 }]);
  await expect(call("search_content", { pattern: "x", path: "one-line" })).rejects.toThrow("dump has a line");
  await expect(call("search_content", { pattern: "a", path: "picture.png" })).rejects.toThrow("not text");
});

test.each([
  [String.raw`caf\w`, "café", "café"],
  [String.raw`\bna\b`, "naïve", undefined],
  [String.raw`\B\w+`, "élan", "lan"],
  [String.raw`\d+\D`, "٤٢x", "٤٢x"],
  [String.raw`\W`, "é!", "!"],
  [String.raw`[\w\-.]+\@`, "zoë-b.c@", "zoë-b.c@"],
  [String.raw`[^\W\d_]+`, "4_été2", "été"],
  [String.raw`[\W_]+`, "é_-é", "_-"],
  [String.raw`{"\w{,2}"}]`, '{"é"}]', '{"é"}]'],
  [String.raw`\\w\p{Lu}{2}`, "\\wÉÉ", "\\wÉÉ"],
])("the pattern %s finds in %j what Python does", (pattern, text, found) => {
  expect(compilePattern(pattern).exec(text)?.[0]).toBe(found);
});
