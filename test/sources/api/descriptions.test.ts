import { readdirSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { examine } from "../../../src/catalog/discovery/arguments.ts";
import { signatureOf } from "../../../src/catalog/signature.ts";
import { configFrom } from "../../../src/config/load.ts";
import { userFolders } from "../../../src/platform/paths.ts";
import type { ApiSource } from "../../../src/sources/api/source.ts";
import { tempFolder } from "../../support/folders.ts";
import { sendJson } from "../mcp/web.ts";
import { description, fileUrl, get, inFile, integer, openApi, query, recordingServer } from "./stage.ts";

beforeEach(() => void vi.stubEnv("XDG_CACHE_HOME", tempFolder()));

const server = await recordingServer();
const baseUrl = server.origin;
const context: any = { signal: new AbortController().signal, endsInMs: () => 0, workspace: {} };

async function signatures(source: ApiSource) {
  return (await source.load()).tools.map((tool) => signatureOf(tool.name, tool));
}

async function call(source: ApiSource, name: string, args = {}) {
  await source.call(
    (await source.load()).tools.find((tool) => tool.name === name)!,
    args,
    context,
  );
  return server.last();
}

function published(path: string, content: object) {
  server.routes[path] = (response) => sendJson(response, 200, content);
  return `${server.origin}${path}`;
}

test("Swagger 2 in YAML, saved by Windows", async () => {
  const yaml = `swagger: "2.0"
host: ${new URL(baseUrl).host}
basePath: /v2
schemes: [http]
x-common: &common { in: query, type: string }
paths:
  /pets:
    get:
      operationId: list
      parameters:
        - { name: tags, in: query, type: array, items: { type: string } }
        - { <<: *common, name: since, enum: [2024-01-01] }
    post:
      operationId: add
      parameters: [{ name: pet, in: body, required: true, schema: { $ref: "#/definitions/Pet" } }]
    put:
      operationId: rename
      parameters: [{ name: name, in: formData, type: string, required: true }]
definitions:
  Pet: { properties: { name: { type: string, x-nullable: true } } }`;
  const openapi = join(
    tempFolder({ "a.yaml": Buffer.from(`\uFEFF${yaml.replaceAll("\n", "\r\n")}`, "utf16le") }),
    "a.yaml",
  );
  const source = await openApi({ openapi });
  expect(await signatures(source)).toEqual([
    'list(tags: list[str] = None, since: Literal["2024-01-01"] = None, save_to: str = None)',
    "rename(name: str, request_body: dict = None)",
    "add(name: str | None = None, request_body: dict = None)",
  ]);
  expect((await call(source, "list", { tags: ["a", "b"] })).url).toBe("/v2/pets?tags=a,b");
  expect(String((await call(source, "rename", { name: "é" })).body)).toBe("name=%C3%A9");
});

test("Swagger 2's separators hold in headers and multipart forms", async () => {
  const list = { type: "array", items: { type: "string" }, collectionFormat: "pipes" };
  const parameters = [
    { name: "X-Tags", in: "header", ...list },
    { name: "tags", in: "formData", ...list },
  ];
  const paths = { "/a": { post: { operationId: "a", consumes: ["multipart/form-data"], parameters } } };
  const source = await openApi({ openapi: inFile({ swagger: "2.0", paths }), baseUrl });
  const { headers, body } = await call(source, "a", { "X-Tags": ["a", "b"], tags: ["c", "d"] });
  expect(headers["x-tags"]).toBe("a|b");
  expect(String(body)).toContain("\r\nc|d\r\n");
});

test.each(["utf8", "utf16le"] as const)(
  "JSON from the web may be %s with a byte order mark",
  async (encoding) => {
    const json = JSON.stringify(description({ "/a": get("é") }), undefined, 2).replaceAll("\n", "\r\n");
    server.routes["/marked.json"] = (response) => response.end(Buffer.from(`\uFEFF${json}`, encoding));
    expect(await signatures(await openApi({ openapi: `${baseUrl}/marked.json` }))).toEqual(["é()"]);
  },
);

test.each(["", "# YAML\n"])(
  "a default or a choice past 2^53 stays exact, also from the cache (%#)",
  async (start) => {
    const parameters = [
      query("team", { type: "integer", default: "LARGE" }, { required: true }),
      query("kind", { $ref: "#/Kind" }),
    ];
    const content = description(
      { "/a": get("a", parameters) },
      { Kind: { type: "integer", enum: [1, "LARGE"] } },
    );
    const openapi = inFile(
      start + JSON.stringify(content, undefined, "\t").replaceAll('"LARGE"', "9007199254740993"),
    );
    for (const _ of ["compiled", "cached"]) {
      const source = await openApi({ openapi, baseUrl });
      expect(await signatures(source)).toEqual([
        "a(team: int = 9007199254740993, kind: Literal[1, 9007199254740993] = None)",
      ]);
      const { args } = examine(source.listing()!.tools[0]!, [], {});
      expect((await call(source, "a", args)).url).toBe("/a?team=9007199254740993");
    }
  },
);

test("a large default is exact if it is quoted, and is not used if a parser has rounded it", async () => {
  const parameters = [
    query("quoted", { ...integer, default: "9007199254740993" }, { required: true }),
    query("rounded", { ...integer, default: "LARGE" }, { required: true }),
  ];
  const json = JSON.stringify(description({ "/a": get("a", parameters) }));
  const openapi = inFile(json.replace('"LARGE"', "9007199254740993.0"));
  expect(await signatures(await openApi({ openapi, baseUrl }))).toEqual([
    "a(quoted: int = 9007199254740993, rounded: int)",
  ]);
});

test("an operation with a method that is never sent is named with its reason", async () => {
  const openapi = inFile(description({ "/a": { trace: { operationId: "echo" } } }));
  expect((await (await openApi({ openapi, baseUrl })).load()).refused!.get("echo")).toContain("TRACE");
});

test("a file that scripts can write is no part of a description", async () => {
  const folder = tempFolder({
    "api.json": description({ "/a": { $ref: "parts/a.json" }, "/b": get("b") }),
    "parts/a.json": get("a"),
  });
  const load = async (settings: object) => {
    vi.stubEnv("XDG_CACHE_HOME", tempFolder());
    return (await openApi({ openapi: join(folder, "api.json"), baseUrl }, [], settings)).load();
  };
  for (const settings of [{ outputDir: folder }, { mounts: [{ name: "m", path: folder, mode: "rw" }] }]) {
    const { tools, refused } = await load(settings);
    expect(tools.map(({ name }) => name)).toEqual(["b"]);
    expect(refused!.get("a")).toContain("scripts can write");
  }
  expect((await load({ mounts: [{ name: "m", path: folder, mode: "overlay" }] })).tools).toHaveLength(2);
});

test("several files, where one that is missing costs only its operations, until it is there", async () => {
  const folder = tempFolder({
    "api.json": description({ "/a": { $ref: "paths/a.yaml" }, "/b": get("b", [{ $ref: "later.json#/n" }]) }),
    "paths/a.yaml":
      "get: { operationId: a, parameters: [{ $ref: '../common.json#/n' }], responses: { 200: { content: { application/json: {} } } } }",
    "common.json": { n: query("n", { $ref: "#/Count" }), Count: integer },
  });
  const source = await openApi({ openapi: join(folder, "api.json"), baseUrl });
  expect(await signatures(source)).toEqual(["a(n: int = None)"]);
  expect(source.listing()!.refused!.get("b")).toMatch(/api.b cannot be called.*later.json/);
  writeFileSync(join(folder, "later.json"), JSON.stringify({ n: query("n") }));
  expect((await source.load({ refresh: true })).tools).toHaveLength(2);
});

test("names are distinct, and do not depend on the order", async () => {
  const paths = Object.entries({
    "/a/{id}": { get: {} },
    "/b": get("same"),
    "/c": get("same"),
    "/d": get("own"),
  });
  for (const order of [paths, paths.toReversed()]) {
    const source = await openApi({ openapi: inFile(description(Object.fromEntries(order))), baseUrl });
    expect((await source.load()).tools.map(({ name }) => name).sort()).toEqual([
      "get_a_by_id",
      "own",
      "same_get_b",
      "same_get_c",
    ]);
  }
});

describe("where calls go", () => {
  const paths = { "/a": get("a") };

  test.each([
    [[{ url: "../v3" }], "/v3/a"],
    [[{ url: "/{version}", variables: { version: { default: "v4" } } }], "/v4/a"],
    [undefined, "/a"],
  ])("the servers %j are resolved against the description's URL", async (servers, url) => {
    const source = await openApi({ openapi: published("/docs/api.json", description(paths, { servers })) });
    expect((await call(source, "a")).url).toBe(url);
  });

  test("baseUrl also replaces a relative server that an operation repeats", async () => {
    const servers = [{ url: "/v1" }];
    const openapi = inFile(description({ "/a": get("a", [], { servers }) }, { servers }));
    const source = await openApi({ openapi, baseUrl: `${baseUrl}/staging/v1` });
    expect((await call(source, "a")).url).toBe("/staging/v1/a");
  });

  test.each([[[{ url: "/v1" }]], [[{ url: "https://{tenant}.example.com" }]], [undefined]])(
    "a file with the servers %j needs baseUrl",
    async (servers) => {
      const source = await openApi({ openapi: inFile(description(paths, { servers })) });
      await expect(source.load()).rejects.toThrow('Give its entry a "baseUrl"');
    },
  );
});

describe("the cache", () => {
  test("a later start has the tools before it has asked, and then asks only whether they changed", async () => {
    let content = description({ "/a": get("a") });
    server.routes["/cached.json"] = (response, { headers }) => {
      const etag = `"${Object.keys(content.paths).join()}"`;
      return headers["if-none-match"] === etag
        ? response.writeHead(304).end()
        : sendJson(response, 200, content, { etag });
    };
    const entry = { openapi: `${server.origin}/cached.json` };
    await (await openApi(entry)).load();
    const requests = server.seen.length;
    const later = await openApi(entry);
    expect(await later.load({ background: true })).toMatchObject({ cached: true, tools: [{ name: "a" }] });
    expect(server.seen.length).toBe(requests);
    expect((await later.load()).cached).toBe(false);
    expect(server.last().headers["if-none-match"]).toBe('"/a"');

    content = description({ "/b": get("b") });
    expect(await signatures(await openApi(entry))).toEqual(["b()"]);
    server.routes["/cached.json"] = (response) => response.writeHead(500).end();
    const logged: string[] = [];
    expect(await signatures(await openApi(entry, logged))).toEqual(["b()"]);
    expect(logged.join()).toMatch(/HTTP 500.*stays in use/);
  });

  test("what has not been used for a month is removed", async () => {
    const openapi = inFile(description({ "/a": get("a") }));
    const load = async (token: string) => (await openApi({ openapi, baseUrl, headers: { token } })).load();
    const folder = join(userFolders().cache, "apis");
    await load("in use");
    const [inUse] = readdirSync(folder);
    await load("replaced");
    for (const name of readdirSync(folder)) utimesSync(join(folder, name), 0, 0);
    await load("in use");
    await load("new");
    expect(readdirSync(folder)).toHaveLength(2);
    expect(readdirSync(folder)).toContain(inUse);
  });

  test("a description's own login pages do not keep its next version out", async () => {
    const flows = { authorizationCode: { authorizationUrl: "/authorize", tokenUrl: "/token" } };
    const rest = {
      servers: [{ url: (await recordingServer()).origin }],
      components: { securitySchemes: { user: { type: "oauth2", flows } } },
    };
    const openapi = published("/with-login.json", description({ "/a": get("a") }, rest));
    expect(await signatures(await openApi({ openapi }))).toEqual(["a()"]);
    published("/with-login.json", description({ "/b": get("b") }, rest));
    expect(await signatures(await openApi({ openapi }))).toEqual(["b()"]);
  });

  test("an edited file is read again", async () => {
    const openapi = inFile(description({ "/a": get("a") }));
    await (await openApi({ openapi, baseUrl })).load();
    writeFileSync(openapi, JSON.stringify(description({ "/b": get("longer") })));
    expect(await signatures(await openApi({ openapi, baseUrl }))).toEqual(["longer()"]);
  });
});

describe("bad input", () => {
  const bomb = ["openapi: 3.0.0", "a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1, 1, 1]"];
  for (let at = 1; at < 12; at++)
    bomb.push(
      `a${at}: &a${at} [${Array(10)
        .fill(`*a${at - 1}`)
        .join(", ")}]`,
    );

  test.each([
    ["name: pets", 'no "openapi" or "swagger" version'],
    ["openapi: [3", "neither JSON nor YAML"],
    ["<!DOCTYPE html>\n<title>API</title>", "it is a web page"],
    [bomb.join("\n"), "more than 10,000,000 values"],
    ["openapi: 3.0.0\nself: &a { again: *a }", "nested more than 200 deep"],
  ])("a description that cannot be used says why (%#)", async (content, said) => {
    await expect((await openApi({ openapi: inFile(content, "a.yaml"), baseUrl })).load()).rejects.toThrow(
      said,
    );
  });

  test("a description from the web cannot read a file", async () => {
    const $ref = `${fileUrl(inFile({ n: query("private") }))}#/n`;
    const source = await openApi({
      openapi: published("/nosy.json", description({ "/a": get("a", [{ $ref }]) })),
    });
    expect((await source.load()).refused!.get("a")).toContain("cannot refer to a file");
  });

  test.each([
    [{}, 'either an "openapi" or a "graphql"'],
    [{ openapi: "nowhere.json" }, "does not exist"],
    [{ graphql: "shop.example.com" }, 'a valid "graphql"'],
    [{ graphql: baseUrl, baseURL: baseUrl }, 'Did you mean "baseUrl"?'],
    [{ graphql: baseUrl, headers: { a: "${NOT_SET_ANYWHERE}" } }, "NOT_SET_ANYWHERE"],
  ])("the entry %j costs only itself", async (bad, said) => {
    const { apis, problems } = await configFrom(
      { codemode: { apis: { bad, good: { graphql: baseUrl } } } },
      tempFolder(),
    );
    expect(apis!.map(({ name }) => name)).toEqual(["good"]);
    expect(problems).toEqual([
      expect.objectContaining({ server: "bad", message: expect.stringContaining(said) }),
    ]);
  });
});
