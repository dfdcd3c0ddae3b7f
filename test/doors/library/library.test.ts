import { readFileSync } from "node:fs";
import { join } from "node:path";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { afterAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { CodeMode, type Json, PythonSandbox } from "../../../src/index.ts";
import { tempFolder } from "../../support/folders.ts";
import { mockServer } from "../../support/servers.ts";

describe("PythonSandbox", () => {
  const logged: string[][] = [];
  const sandbox = new PythonSandbox({
    globals: { team: "core" },
    env: { REGION: "eu" },
    log: (level, text) => logged.push([level, text]),
    tools: {
      add: (a: number, b: number) => a + b,
      later: async (...args: Json[]) => ({ args, when: new Date(0), tags: new Set(["a"]) }),
      greet: {
        schema: { type: "object", properties: { name: { type: "string" } }, required: ["name"] },
        handler: ({ name }: { name: string }) => `hello ${name}`,
      },
      explode: (kind: string) => {
        if (kind === "file") readFileSync("/no/such/file");
        if (kind === "range") throw new RangeError("too far");
        throw Object.assign(new Error("boom"), { name: kind });
      },
    },
    proxyTools: { db: (path, args, kwargs) => ({ path, args, kwargs }) },
  });
  afterAll(() => sandbox.close());

  test("gives the value as data, and streams output with levels", async () => {
    const result = await sandbox.execute(
      'import os, sys\nprint(team)\nprint("careful", file=sys.stderr)\ncodemode.log("step")\n[os.environ["REGION"], 2**70]',
    );
    expect(result).toMatchObject({
      output: ["eu", 2n ** 70n],
      stdout: "core\n",
      files: [],
      error: undefined,
    });
    expect(logged).toEqual([
      ["info", "core"],
      ["warning", "careful"],
      ["info", "step"],
    ]);
  });

  test("makes sync and async functions Python globals", async () => {
    const { output } = await sandbox.execute(
      '[add(1, 2), await add(3, 4), await later(1, k="v"), greet("you")]',
    );
    const later = { args: [1, { k: "v" }], when: "1970-01-01T00:00:00.000Z", tags: ["a"] };
    expect(output).toEqual([3, 7, later, "hello you"]);
  });

  test("checks a function's schema", async () => {
    expect((await sandbox.execute("greet(name=int('1'))")).error).toMatchObject({ code: "validation" });
  });

  test.each([
    ["range", "ValueError"],
    ["file", "FileNotFoundError"],
    ["TypeError", "TypeError"],
    ["KeyError", "KeyError"],
    ["Error", "RuntimeError"],
    ["SomethingElse", "RuntimeError"],
  ])("a function's %s error is a %s", async (kind, type) => {
    const { output } = await sandbox.execute(
      `try: explode("${kind}")\nexcept ${type}: caught = True\ncaught`,
    );
    await sandbox.execute("del caught");
    expect(output).toBe(true);
  });

  test("hands a proxy the attribute path, args and kwargs", async () => {
    const { output } = await sandbox.execute("await db.users.find(1, active=True)");
    expect(output).toEqual({ path: ["users", "find"], args: [1], kwargs: { active: true } });
  });

  test("takes uploads, and lists the files that a run made", async () => {
    const folder = tempFolder({ "a.txt": "A" });
    expect(await sandbox.uploadFiles([join(folder, "a.txt")])).toEqual(["/mnt/files/a.txt"]);
    const code =
      'from pathlib import Path\nPath("out.txt").write_text("".join(p.read_text() for p in sorted(Path("/mnt/files").iterdir())))';
    const { files } = await sandbox.execute(code, { files: { "b.txt": "B" } });
    expect(files).toMatchObject([{ path: "/workspace/out.txt", kind: "created" }]);
    expect(readFileSync(files[0]!.hostPath, "utf8")).toBe("AB");
  });

  test.each([["a.csv"], [{ a: 1 }], [[{ name: "a" }]], [new Map()]])(
    "refuses the upload %j",
    async (files) => {
      await expect(sandbox.uploadFiles(files as never)).rejects.toThrow("Pass a list of paths");
    },
  );

  test("gives a failure as a typed error", async () => {
    const { error } = await sandbox.execute("\nint('x')");
    expect(error).toBeInstanceOf(Error);
    expect(error).toMatchObject({
      code: "script",
      type: "ValueError",
      traceback: expect.stringContaining("line 2"),
    });
  });

  test("lends itself to a CodeMode, whose servers come and go while the variables stay", async () => {
    const counter = new McpServer({ name: "counter", version: "1.0.0" });
    counter.registerTool("double", { inputSchema: { n: z.number() } }, ({ n }) => ({
      content: [{ type: "text", text: JSON.stringify({ n: n * 2 }) }],
    }));
    await sandbox.execute("kept = 20");
    {
      const config = { mcpServers: { mock: mockServer() }, codemode: { policy: { deny: ["mock.set"] } } };
      await using codemode = new CodeMode({ config, sandbox, servers: { counter } });
      const { output } = await codemode.execute(
        "total = (await mock.add((await counter.double(kept)).n, add(1, 1))).sum",
      );
      expect(output).toBe(42);
      expect((await codemode.execute("await mock.set(v=1)")).error?.code).toBe("policy");
    }
    expect((await sandbox.execute("total")).output).toBe(42);
    expect((await sandbox.execute("await mock.get()")).error).toBeDefined();
  });
});

test("an entrypoint that is added later is protected, and costs no variable or upload", async () => {
  const cwd = tempFolder({ "tools.py": "def one(): return 1" });
  await using sandbox = new PythonSandbox({ outputDir: cwd });
  await sandbox.execute('kept = 20\nopen("a", "w").close()', { files: { "b.txt": "B" } });
  await using codemode = new CodeMode({ config: {}, cwd, sandbox, tools: ["tools.py:one"] });
  expect((await codemode.execute('[kept, open("/mnt/files/b.txt").read()]')).output).toEqual([20, "B"]);
  expect((await codemode.execute('open("tools.py", "w")')).reply).toContain("is protected");
});

test("tools may come as a list, and a disposed sandbox runs nothing", async () => {
  const twice = (n: number) => n * 2;
  let kept: PythonSandbox;
  {
    await using sandbox = new PythonSandbox({ tools: [twice, { name: "one", handler: () => 1 }] });
    expect((await sandbox.execute("twice(one())")).output).toBe(2);
    kept = sandbox;
  }
  expect((await kept.execute("1")).error?.message).toContain("has been closed");
});

test.each([
  [{ tools: [() => 1] }, /no name/],
  [{ timeot: 1 }, /timeot[^]*timeout/],
  [{ mounts: ["absent"] }, /absent does not exist.*"mounts"/],
  [{ allowNet: ["https://example.com/"] }, /Write host or host:port/],
  [{ proxyTools: { db: {} as never } }, /proxyTools\.db must be a function/],
])("bad options fail the first use: %j", async (options, message) => {
  await using sandbox = new PythonSandbox(options);
  await expect(sandbox.execute("1")).rejects.toThrow(message);
});
