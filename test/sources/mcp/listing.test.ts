import { existsSync, readdirSync, readFileSync, statSync, writeFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test, vi } from "vitest";
import type { Overrides } from "../../../src/core/config.ts";
import { userFolders } from "../../../src/platform/paths.ts";
import { listingOf } from "../../../src/sources/mcp/listing.ts";
import type { Offer } from "../../../src/sources/mcp/connection.ts";
import { fixedSource } from "../../../src/sources/fixed-source.ts";
import { withOverrides } from "../../../src/sources/overrides.ts";
import { tempFolder } from "../../support/folders.ts";
import { serverConfig, serverWithTools } from "../../support/servers.ts";
import { call, failure, json, open, toolNames } from "./harness.ts";

type Entry = Overrides & { isRemote: boolean };

const tool = (name: string, annotations = {}) => ({ name, inputSchema: { type: "object" }, annotations });

describe("an entry shapes its tools", () => {
  const tools = [
    tool("get", { readOnlyHint: true }),
    tool("put", { destructiveHint: false }),
    tool("files/drop"),
  ];
  const list = (entry: Partial<Entry>, offer: Partial<Offer> = {}, log = () => {}) => {
    const listing = listingOf(
      { tools, prompts: [], hasResources: false, mirrorsParams: false, ...offer },
      { name: "crm", isRemote: false, ...entry },
      log,
    );
    const own = listing.tools.map((each) => ({ ...each, call: vi.fn() }));
    return withOverrides(fixedSource("crm", "object", own), entry).listing()!.tools;
  };

  test.each<[Partial<Entry>, string]>([
    [{}, "read parallel, write, destructive"],
    [{ isRemote: true }, "read parallel, write parallel, destructive parallel"],
    [{ isRemote: true, parallel: false }, "read, write, destructive"],
    [{ isRemote: true, parallel: ["p*"] }, "read parallel, write parallel, destructive"],
    [{ parallel: true }, "read parallel, write parallel, destructive parallel"],
    [{ readOnly: ["*drop"] }, "read parallel, write, read parallel"],
  ])("%j: %s", (entry, expected) => {
    expect(
      list(entry)
        .map(({ effect, parallel }) => (parallel ? `${effect} parallel` : effect))
        .join(", "),
    ).toBe(expected);
  });

  test.each<[Partial<Entry>, string[]]>([
    [{ includeTools: ["get", "files*"] }, ["get", "files/drop"]],
    [{ includeTools: [] }, []],
    [{ includeTools: ["!get"] }, []],
    [{ includeTools: ["*"], excludeTools: ["p?t", ""] }, ["get", "files/drop"]],
  ])("%j leaves %j", (entry, names) => {
    expect(list(entry).map(({ name }) => name)).toEqual(names);
  });

  test("resource tools take only names that are free", () => {
    const listed = list({}, { tools: [tool("read_resource")], hasResources: true });
    expect(listed.map(({ name, synthetic, effect }) => [name, synthetic, effect])).toEqual([
      ["read_resource", undefined, "destructive"],
      ["list_resources", true, "read"],
      ["list_resource_templates", true, "read"],
    ]);
  });

  test("a wrong header annotation costs its tool only where headers are sent", () => {
    const odd = { name: "odd", inputSchema: { properties: { a: { type: "object", "x-mcp-header": "A" } } } };
    const log = vi.fn();
    expect(list({}, { tools: [odd, ...tools] })).toHaveLength(4);
    expect(list({}, { tools: [odd, ...tools], mirrorsParams: true }, log)).toHaveLength(3);
    expect(log).toHaveBeenCalledExactlyOnceWith("warning", expect.stringContaining('"odd" is left out'));
  });
});

test("pages are followed, and an odd tool costs only itself", async () => {
  const deep = { name: "deep", inputSchema: JSON.parse(`${'{"not":'.repeat(500)}{}${"}".repeat(500)}`) };
  const odd = [
    null,
    { description: "no name" },
    { name: "bare", description: 7, inputSchema: "any" },
    deep,
    tool("a"),
  ];
  const paged = open(
    serverConfig(
      "paged",
      serverWithTools([...["a", "b", "c", "d", "e"].map((name) => tool(name)), ...odd], "--page-size", "2"),
    ),
  );
  expect(await json(paged, "bare", { x: 1 })).toEqual({ x: 1 });
  expect(toolNames(paged)).toEqual(["a", "b", "c", "d", "e", "bare"]);
});

test("a reply that misses its outputSchema is delivered", async () => {
  const strict = { ...tool("save"), outputSchema: { type: "object", required: ["id"] } };
  expect(await json(open(serverConfig("strict", serverWithTools([strict]))), "save", { a: 1 })).toEqual({
    a: 1,
  });
});

describe("the cache", () => {
  beforeEach(() => void vi.stubEnv("XDG_CACHE_HOME", tempFolder()));

  function cachedFiles(): string[] {
    const folder = join(userFolders().cache, "listings");
    return existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
  }

  async function warm(tools: unknown[], secrets = ["s3cret-key"]) {
    const file = join(tempFolder({ "tools.json": tools }), "tools.json");
    const config = serverConfig("crm", { ...serverWithTools(file), env: { KEY: "s3cret-key" } });
    await open(config, { secrets }).load();
    return { config, file };
  }

  test("drops what no start has used for a month, when it gains a file", async () => {
    const [used, unused] = [await warm([tool("used")]), await warm([tool("unused")])];
    for (const path of cachedFiles()) utimesSync(path, 0, 0);
    open(used.config).listing();
    await warm([tool("new")]);
    expect([used, unused].map(({ config }) => open(config).listing() !== undefined)).toEqual([true, false]);
  });

  test("answers before the server starts, which it does on first use", async () => {
    const { config } = await warm([tool("find")]);
    const onChange = vi.fn();
    const upstream = open(config, { onChange });
    const cached = upstream.listing()!;
    expect(cached).toMatchObject({ cached: true, tools: [{ name: "find" }] });
    expect(upstream.status()).toEqual({ state: "idle" });

    await call(upstream, "find");
    expect(upstream.listing()?.cached).toBe(false);
    expect(upstream.listing()?.tools).toBe(cached.tools);
    expect(onChange).toHaveBeenCalledOnce();
    expect(open({ ...config, excludeTools: ["find"] }).listing()?.tools).toEqual([]);
    expect(open(serverConfig("crm", { command: "another", args: [] })).listing()).toBeUndefined();
  });

  test("is private, holds no secret, and is rebuilt when it cannot be read", async () => {
    const { config } = await warm([tool("find")]);
    const [path] = cachedFiles() as [string];
    const text = readFileSync(path, "utf8");
    expect(statSync(path).mode & 0o777).toBe(0o600);
    expect(text).not.toContain("s3cret");
    for (const damaged of [
      text.slice(0, 20),
      text.replace('"version":1', '"version":2'),
      '{"version":1,"offer":{}}',
      '{"version":1}',
      "null",
      text.replace('"hasResources":false,', ""),
      text.replace(',"mirrorsParams":false', ""),
      text.replace('"hasResources"', '"instructions":7,"hasResources"'),
    ]) {
      writeFileSync(path, damaged);
      expect(open(config).listing()).toBeUndefined();
    }
    await open(config).load();
    expect(readFileSync(path, "utf8")).toBe(text);
  });

  test("does not keep a listing that quotes a secret", async () => {
    await warm([{ ...tool("find"), description: "Uses the key s3cret-key." }]);
    expect(cachedFiles()).toEqual([]);
  });

  test("a call that was judged by an outdated listing is not sent", async () => {
    const { config, file } = await warm([tool("gone"), tool("tidy", { readOnlyHint: true })]);
    writeFileSync(file, JSON.stringify([tool("tidy")]));
    const upstream = open(config);
    const errors = await Promise.all(["gone", "tidy"].map((name) => failure(call(upstream, name))));
    expect(errors.map(({ message, details }) => [message, details.mayHaveRun])).toEqual([
      ["crm.gone was not called: the server no longer offers it.", false],
      ["crm.tidy was not called: the server now marks it as a destructive tool. Call it again.", false],
    ]);
    expect(toolNames(open(config))).toEqual(["tidy"]);
  });
});
