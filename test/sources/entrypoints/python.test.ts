import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { askers, fixture, SECRET, startSite } from "./support.ts";

const host = await startSite();
const cwd = tempFolder({
  "code/tools.py": fixture("tools.py"),
  "code/units.py": "CENTS = 100\n",
  "code/broken.py": "import units\n\ndef report(:\n",
  "shop/__init__.py": "",
  "shop/rates.py": "RATE = 3\n",
  "shop/api.py": "from .rates import RATE\n\ndef rate() -> int:\n    return RATE\n",
  "data/a.txt": "mounted",
});
const plain = ["report", "typed", "numpy_style", "sphinx_style", "open_ended", "misbehave"];
const refused = ["shout", "made", "bound", "Shop.total", "Shop", "absent", "LIMIT"];
const warnings: string[] = [];
const codemode = startGateway(
  {},
  {
    outputDir: "out",
    mounts: { data: "data" },
    allowNet: [host],
    tools: {
      ...Object.fromEntries([...plain, ...refused].map((name) => [name, `code/tools.py:${name}`])),
      save: { entrypoint: "code/tools.py:append", capabilities: { write: true } },
      save_unentitled: "code/tools.py:append",
      fetch: { entrypoint: "code/tools.py:fetch", capabilities: { net: [host], env: ["TOOL_TOKEN"] } },
      fetch_unentitled: "code/tools.py:fetch",
      bad_host: { entrypoint: "code/tools.py:fetch", capabilities: { net: ["https://example.com"] } },
      broken: "code/broken.py:report",
      no_file: "code/nowhere.py:report",
    },
  },
  {
    cwd,
    tools: ["shop/api.py:rate"],
    gatewayLog: (level, text) => level === "warning" && warnings.push(text),
  },
);

const { value, failure, toolNamed, refusalOf } = askers(codemode);

describe("registration", () => {
  it("reads a schema from the signature and docstring, without the workspace", async () => {
    expect(await toolNamed("report")).toMatchObject({
      name: "local.report",
      description: "Total the prices of an order.\n\nReturns:\n    The total.",
      effect: "read",
      outputSchema: { type: "object", required: ["cents", "currency"] },
    });
    expect((await toolNamed("report")).inputSchema).toEqual({
      type: "object",
      properties: {
        prices: { type: "array", items: { type: "number" }, description: "One for each item, before tax." },
        currency: { enum: ["EUR", "USD"], default: "EUR", description: "An ISO code." },
      },
      required: ["prices"],
      additionalProperties: false,
    });
    const save = await toolNamed("save");
    expect([Object.keys(save.inputSchema.properties!), save.effect]).toEqual([["path", "text"], "write"]);
    expect((await toolNamed("fetch")).effect).toBe("destructive");
  });

  it.each(["numpy_style", "sphinx_style"])("reads the notes of %s", async (name) => {
    const { description, inputSchema } = await toolNamed(name);
    expect(inputSchema.properties).toEqual({ size: { type: "integer", description: "How many, at most." } });
    expect(description).toMatch(/^Count\.\n\n(Returns\n|:returns:)/);
  });

  it.each([
    ["shout", /shout is a lambda\. Name a function/],
    ["made", /made is a nested function \(_make\.<locals>\.inner\)/],
    ["bound", /bound is a method/],
    ["Shop.total", /Shop\.total is a method/],
    ["Shop", /Shop is a class/],
    ["LIMIT", /LIMIT is of type int, not a function/],
    ["absent", /no 'absent' at its top level\. Its functions: report, typed/],
    ["broken", /broken\.py could not be imported\. SyntaxError: .* \(broken\.py, line 3\)/],
    ["no_file", /nowhere\.py does not exist/],
    ["bad_host", /"https:\/\/example\.com" in the tool's "net" capability is not a host/],
  ])("refuses %s, and tells the user why", async (name, reason) => {
    expect(await refusalOf(name)).toMatch(reason);
    expect(warnings).toContain(await refusalOf(name));
  });
});

describe("a call", () => {
  it("runs the module in place, with its constants, helpers, siblings and package", async () => {
    expect(await value("[await local.report([1.5, 2]), await local.rate()]")).toEqual([
      { cents: 350, currency: "EUR" },
      3,
    ]);
  });

  it("gives an async function the types that it asks for", async () => {
    const call = `local.typed(2**70, "2026-01-02", "red", [{"name": "a", "due": "2026-03-04"}], [1, "b"], ratio=1)`;
    expect(await value(`await ${call}`)).toBe(
      `(${2n ** 70n}, datetime.date(2026, 1, 2), <Color.RED: 'red'>, ` +
        "[Item(name='a', due=datetime.date(2026, 3, 4))], (1, 'b'), 1.0)",
    );
  });

  it("names an argument that cannot become its type", async () => {
    expect((await failure(`await local.typed(1, "soon", "red", [], [1, "b"], ratio=1)`)).message).toContain(
      "It did not run, since day does not fit its type",
    );
  });

  it("passes files through the workspace, and only with the write capability", async () => {
    const { output, files } = await codemode.execute(
      `[await local.save("log.txt", "a"), await local.save("log.txt", "b"), open("log.txt").read()]`,
    );
    expect(output).toEqual(["/workspace: a", "/workspace: ab", "ab"]);
    expect(files).toMatchObject([{ path: "/workspace/log.txt", kind: "created" }]);
    const { message, traceback } = await failure(`await local.save_unentitled("other.txt", "x")`);
    expect(message).toMatch(/^ToolError: local.save_unentitled: OSError.*\(tools\.py, line \d+\)/);
    expect(traceback).toContain('lacks the "write" capability');
    expect(existsSync(join(cwd, "out/other.txt"))).toBe(false);
  });

  it.each([
    `local.save("a", "b", workspace="/mnt/data")`,
    `local.save({"path": "a", "text": "b", "workspace": "/mnt/data"})`,
    `local.open_ended(**{"workspace": "/mnt/data"})`,
  ])("refuses %s", async (call) => {
    expect(await failure(`await ${call}`)).toMatchObject({
      code: "validation",
      message: expect.stringContaining("workspace"),
    });
  });

  it("holds a secret that the script never sees", async () => {
    const { output, reply } = await codemode.execute(`
import os
seen = [os.environ.get("TOOL_TOKEN"), os.path.exists("/tool"), await local.fetch("http://${host}/")]
print(await codemode.describe("local.fetch"))
try:
    await local.fetch("http://${host}/", fail=True)
except codemode.ToolError as error:
    print(error)
seen`);
    expect(output).toEqual([null, false, "welcome"]);
    expect(reply).toContain("RuntimeError: *** was turned down");
    expect(reply).not.toContain(SECRET);
  });

  it("reaches no host that only scripts may reach", async () => {
    expect((await failure(`await local.fetch_unentitled("http://${host}/")`)).message).toContain(
      `adding "${host}" to the tool's "net" capability`,
    );
  });

  it("fails alone when its worker dies, returns no data or outlasts the run", async () => {
    expect((await failure(`kept = 1\nawait local.misbehave("exit")`)).message).toMatch(
      /^UpstreamError.*status 3/,
    );
    expect((await failure(`await local.misbehave("bytes")`)).message).toContain("result['body'] is bytes");
    const { error } = await codemode.execute(`await local.misbehave("spin")`, { timeout: 1 });
    expect(error?.code).toBe("timeout");
    expect(await value("kept")).toBe(1);
  });
});

describe("an edit", () => {
  it("reaches the next call, its signature included", async () => {
    writeFileSync(join(cwd, "shop/api.py"), "def rate(times: int) -> int:\n    return 4 * times\n");
    expect(await value("await local.rate(times=2)")).toBe(8);
  });
});
