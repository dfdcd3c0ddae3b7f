import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { serverGlobal } from "../../src/catalog/discovery/directory.ts";
import { NameTable, pythonName, snakeCase } from "../../src/catalog/names.ts";
import { BUILTINS, KEYWORDS, STANDARD_MODULES } from "../../src/catalog/reserved.ts";
import { Registry } from "../../src/catalog/discovery/registry.ts";
import { ShapeStore } from "../../src/catalog/discovery/shape-store.ts";
import { ListedSource, listingOf, registryOf } from "./discovery/harness.ts";
import { startSandbox, type TestSandbox } from "../support/sandbox.ts";

const globalsOf = (...names: string[]) =>
  registryOf(...names.map((name) => new ListedSource(name))).bindings.map(({ global }) => global);

describe("a server's global", () => {
  test.each([
    ["crm", "crm"],
    ["my crm", "my_crm"],
    ["chrome-devtools", "chrome_devtools"],
    ["1password", "_1password"],
    ["天气", "天气"],
    ["ｆｉｌｅｓ", "files"],
    ["json", "json_mcp"],
    ["time", "time_mcp"],
    ["import", "import_mcp"],
    ["print", "print_mcp"],
    ["codemode", "codemode_mcp"],
    ["__builtins__", "__builtins___mcp"],
    ["🙂", "__mcp"],
  ])("%s is %s", (name, global) => expect(serverGlobal(name)).toBe(global));

  test("goes to an exact name before an alias, whichever comes first", () => {
    expect(globalsOf("my-crm", "my_crm")).toEqual([undefined, "my_crm"]);
    expect(globalsOf("time", "time_mcp")).toEqual([undefined, "time_mcp"]);
  });

  test("goes to neither of two aliases", () => {
    expect(globalsOf("my-crm", "my crm")).toEqual([undefined, undefined]);
  });

  test("is there for a server that its config keeps from loading", async () => {
    const registry = new Registry(
      [],
      [{ server: "my crm", message: "TOKEN is not set." }, { message: "A file is broken." }],
      new ShapeStore(() => {}),
    );
    expect(registry.bindings).toEqual([{ global: "my_crm", server: "my crm" }]);
    await expect(registry.resolve("my crm", "find", false)).rejects.toThrow("TOKEN is not set.");
  });

  test("keeps its array until the globals change", () => {
    const registry = registryOf(new ListedSource("crm"));
    const first = registry.bindings;
    expect(registry.bindings).toBe(first);
    expect(registryOf(new ListedSource("crm", ["other"])).bindings).toEqual(first);
    expect(registryOf(new ListedSource("erp")).bindings).toEqual([{ global: "erp", server: "erp" }]);
  });

  test("bare functions follow their listing, and may hide a builtin but not codemode", () => {
    const host = Object.assign(new ListedSource("host", ["sum", "codemode"]), { exposure: "functions" });
    const registry = registryOf(host);
    expect(registry.bindings.map(({ global }) => global)).toEqual(["sum", "codemode_"]);
    host.known = listingOf("host", ["get-user"]);
    expect(registry.bindings).toEqual([{ global: "get_user", server: "host", tool: "get-user" }]);
    expect(registry.calleeOf(host.known.tools[0]!)).toBe("get_user");
  });
});

test.each([
  ["getHTTPStatus", "get_http_status"],
  ["API-get-user", "api_get_user"],
  ["userIDs", "user_ids"],
  ["Content-Type", "content_type"],
  ["$filter", "filter"],
])("%s in snake case is %s", (name, snake) => expect(snakeCase(name)).toBe(snake));

test("a name's spelling leads back to it alone, whatever its neighbours", () => {
  const name = fc.string({ unit: fc.constantFrom(..."aA1_-. ".split("")), maxLength: 4 });
  const property = fc.property(fc.uniqueArray(name), (names) => {
    const table = new NameTable(names.map((one) => [one, one]));
    for (const one of names) expect(table.matches(table.spelling(one) ?? one)).toEqual([one]);
  });
  fc.assert(property, { seed: 1 });
});

describe("in the real sandbox", () => {
  let python: TestSandbox;
  beforeAll(async () => void (python = await startSandbox()));
  const valueOf = async (code: string) => (await python.run(code)).value?.data;

  test("the reserved names are Python's own", async () => {
    const listed = async (module: string, names: string) =>
      new Set((await valueOf(`import ${module}\n[n for n in ${names} if n[0] != "_"]`)) as string[]);
    expect(await listed("keyword", "keyword.kwlist")).toEqual(KEYWORDS);
    expect(await listed("sys", "sys.stdlib_module_names")).toEqual(STANDARD_MODULES);
    expect(await listed("builtins", "dir(builtins)")).toEqual(
      new Set([...BUILTINS, "True", "False", "None", "codemode"]),
    );
  });

  test("any name gives an identifier that Python reads as written", async () => {
    const names = fc.sample(fc.string({ unit: "grapheme", maxLength: 4 }), { seed: 1, numRuns: 1000 });
    const written = [...names, "a\u200db", "x²", "·", ...KEYWORDS].flatMap((name) => [
      pythonName(name),
      serverGlobal(name),
    ]);
    const code = `import ast\n[n for n in ${JSON.stringify(written)} if not n.isidentifier() or ast.parse(n).body[0].value.id != n]`;
    expect(await valueOf(code)).toEqual([]);
  });
});
