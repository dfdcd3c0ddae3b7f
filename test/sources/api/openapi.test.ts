import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { sendJson } from "../mcp/web.ts";
import { description, get, inFile, integer, post, query, recordingServer, text } from "./stage.ts";

const JSON_TYPE = "application/json";
const list = { type: "array", items: integer };
const record = { type: "object" };
const inPath = (name: string, schema: object = text, rest = {}) => ({
  name,
  in: "path",
  required: true,
  schema,
  ...rest,
});
const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const binary = { type: "string", format: "binary" };
const PNG = Buffer.from([0x89, 0x50, 0x4e, 0x47, 0, 0xff]);

let busy = 0;
const server = await recordingServer({
  "/v1/answer": (response, _, given) => {
    const type = given.get("type");
    response
      .writeHead(Number(given.get("status") ?? 200), type ? { "content-type": type } : {})
      .end(given.get("body"));
  },
  "/v1/picture": (response) => response.writeHead(200, { "content-type": "image/png" }).end(PNG),
  "/v1/packed": (response) =>
    response
      .writeHead(200, { "content-type": JSON_TYPE, "content-encoding": "gzip" })
      .end(gzipSync(`["${"x".repeat(3e6)}"]`)),
  "/v1/busy": (response, _, given) =>
    busy++ % 2
      ? sendJson(response, 200, ["done"])
      : sendJson(response, 429, {}, { "retry-after": given.get("wait") ?? "0" }),
  "/v1/encoded": (response, _, given) =>
    response
      .writeHead(200, { "content-type": given.get("type")! })
      .end(Buffer.from(given.get("hex")!, "hex")),
  "/v1/cut": (response) => response.destroy(),
  "/v1/moved": (response, _, given) =>
    response.writeHead(Number(given.get("status")), { location: "/v1/here" }).end(),
});
const paths = {
  "/pets/{id}": {
    parameters: [inPath("id")],
    ...get("getPet"),
    put: post("updatePet", JSON_TYPE, {
      type: "object",
      properties: { id: integer, name: text },
      required: ["id"],
    }).post,
  },
  "/pets": post("createPet", JSON_TYPE, { allOf: [ref("Pet"), { required: ["id", "name"] }] }),
  "/tags": post("setTags", JSON_TYPE, { type: "array", items: text }),
  "/find": get("find", [
    query("form", list),
    query("csv", list, { explode: false }),
    query("pipes", list, { style: "pipeDelimited", explode: false }),
    query("spaces", list, { style: "spaceDelimited", explode: false }),
    query("deep", record, { style: "deepObject" }),
    query("spread", record),
    query("flag", { type: "boolean" }),
    query("n", { type: "number" }),
    query("raw", text, { allowReserved: true }),
    { name: "json", in: "query", content: { [JSON_TYPE]: { schema: record } } },
    { name: "X-Trace", in: "header", schema: text },
    { name: "Authorization", in: "header", schema: text },
    { name: "theme", in: "cookie", schema: text },
  ]),
  "/map/{a}/{b}/{c}": get("styled", [
    inPath("a", list),
    inPath("b", list, { style: "label", explode: true }),
    inPath("c", record, { style: "matrix", explode: true }),
  ]),
  "/form": post(
    "sendForm",
    "application/x-www-form-urlencoded",
    {
      type: "object",
      properties: { name: text, items: {}, on: {}, address: {}, tags: { type: "array" }, ids: {} },
    },
    {},
    { encoding: { items: { style: "deepObject" }, ids: { contentType: JSON_TYPE } } },
  ),
  "/album": post(
    "album",
    "multipart/form-data",
    { properties: { photos: { anyOf: [{ type: "array", items: binary }, { type: "null" }] }, cover: {} } },
    {},
    { encoding: { cover: { contentType: "image/*" } } },
  ),
  "/avatar": {
    put: { operationId: "avatar", requestBody: { content: { "image/png": {}, "image/jpeg": {} } } },
    post: { operationId: "anyImage", requestBody: { content: { "image/*": {} } } },
  },
  "/render": { post: { operationId: "render", responses: { 200: { content: { "application/pdf": {} } } } } },
  "/encoded": get("encoded", [query("type"), query("hex")]),
  "/own": get("own", [query("@page")]),
  "/upload": post("upload", "multipart/form-data", {
    type: "object",
    properties: { file: binary, note: text, meta: record },
  }),
  "/blob": post("putBlob", "application/octet-stream", binary),
  "/answer": get("answer", [query("status", integer), query("type"), query("body")], {
    responses: { "2XX": { content: { "text/plain": { schema: integer } } } },
  }),
  "/picture": get("picture", [], { responses: { default: { content: { "image/png": {} } } } }),
  "/packed": get("packed"),
  "/busy": { ...get("busy", [query("wait")]), post: { operationId: "busyWrite" } },
  "/cut": { post: { operationId: "cut" } },
  "/moved": {
    ...get("moved", [query("status", integer)]),
    post: { operationId: "movedWrite", parameters: [query("status", integer)] },
  },
  "/broken": post("broken", JSON_TYPE, ref("Missing")),
};
const Pet = {
  type: "object",
  properties: {
    id: ref("Id"),
    name: text,
    age: { type: "integer", minimum: 0, exclusiveMinimum: true },
    kind: { type: "string", enum: ["cat"], nullable: true },
    parent: { ...ref("Pet"), nullable: true },
    size: { oneOf: [integer, { type: "number" }] },
  },
  required: ["id"],
};
const openapi = inFile(
  description(paths, { components: { schemas: { Pet, Id: { ...integer, readOnly: true } } } }),
);
const outputDir = tempFolder();
const gateway = startGateway(
  {},
  {
    apis: {
      pets: { openapi, baseUrl: `${server.origin}/v1/`, headers: { Authorization: "token own-credential" } },
    },
    policy: { deny: [{ tool: "pets.createPet", args: { name: "Rex" } }] },
    outputDir,
    maxResultSize: 2,
  },
);

async function run(code: string, options = {}) {
  const { output, error, reply } = await gateway.execute(code, options);
  expect(error, reply).toBeUndefined();
  return output as any;
}

/** The reply to a call that is refused, which must not have been sent. */
async function refusal(code: string) {
  const before = server.seen.length;
  const { error, reply } = await gateway.execute(code);
  expect(error, reply).toBeDefined();
  expect(server.seen.length).toBe(before);
  return reply;
}

test("operations are found, described, and called in either spelling", async () => {
  expect(await run('codemode.search("create a pet")[0].name')).toBe("pets.createPet");
  expect(await run('codemode.describe("pets.createPet")')).toMatch(
    /createPet\(name: str, age: int = None[^]*POST \/pets/,
  );
  expect(await run('[(await pets.getPet(id="1")).url, pets.get_pet("2").url]')).toEqual([
    "/v1/pets/1",
    "/v1/pets/2",
  ]);
});

test("a bad operation is named with its reason, and costs only itself", async () => {
  expect(await refusal("await pets.broken()")).toContain(
    'its reference "#/components/schemas/Missing" leads nowhere',
  );
});

describe("parameters", () => {
  test.each([
    ["form=[1, 2]", "form=1&form=2"],
    ["csv=[1, 2]", "csv=1,2"],
    ["pipes=[1, 2], spaces=[1, 2]", "pipes=1%7C2&spaces=1%202"],
    ['deep={"a": {"b": [1]}}', "deep%5Ba%5D%5Bb%5D%5B0%5D=1"],
    ['spread={"a": "x&y"}', "a=x%26y"],
    ["flag=False, n=0", "flag=false&n=0"],
    ["n=2**63 + 1", "n=9223372036854775809"],
    ['raw="a/b&c"', "raw=a/b%26c"],
    ['json={"a": 1}', "json=%7B%22a%22%3A1%7D"],
  ])("%s is sent as %s", async (written, sent) => {
    expect(await run(`(await pets.find(${written})).url`)).toBe(`/v1/find?${sent}`);
  });

  test("one that has the name of the gateway's own argument cannot choose the path", async () => {
    expect(await run('(await pets.own("/v1/pets")).url')).toBe("/v1/own?%40page=%2Fv1%2Fpets");
  });

  test("in a path, a header and a cookie", async () => {
    expect(await run('(await pets.styled([1, 2], [3, 4], {"x": 5})).url')).toBe("/v1/map/1,2/.3.4/;x=5");
    expect(await run('(await pets.getPet(id="a/b?c#d")).url')).toBe("/v1/pets/a%2Fb%3Fc%23d");
    await run('await pets.find(X_Trace="t", theme="dark; admin=1")');
    expect(server.last().headers).toMatchObject({
      "x-trace": "t",
      cookie: "theme=dark%3B%20admin=1",
      authorization: "token own-credential",
    });
  });

  test("a cookie keeps the characters that it may hold, since many servers decode none", async () => {
    await run('await pets.find(theme="a/b+c:d==%2F")');
    expect(server.last().headers.cookie).toBe("theme=a/b+c:d==%252F");
  });

  test.each(['".."', '"."', '""', '"a/../../b"', '"".join([".", "."])'])(
    "the path value %s is refused",
    async (value) => {
      expect(await refusal(`await pets.getPet(id=${value})`)).toContain("would name another operation");
    },
  );

  test.each([
    ['Authorization="mine"', "is not a parameter"],
    ['{"Authorization": "mine"}', "is not a parameter"],
    ['{"@page": "/v1/pets"}', "is not a parameter"],
    ['X_Trace="a\\r\\nAuthorization: mine"', "neither a line break"],
    ['spread={"flag": True}', "a parameter of its own"],
  ])("%s is refused", async (written, said) => {
    expect(await refusal(`await pets.find(${written})`)).toContain(said);
  });
});

describe("bodies", () => {
  const sent = async (call: string) => JSON.parse(await run(`(await pets.${call}).body`));

  test("fields are keywords, and valid values pass whatever the schema's habits", async () => {
    const pet = { name: "Tom", kind: null, size: 1, parent: { name: "Ann", parent: null } };
    expect(
      await sent('createPet(name="Tom", kind=None, size=1, parent={"name": "Ann", "parent": None})'),
    ).toEqual(pet);
    expect(await refusal('await pets.createPet(name="Tom", age=0)')).toContain("age");
    expect(await refusal("await pets.createPet(age=1)")).toContain("name is required");
  });

  test("request_body always works, and rules see its fields", async () => {
    await run('body = {"name": "Tom", "unlisted": 1}');
    expect(await sent("createPet(request_body=body)")).toEqual({ name: "Tom", unlisted: 1 });
    expect(await sent('setTags(request_body=["a"])')).toEqual(["a"]);
    expect(await refusal('await pets.createPet(request_body={"name": "Rex"})')).toContain(
      "the policy denies",
    );
    expect(await refusal('await pets.createPet(name="Tom", request_body={"name": "Rex"})')).toContain(
      "given twice",
    );
    // A null that the schema forbids is refused, and not left out.
    expect(await refusal('await pets.createPet(request_body={"name": "Tom", "age": None})')).toContain("age");
  });

  test("a name in both the path and the body takes two values", async () => {
    expect(await sent('updatePet(id="7", name="Tom", request_body={"id": 8})')).toEqual({
      id: 8,
      name: "Tom",
    });
    expect(server.last()).toMatchObject({ method: "PUT", url: "/v1/pets/7" });
  });

  test("a form may be nested", async () => {
    const body = await run('(await pets.sendForm(name="a b", items=[{"id": 0}], on=False)).body');
    expect([...new URLSearchParams(body)]).toEqual([
      ["name", "a b"],
      ["items[0][id]", "0"],
      ["on", "false"],
    ]);
  });

  test("an object in a form goes as JSON, unless the description gives it a style", async () => {
    const call = 'sendForm(name="Tom", address={"name": "Rex"}, tags=["a", {"b": 1}], ids=[1, 2])';
    expect([...new URLSearchParams(await run(`(await pets.${call}).body`))]).toEqual([
      ["name", "Tom"],
      ["address", '{"name":"Rex"}'],
      ["tags", "a"],
      ["tags", '{"b":1}'],
      ["ids", "[1,2]"],
    ]);
  });

  test("a file is sent with its content and its type, however the description declares it", async () => {
    await run('open("a.jpg", "w").write("pixels")\nawait pets.album(photos=["a.jpg"], cover="a.jpg")');
    expect(String(server.last().body).match(/image\/jpeg\r\n\r\npixels/g)).toHaveLength(2);
    for (const tool of ["avatar", "anyImage"]) {
      await run(`await pets.${tool}(request_body="a.jpg")`);
      expect(server.last().headers["content-type"]).toBe("image/jpeg");
    }
  });

  test("files go from the workspace, byte for byte", async () => {
    await run(
      `open('a"b.png', "wb").write(bytes([0, 255]))\nawait pets.upload(file='a"b.png', note="x\\ny", meta={"a": 1})`,
    );
    const { body, headers } = server.last();
    const form = await new Response(new Uint8Array(body), { headers: headers as never }).formData();
    const file = form.get("file") as File;
    expect([
      file.type,
      [...new Uint8Array(await file.arrayBuffer())],
      form.get("note"),
      form.get("meta"),
    ]).toEqual(["image/png", [0, 255], "x\ny", '{"a":1}']);
    await run(`await pets.putBlob(request_body='/workspace/a"b.png')`);
    expect([...server.last().body]).toEqual([0, 255]);
    expect(await refusal('await pets.putBlob(request_body="/etc/passwd")')).toMatch(
      /FileNotFoundError|PermissionError/,
    );
  });
});

describe("answers", () => {
  test.each([
    ["status=204", null],
    ['type="text/plain", body="{\'a\': 1}"', "{'a': 1}"],
    ['type="text/plain", body="[1]"', "[1]"],
    ['type="application/problem+json", body="false"', false],
    ['type="application/json", body=\'"text"\'', "text"],
    ['type="application/json", body="not json"', "not json"],
    ["body='[1]'", [1]],
  ])("%s is delivered", async (written, expected) => {
    expect(await run(`[await pets.answer(${written})]`)).toEqual([expected]);
  });

  test.each([
    ["text/csv", "636166e9", "café"],
    ["text/csv; charset=iso-8859-7", "e1", "α"],
    ["text/csv; charset=iso-8859-1", "c3a980", "Ã©€"],
    ["text/csv; charset=utf-16", "feff0061", "a"],
    ["text/csv; charset=no-such", "636166e9", "café"],
    ["text/csv; charset=utf-16", "fffe6100", "a"],
    ["application/json; charset=utf-16be", "005b0031005d", [1]],
    ["application/json", "efbbbf5b315d", [1]],
    ["application/json", "5b22c3a9c3225d", ["é\uFFFD"]],
  ])("%s with the bytes %s is read as text", async (type, hex, expected) => {
    expect(await run(`[await pets.encoded(type="${type}", hex="${hex}")]`)).toEqual([expected]);
  });

  test("large integers come back exactly, alone or inside data", async () => {
    const read = (body: string) => `await pets.answer(type="application/json", body="${body}")`;
    const code = `[${read("9007199254740993")}, ${read("[9007199254740993]")}] == [2**53 + 1, [2**53 + 1]]`;
    expect(await run(code)).toBe(true);
  });

  test("binary content has .bytes, or goes to a file", async () => {
    expect(await run("list((await pets.picture()).bytes)")).toEqual([...PNG]);
    const untyped = 'pets.encoded(type="application/octet-stream", hex="000102")';
    expect(await run(`list((await ${untyped}).bytes)`)).toEqual([0, 1, 2]);
    expect(await run('await pets.picture(save_to="out/p.png")')).toEqual({
      path: "out/p.png",
      bytes: 6,
      type: "image/png",
    });
    expect(readFileSync(join(outputDir, "out/p.png"))).toEqual(PNG);
  });

  test("a status of 400 or more raises ToolError with the status and the body", async () => {
    const call = `pets.answer(status=422, type="application/json", body='{"why": "no"}')`;
    const seen = await run(
      `try: await ${call}\nexcept codemode.ToolError as e: seen = [e.status, e.data.why, e.text]\nseen`,
    );
    expect(seen).toEqual([422, "no", 'HTTP 422 Unprocessable Entity: {"why": "no"}']);
  });

  test("an answer that unpacks past maxResultSize is refused", async () => {
    expect((await gateway.execute("await pets.packed()")).error).toMatchObject({ setting: "maxResultSize" });
  });

  test("a read waits as Retry-After asks, unless the run would end first", async () => {
    expect(await run("await pets.busy()")).toEqual(["done"]);
    expect((await gateway.execute('await pets.busy(wait="600")')).reply).toMatch(
      /HTTP 429[^]*a wait of 600 s/,
    );
  });

  test.each([
    ["busyWrite()", "HTTP 429"],
    ["cut()", "unknown outcome"],
    ["movedWrite(status=307)", "the call was not sent there"],
    ["movedWrite(status=302)", "unknown outcome"],
  ])("the write %s is sent once", async (call, said) => {
    const before = server.seen.length;
    busy = 0;
    expect((await gateway.execute(`await pets.${call}`)).reply).toContain(said);
    expect(server.seen.slice(before).filter(({ method }) => method !== "HEAD")).toHaveLength(1);
  });

  test("a read follows a redirect, and a write follows only to the page that it made", async () => {
    expect(
      await run("[(await pets.moved(status=301)).url, (await pets.movedWrite(status=303)).url]"),
    ).toEqual(["/v1/here", "/v1/here"]);
    expect(server.last().method).toBe("GET");
  });
});

test("under a plan, a script that opens a file waits for the write that saves it", async () => {
  const code = 'open("r.pdf", "w").write("old")\nawait pets.render(save_to="r.pdf")\nopen("r.pdf").read()';
  expect(await run(code, { plan: true, ask: () => ({ action: "accept" }) })).toContain("/v1/render");
});

test("a plan shows the writes first, and a retry repeats none", async () => {
  const before = server.seen.length;
  const code = 'made = await pets.createPet(name="A")\nawait pets.createPet(name=made.url)';
  const ask = () => (expect(server.seen.length).toBe(before), { action: "accept" as const });
  const { id } = await gateway.execute(`${code}\nawait pets.getPet("1")\n1 / 0`, { plan: true, ask });
  await run(code, { resume: id });
  expect(server.seen.slice(before).map(({ body }) => String(body))).toEqual([
    '{"name":"A"}',
    '{"name":"/v1/pets"}',
    "",
  ]);
});
