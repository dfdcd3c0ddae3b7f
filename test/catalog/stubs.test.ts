import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readCatalogs, toTool } from "../../bench/data.ts";
import { stubFiles } from "../../src/catalog/stubs/index.ts";
import { writeStubs } from "../../src/catalog/stubs/write.ts";
import { packageRoot } from "../../src/platform/paths.ts";
import type { ToolSource } from "../../src/core/source.ts";
import { dataFolder, tempFolder } from "../support/folders.ts";
import { integer, object, reachable, source, text, tool } from "./typecheck/sources.ts";

/** What pyright says, as an editor would set it up, of the stubs and of a script beside them. */
async function complaints(sources: ToolSource[], script: string): Promise<string[]> {
  const folder = tempFolder({ "script.py": script, "pyrightconfig.json": { pythonVersion: "3.14" } });
  writeStubs(join(folder, "typings"), stubFiles(reachable(sources), ["team"]));
  const pyright = createRequire(import.meta.url).resolve("pyright/index.js");
  const output = await new Promise<string>((resolve) => {
    execFile(process.execPath, [pyright, "--outputjson"], { cwd: folder }, (_error, stdout) =>
      resolve(stdout),
    );
  });
  const { generalDiagnostics, summary } = JSON.parse(output);
  expect(summary.filesAnalyzed).toBeGreaterThan(sources.length);
  return generalDiagnostics.map(
    ({ file, range, message }: any) => `${file.slice(folder.length + 1)}:${range.start.line + 1} ${message}`,
  );
}

test("stubs of awkward names, schemas and descriptions are valid, and their text stays text", async () => {
  const descriptions = [
    '"""\nleaked: int\n"""',
    'ends in a quote"',
    "ends in a backslash\\",
    '\\N{x} \0 \r \ud800 """"',
  ];
  const names = [
    "list",
    "str",
    "Any",
    "overload",
    "import",
    "2fa",
    "a-b",
    "a.b",
    "getURL",
    "天气",
    "__init__",
    "",
  ];
  const keys = [...names, "self", "more", "arguments", "items", "close", "content", "__x", '"\n'];
  const everyKey = object(Object.fromEntries(keys.map((key) => [key, { type: "array", items: text }])), [
    "getURL",
  ]);
  const tree = {
    ...object({ root: { $ref: "#/$defs/node" }, gone: { $ref: "#/$defs/gone" } }),
    $defs: {
      node: {
        ...object({ children: { type: "array", items: { $ref: "#/$defs/node" } } }),
        additionalProperties: true,
      },
    },
  };
  const tools = [
    ...names.map((name) => tool(name, everyKey, { outputSchema: everyKey })),
    ...descriptions.map((description, at) => {
      const schema = object({ a: { enum: [description], description } });
      return tool(`t${at}`, schema, { description, outputSchema: schema });
    }),
    tool("tree", tree, { outputSchema: tree }),
    tool(
      "choices",
      object({ a: { enum: [1.5, [1]] }, b: { enum: [-1, true, null, 2n ** 70n] }, c: integer }),
    ),
    tool("anything", {}),
  ];
  const sources = [
    ...["odd", "ODD", "../my crm", "天气", "search"].map((name) => source(name, name === "odd" ? tools : [])),
    source("host", [tool("print-it"), tool("list")], { exposure: "functions" }),
  ];
  const script =
    "print(odd.tree().root.children[0].children, 天气, team, print_it(), codemode.output)\nodd.leaked()\n";
  expect(await complaints(sources, script)).toEqual([expect.stringMatching(/^script.py:2 .*"leaked"/)]);
});

test.skipIf(!dataFolder)("the stubs of real catalogs pass pyright", { timeout: 120_000 }, async () => {
  const sources = [...readCatalogs(dataFolder!)].map(([name, tools]) =>
    source(
      name,
      tools.map((listed) => toTool(name, listed)),
    ),
  );
  const script =
    'github.list_issues(owner="o", repo="r", per_page=5)\npostman.get_collection(collection_id=1)\n';
  const lines = (await complaints(sources, script)).map((complaint) => complaint.split(" ")[0]);
  expect(new Set(lines)).toEqual(new Set(["script.py:2"]));
});

test("the stub of the codemode module has every public name of the real one", () => {
  const real = readFileSync(join(packageRoot, "src/guest/python/codemode/__init__.py"), "utf8");
  const names = /__all__ = \[(.*?)\]/s.exec(real)![1]!.match(/\w+/g)!;
  const stub = stubFiles(reachable([])).get("codemode/__init__.pyi")!;
  expect(stub.match(/(?<=^|^def |^class )\w+/gm)).toEqual(expect.arrayContaining(names));
});

test("writing again removes the stubs of servers that are gone, and nothing else", () => {
  const folder = tempFolder({ "codemode/_servers/mine.pyi": "mine: int" });
  writeStubs(folder, stubFiles(reachable([source("old", [])])));
  expect(existsSync(join(folder, "codemode/_servers/_old.pyi"))).toBe(true);
  writeStubs(folder, stubFiles(reachable([])));
  expect(existsSync(join(folder, "codemode/_servers/_old.pyi"))).toBe(false);
  expect(existsSync(join(folder, "codemode/_servers/mine.pyi"))).toBe(true);
});

test("a file of the user's own is not overwritten", () => {
  const folder = tempFolder({ "__builtins__.pyi": "mine: int" });
  expect(() => writeStubs(folder, stubFiles(reachable([])))).toThrow(/not written by codemode.*--out/);
  expect(readFileSync(join(folder, "__builtins__.pyi"), "utf8")).toBe("mine: int");
  expect(existsSync(join(folder, "codemode"))).toBe(false);
});
