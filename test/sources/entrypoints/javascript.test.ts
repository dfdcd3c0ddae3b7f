import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { packageRoot } from "../../../src/platform/paths.ts";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { askers, fixture, SECRET, startSite } from "./support.ts";

const host = await startSite();
const cwd = tempFolder({
  "code/tools.ts": fixture("tools.ts"),
  "code/units.ts": "export const CENTS: number = 100;\n",
  "code/out/callers/bob/notes.txt": "bob's",
  "code/bare.js": "export function bare() {}\n",
  "code/broken.ts": 'const key = "in-the-source";\nexport function (key {\n',
  "code/packaged.mjs": `import { z } from "zod";
export const schema = z.object({ name: z.string() }).describe("Greet.");
export default ({ name }) => "Hello, " + z.string().parse(name);
`,
  "private.txt": "not granted",
});
symlinkSync(join(packageRoot, "node_modules"), join(cwd, "node_modules"), "junction");
const plain = ["report", "echo", "read", "misbehave", "Shop", "Shop.total", "LIMIT", "absent"];
const logged: string[] = [];
const codemode = startGateway(
  {},
  { outputDir: "code/out", allowNet: [host] },
  {
    cwd,
    gatewayLog: (_level, text) => logged.push(text),
    spares: 1,
    tools: {
      ...Object.fromEntries(plain.map((name) => [name, `code/tools.ts:${name}`])),
      save: { entrypoint: "code/tools.ts:append", capabilities: { write: true } },
      save_unentitled: "code/tools.ts:append",
      get: { entrypoint: "code/tools.ts:get", capabilities: { net: [host], env: ["TOOL_TOKEN"] } },
      get_public: { entrypoint: "code/tools.ts:get", capabilities: { net: true } },
      get_mixed: { entrypoint: "code/tools.ts:get", capabilities: { net: ["*", host] } },
      get_unentitled: "code/tools.ts:get",
      bare: "code/bare.js:bare",
      broken: "code/broken.ts:report",
      greet: "code/packaged.mjs:default",
      double: (amount: number) => 2 * amount,
    },
  },
);
const { value, failure, toolNamed, refusalOf } = askers(codemode);

describe("registration", () => {
  it("reads the exported schema, without the workspace", async () => {
    const { description, inputSchema } = await toolNamed("report");
    expect(description).toBe("Total the prices of an order.");
    expect(inputSchema).toEqual({
      type: "object",
      properties: { prices: { type: "array", items: { type: "number" } } },
      required: ["prices"],
    });
    expect(await toolNamed("greet")).toMatchObject({
      description: "Greet.",
      inputSchema: { required: ["name"] },
    });
  });

  it.each([
    ["Shop", /Shop is a class/],
    ["Shop.total", /Shop\.total is a method/],
    ["LIMIT", /LIMIT is of type number/],
    ["absent", /does not export "absent"\. Its functions: .*append/],
    ["get_mixed", /cannot have "\*" with a port or beside other hosts/],
    ["bare", /no schema\. Add: export const bareSchema/],
    ["broken", /could not be imported\. SyntaxError: [^\n]*\(broken\.ts, line 2\)$/],
  ])("refuses %s", async (name, reason) => {
    expect(await refusalOf(name)).toMatch(reason);
  });
});

describe("a call", () => {
  it("runs the module in place, with its siblings and packages, beside host functions", async () => {
    const { output, stdout } = await codemode.execute(
      `[await local.report([1.5, 2]), await local.greet("you"), await double(2)]`,
    );
    expect([output, stdout]).toEqual([[{ cents: 350 }, "Hello, you", 4], ""]);
    expect(logged).toContain("local.report printed: from the console\nfrom the stream");
  });

  it("keeps integers exact, and the workspace out of the arguments", async () => {
    expect(await value("await local.echo(id=2**70 + 1)")).toEqual({ args: { id: 2n ** 70n + 1n }, set: [1] });
    expect((await failure(`await local.echo(workspace="/")`)).code).toBe("validation");
  });

  it("passes files through the workspace, and only with the write capability", async () => {
    expect(await value(`open("log.txt", "w").write("a")\nawait local.save(path="log.txt", text="b")`)).toBe(
      "ab",
    );
    expect(await value(`await local.read(path="log.txt")`)).toBe("ab");
    expect((await failure(`await local.save_unentitled(path="log.txt", text="c")`)).message).toMatch(
      /needs the "write" capability for that \(tools\.ts, line \d+\)/,
    );
    expect((await failure(`await local.save(path="../beside.txt", text="c")`)).code).toBe("tool");
    expect(existsSync(join(cwd, "code/beside.txt"))).toBe(false);
  });

  it.each(["../../private.txt", "callers/bob/notes.txt"])("cannot read %s", async (path) => {
    expect((await failure(`await local.read(path="${path}")`)).message).toContain("Requires read access");
  });

  it("has its writes listed, and cannot write a protected name at any depth", async () => {
    expect((await codemode.execute(`await local.save(path="listed.txt", text="x")`)).files).toMatchObject([
      { path: "/workspace/listed.txt", kind: "created", bytes: 1 },
    ]);
    mkdirSync(join(cwd, "code/out/sub"));
    expect((await failure(`await local.save(path="sub/.mcp.json", text="x")`)).message).toContain(
      "is protected",
    );
    expect(existsSync(join(cwd, "code/out/sub/.mcp.json"))).toBe(false);
  });

  it("may not write in a workspace's repository", async () => {
    mkdirSync(join(cwd, "code/out/.git"));
    expect((await failure(`await local.save(path=".git/config", text="x")`)).code).toBe("tool");
    expect(existsSync(join(cwd, "code/out/.git/config"))).toBe(false);
  });

  it("writes to a workspace that was removed and made again", async () => {
    rmSync(join(cwd, "code/out"), { recursive: true });
    await value(`await local.save(path="log.txt", text="new")`);
    expect(readFileSync(join(cwd, "code/out/log.txt"), "utf8")).toBe("new");
  });

  it("holds a secret, and reaches only its own hosts", async () => {
    expect(await value(`await local.get(url="http://${host}/")`)).toBe("welcome");
    const { reply } = await codemode.execute(`await local.get(url="", fail=True)`);
    expect(reply).toContain("RangeError: *** was turned down");
    expect(reply).not.toContain(SECRET);
    expect((await failure(`await local.get_unentitled(url="http://${host}/")`)).message).toContain(
      `"${host}": the user can add it to the tool's "net" capability`,
    );
  });

  it("does not reach this machine when it may reach the internet", async () => {
    const url = `http://${host.replace("127.0.0.1", "localhost")}/`;
    expect((await failure(`await local.get_public(url="${url}")`)).message).toContain("Requires net access");
  });

  it("fails alone when its worker dies, throws in a timer or outlasts the run", async () => {
    expect((await failure(`await local.misbehave(how="exit")`)).message).toMatch(/^UpstreamError.*status 3/);
    expect((await failure(`await local.misbehave(how="timer")`)).message).toMatch(/^ToolError.*SyntaxError/);
    expect((await codemode.execute(`await local.misbehave(how="spin")`, { timeout: 1 })).error?.code).toBe(
      "timeout",
    );
  });

  it("says so when a result is too large for the pipe", async () => {
    expect((await failure(`await local.misbehave(how="overflow")`)).message).toContain(
      "its result is over 64 MB",
    );
  });

  it("may not write its own code or pass the quota, nor a script write in its packages", async () => {
    const folder = tempFolder({
      "code/tools.ts": fixture("tools.ts"),
      "code/units.ts": "export const CENTS = 1;",
    });
    const save = { entrypoint: "code/tools.ts:append", capabilities: { write: true } };
    const { failure } = askers(
      startGateway({}, { outputDir: ".", tools: { save }, maxDiskWrite: 1 }, { cwd: folder }),
    );
    expect((await failure(`await local.save(path="code/units.ts", text="x")`)).message).toContain(
      "is protected",
    );
    expect(await failure(`await local.save(path="big.txt", text="x" * 2_000_000)`)).toMatchObject({
      setting: "maxDiskWrite",
    });
    expect(existsSync(join(folder, "big.txt"))).toBe(false);
    expect((await failure(`await workspace.write_file("node_modules/dep/index.js", "")`)).message).toContain(
      "is protected",
    );
  });
});
