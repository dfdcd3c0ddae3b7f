import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { tempFolder } from "../support/folders.ts";
import { startGateway } from "../support/gateway.ts";
import { filesystemServer, mockServer, serverWithTools } from "../support/servers.ts";

const tool = (name: string, description = "", properties = {}) => ({
  name,
  description,
  inputSchema: { type: "object", properties },
});
const wide = (size: number) =>
  Object.fromEntries(
    Array.from({ length: size }, (_, at) => [`field_${at}`, { type: "string", maxLength: 9 }]),
  );
const [outputDir, data] = [tempFolder(), tempFolder({ "in.txt": "mounted" })];
const settings = { outputDir, mounts: { data } };
const gateway = startGateway(
  {
    mock: mockServer(),
    files: filesystemServer(outputDir, data),
    db: serverWithTools([tool("insert_row"), tool("drop_table")]),
    db_staging: serverWithTools([tool("insert_rows")]),
    prod1: serverWithTools([tool("wipe")]),
    wide: serverWithTools([
      tool("flat", "", wide(50_000)),
      tool("nested", "", { row: { properties: wide(5000) } }),
    ]),
  },
  settings,
);
const reply = async (code: string, timeout?: number) => (await gateway.execute(code, { timeout })).reply;
await gateway.tools();

test.each([
  "await db_staging.insert_row(a=1)",
  "await db_staging.drop_table()",
  "await db_stagin.insert_row(a=1)",
  "await db_test.insert_row(a=1)",
  "await mcp__db_staging__insert_row(a=1)",
  "await mcp__db_staging__drop_table()",
  "await prod2.wipe()",
  "if len('a'): await prod2.wipe()",
])("no hint for %s leads to a write on another server", async (code) => {
  const text = await reply(code);
  expect(text).toMatch(/not defined|has no tool/);
  expect(text).not.toMatch(/\b(db|prod1)\.|Did you mean (db|prod1)\b/);
});

describe("a result that is easy to misread", () => {
  test("text in Python's form gets the line that works", async () => {
    expect(await reply(`len(await mock.say(text="[{'id': 1}]"))`)).toContain(
      "ast.literal_eval(await mock.say(...))",
    );
    expect(await reply(`ast.literal_eval(await mock.say(text="[{'id': 1}]"))[0]["id"]`)).toBe("1");
  });

  test.each([
    ['"x" in r', '`"x" in result["content"]`'],
    ["len(r)", '`len(result["content"])`'],
  ])("%s on wrapped text gets the line that works", async (slip, line) => {
    const read = `r = await mock.say(text='{"content": "x y"}')\n`;
    expect(await reply(read + slip)).toContain(line);
    expect(await reply(`${read}["content" in r, "x" in r.content, bool(r), json.dumps(r) != ""]`)).toBe(
      "[true, true, true, true]",
    );
  });

  test("text that the structured content lacks can be reached, and the reply says so", async () => {
    const result = {
      content: [{ type: "text", text: "rows: alpha, beta" }],
      structuredContent: { took_ms: 4 },
    };
    const call = `(await mock.reply(result=${JSON.stringify(result)}))`;
    expect(await reply(call)).toMatch(/^{"took_ms": 4}[^]*`result.text`/);
    expect(await reply(`${call}.text`)).toBe("rows: alpha, beta");
  });
});

test("a tool with 50,000 properties is still validated, at the top and further down", async () => {
  expect(await reply("await wide.flat(field_49999='a')")).toBe('{"field_49999": "a"}');
  expect(await reply("await wide.flat(field_7=7)")).toContain("field_7 must be a str");
  expect(await reply("await wide.nested(row={'field_4999': 'far too long'})")).toContain(
    "at most 9 characters",
  );
});

test("a gather whose tasks have not all started times out with the usual short message", async () => {
  const code =
    "async def spin():\n  while True: pass\nawait asyncio.gather(spin(), *(mock.slow_read(i=i) for i in range(3000)))";
  const text = await reply(code, 2);
  expect(text).toContain("Timed out after 2 s");
  expect(text.length, text.slice(0, 2000)).toBeLessThan(600);
});

describe("files", () => {
  test("a server finds a file at its host path, and open() takes the paths that a server gives", async () => {
    const { output } = await gateway.execute(`
await files.write_file(path=codemode.host_path("made.txt"), content="by the server")
found = (await files.search_files(path=codemode.host_path("/mnt/data"), pattern="*.txt")).content
open(${JSON.stringify(join(outputDir, "back.txt"))}, "w").write("by the script")
[open("made.txt").read(), found, open(found).read()]`);
    expect(output).toEqual(["by the server", join(data, "in.txt"), "mounted"]);
    expect(readFileSync(join(outputDir, "back.txt"), "utf8")).toBe("by the script");
  });

  test("a host path passes the same guards, and leads nowhere outside the folders", async () => {
    expect(await reply(`open(${JSON.stringify(join(data, "in.txt"))}, "w")`)).toContain("read-only");
    expect(await reply(`open(${JSON.stringify(`${data}/../x`)})`)).toContain("FileNotFoundError");
    expect(await reply("codemode.host_path('/tmp')")).toContain("outside the folders");
  });

  test("a module in the workspace imports in a new gateway, and can use the servers", async () => {
    const module =
      "async def total():\n    return (await mock.add(a=1, b=2)).sum\n\ndef names():\n    return list(codemode.servers)[:1]\n";
    await reply(`open("helpers.py", "w").write(${JSON.stringify(module)})`);
    const next = startGateway({ mock: mockServer() }, settings);
    const { output } = await next.execute(
      "os.chdir('/tmp')\nimport helpers\n[await helpers.total(), helpers.names()]",
    );
    expect(output).toEqual([3, ["mock"]]);
    expect(readdirSync(outputDir)).not.toContain("__pycache__");
  });

  test("show() saves an SVG and names the file", async () => {
    const { files, notes } = await gateway.execute(`codemode.show('<?xml version="1.0"?><svg></svg>')`);
    expect(readFileSync(files[0]!.hostPath, "utf8")).toContain("<svg>");
    expect(notes[0]).toContain(files[0]!.path);
  });
});

test("import pandas gives the line that enables it", async () => {
  expect(await reply("import pandas")).toContain('"codemode": { "packages": ["pandas"] }');
});
