// A request says what the script said. Each operation here has a habit of some public description.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { description, get, inFile, integer, post, query, recordingServer, text } from "./stage.ts";

const JSON_TYPE = "application/json";
const FORM = "application/x-www-form-urlencoded";
const MULTIPART = "multipart/form-data";
const MERGE_PATCH = "application/merge-patch+json";
const JSON_PATCH = "application/json-patch+json";
const binary = { type: "string", format: "binary" };
const ids = { type: "array", items: integer };
const inPath = (name: string, rest = {}) => ({ name, in: "path", required: true, schema: text, ...rest });
const record = (properties: object, required: string[] = []) => ({ type: "object", properties, required });

function taking(operationId: string, schemas: Record<string, object>, rest = {}) {
  const content = Object.fromEntries(Object.entries(schemas).map(([type, schema]) => [type, { schema }]));
  return { operationId, requestBody: { required: true, content }, ...rest };
}

const task = record(
  {
    title: text,
    due: text,
    tags: { type: "array", items: text },
    urgent: { type: "boolean", default: false },
    owner: record({ name: text, mail: text }, ["name"]),
  },
  ["title", "urgent"],
);
const anyObject = { type: "object" };
const paths = {
  "/tasks": {
    post: taking("createTask", { [JSON_PATCH]: task, [JSON_TYPE]: task, "application/xml": task }),
    ...get("listTasks", [
      query("id", ids),
      query("where", anyObject),
      query("since", { type: "number" }),
      query("limit", { ...integer, maximum: 100 }),
      query("max"),
      query("among", ids, { explode: false }),
      query("scope", text, { allowReserved: true }),
      { name: "session", in: "cookie", style: "cookie", schema: text },
    ]),
    delete: { operationId: "clearTasks", parameters: [query("label"), query("id", ids)] },
    query: taking("queryTasks", { [JSON_TYPE]: record({ q: text }) }),
    additionalOperations: { PURGE: { operationId: "purge" }, CONNECT: { operationId: "tunnel" } },
  },
  "/tasks/{id}": {
    parameters: [inPath("id")],
    patch: taking("mergeTask", { [JSON_PATCH]: { type: "array" }, [MERGE_PATCH]: task }),
    put: taking(
      "putTask",
      { [JSON_TYPE]: record({ due: text }) },
      { parameters: [query("tags", ids, { explode: false })] },
    ),
    post: taking("editTask", { [JSON_TYPE]: record({ title: text, due: text }) }),
    delete: { operationId: "deleteTask", parameters: [query("reason")] },
  },
  "/plain": { patch: taking("patchTask", { [JSON_TYPE]: task }) },
  "/forms": {
    patch: taking("patchForm", {
      [FORM]: record({ due: text, tags: ids, ts: { type: "number" }, blocks: text }),
    }),
    put: taking("putParts", { [MULTIPART]: record({ due: text, tags: ids }) }),
  },
  "/jobs": {
    delete: { operationId: "deleteJobs", parameters: [query("id", ids, { required: true })] },
    post: { operationId: "stopJobs", parameters: [query("id", ids, { required: true, explode: false })] },
  },
  "/deployment": {
    patch: taking("patchDeployment", {
      [JSON_PATCH]: anyObject,
      [MERGE_PATCH]: anyObject,
      "application/strategic-merge-patch+json": anyObject,
      "application/apply-patch+yaml": anyObject,
    }),
  },
  "/devices": {
    post: taking("addDevice", {
      [JSON_TYPE]: record({ name: text, rack: integer }, ["name"]),
      [MULTIPART]: record({ name: text, photo: binary }, ["name"]),
    }),
    put: taking("importDevices", { [JSON_TYPE]: record({ name: text }, ["name"]), "text/csv": text }),
  },
  "/mail": post(
    "sendMail",
    MULTIPART,
    record({
      subject: text,
      files: { type: "array", items: binary },
      cc: { ...ids, default: [] },
      to: ids,
      meta: { nullable: true },
    }),
  ),
  "/attachments": post("attach", MULTIPART, binary),
  "/releases": post("release", MULTIPART, record({ file: { ...text, format: "uri" } })),
  "/photo": post(
    "setPhoto",
    FORM,
    record({ image: { ...text, description: "File contents, as multipart." } }),
  ),
  "/avatar": post("setAvatar", "*/*", {}),
  "/service": post(
    "addService",
    JSON_TYPE,
    record(
      {
        port: { ...text, format: "int-or-string" },
        size: { ...integer, default: "20" },
        level: { ...integer, enum: ["1", "2"] },
        version: { ...text, enum: [1, 2] },
      },
      ["size"],
    ),
  ),
  "/message": post("postMessage", FORM, record({ token: text, channel: text }, ["token", "channel"])),
  "/page": post("addPage", JSON_TYPE, record({ contentType: text })),
  "/report": get("report", [], { responses: { 200: { content: { [JSON_TYPE]: {}, "text/csv": {} } } } }),
  "/users": { post: { operationId: "addUser", responses: { 201: {} } } },
  "/{scope}/locks": get("locks", [inPath("scope", { "x-ms-skip-url-encoding": true })]),
  "/v1/{+name}": get("resource", [inPath("name")]),
  "/v2/{name=shelves/*}/books": get("books", [inPath("name")]),
  "/uploads": post("upload", MULTIPART, { type: "array", items: record({ size: integer }) }),
  "/files/{path}": get("file", [inPath("path", { allowReserved: true })]),
  "/search": get("search", [{ name: "q", in: "querystring", content: { [FORM]: { schema: anyObject } } }]),
  "/lookup": get("lookup", [
    { name: "q", in: "querystring", content: { [JSON_TYPE]: { schema: anyObject } } },
  ]),
};

const server = await recordingServer({
  "/report": (response, { headers }) =>
    headers.accept === "text/csv"
      ? response.writeHead(200, { "content-type": "text/csv" }).end("7")
      : response.writeHead(200, { "content-type": JSON_TYPE }).end("[7]"),
  "/users": (response) => response.writeHead(201, { location: "/users/7" }).end(),
});
const securitySchemes = { sudo: { type: "apiKey", in: "query", name: "sudo" } };
const openapi = inFile(description(paths, { openapi: "3.2.0", components: { securitySchemes } }));
const outputDir = tempFolder({ "a.png": "pixels", "b.txt": "words" });
const headers = { Authorization: "Bearer own-credential", Accept: JSON_TYPE };
const gateway = startGateway(
  {},
  {
    apis: { api: { openapi, baseUrl: server.origin, headers }, keyless: { openapi, baseUrl: server.origin } },
    policy: { deny: [{ tool: "keyless.mergeTask", args: { urgent: true } }] },
    outputDir,
  },
);

async function run(code: string) {
  const { output, error, reply } = await gateway.execute(code);
  expect(error, reply).toBeUndefined();
  return output as any;
}

async function sent(call: string) {
  await run(`await api.${call}`);
  const { method, url, headers: got, body } = server.last();
  return { method, url, type: got["content-type"], body: String(body), cookie: got.cookie };
}

/** The parts of a multipart request, as a server reads them. */
async function parts(call: string) {
  const { type, body } = await sent(call);
  const form = await new Response(body, { headers: { "content-type": type! } }).formData();
  const shown = async ([name, value]: [string, string | File]) =>
    typeof value === "string" ? [name, value] : [name, value.name, await value.text()];
  return Promise.all([...form].map(shown));
}

async function refusal(call: string, api = "api") {
  const before = server.seen.length;
  const { error, reply } = await gateway.execute(`await ${api}.${call}`);
  expect(error, reply).toBeDefined();
  expect(server.seen.length).toBe(before);
  return reply;
}

describe("the media type", () => {
  const step = '[{"op":"remove","path":"/a"}]';

  test.each([
    ['mergeTask("1", title="t")', MERGE_PATCH, '{"title":"t"}'],
    [`mergeTask("1", request_body=${step})`, JSON_PATCH, step],
    ['patchDeployment({"a": 1})', MERGE_PATCH, '{"a":1}'],
    [`patchDeployment(${step})`, JSON_PATCH, step],
    ['createTask(title="t")', JSON_TYPE, '{"title":"t","urgent":false}'],
    ['addDevice(name="n", rack=1)', JSON_TYPE, '{"name":"n","rack":1}'],
    ['importDevices(request_body="name\\nn")', "text/csv", "name\nn"],
    ['setAvatar("a.png")', "image/png", "pixels"],
    ["setPhoto()", FORM, ""],
  ])("of %s follows the value", async (call, type, body) => {
    expect(await sent(call)).toMatchObject({ type, body });
  });

  test.each([
    ['patchDeployment(request_body={"a": 1}', "application/strategic-merge-patch+json", '{"a":1}'],
    ['patchDeployment(request_body={"a": 1}', "application/apply-patch+yaml", '{"a":1}'],
    ['patchDeployment(request_body="a: 1"', "application/apply-patch+yaml", "a: 1"],
    ['createTask(request_body="<task/>"', "application/xml", "<task/>"],
    ['setAvatar("b.txt"', "text/markdown", "words"],
    ['editTask("1", title="a b", skip_validation=True', FORM, "title=a%20b"],
  ])("of %s) can be chosen as %s", async (call, type, body) => {
    expect(await sent(`${call}, content_type="${type}")`)).toMatchObject({ type, body });
  });

  test.each([
    ['createTask(title="t", content_type="text/csv")', `must be "${JSON_TYPE}" or`],
    ['createTask(title="t", content_type="application/xml")', "must be a str, to be sent as application/xml"],
    [`createTask(request_body='{"title": "t"}')`, "request_body must be a dict"],
    ['setAvatar("a.png", content_type="a/b\\r\\nX: y")', "must be a media type"],
    ['report(accept="a/b\\r\\nX: y")', "must be a media type"],
  ])("of %s is refused", async (call, said) => {
    expect(await refusal(call)).toContain(said);
  });

  test("gives way to a field of the same name", async () => {
    const call = 'addPage(content_type="blog", request_content_type="application/json; charset=utf-8")';
    expect(await sent(call)).toMatchObject({
      type: "application/json; charset=utf-8",
      body: '{"contentType":"blog"}',
    });
  });

  test("of the answer follows save_to or accept, whatever the entry's own header asks for", async () => {
    const code =
      'await api.report(save_to="r.csv")\n[await api.report(), await api.report(accept="text/csv")]';
    expect(await run(code)).toEqual([[7], "7"]);
    expect(readFileSync(join(outputDir, "r.csv"), "utf8")).toBe("7");
  });

  test("cannot hide a field from a rule", async () => {
    const call = 'mergeTask("1", request_body=[{"op": "add", "path": "/urgent", "value": True}])';
    expect(await refusal(call, "keyless")).toContain("Give the body as a dict");
  });
});

describe("a file", () => {
  const [png, txt] = [
    ["a.png", "pixels"],
    ["b.txt", "words"],
  ];

  test.each([
    [
      'addDevice(name="n", photo="a.png")',
      [
        ["name", "n"],
        ["photo", ...png],
      ],
    ],
    ['attach("b.txt")', [["file", ...txt]]],
    [
      'attach([Path("a.png"), "b.txt"])',
      [
        ["file", ...png],
        ["file", ...txt],
      ],
    ],
    ['attach(request_body={"upload": "a.png"})', [["upload", ...png]]],
    ['upload("b.txt")', [["file", ...txt]]],
    ['attach(extra_files={"upload": "b.txt"})', [["upload", ...txt]]],
    ['release(file="b.txt")', [["file", ...txt]]],
    ['setPhoto(image="a.png")', [["image", ...png]]],
    [
      'postMessage(channel="c", extra_files={"icon": "a.png"})',
      [
        ["channel", "c"],
        ["icon", ...png],
      ],
    ],
  ])("in %s goes as a part", async (call, expected) => {
    expect(await parts(call)).toEqual(expected);
  });

  test("shows in the signature as a path", async () => {
    expect(await run('codemode.describe("api.addDevice")')).toContain(
      "addDevice(name: str, photo: Path = None",
    );
    expect(await run('codemode.describe("api.attach")')).toContain("request_body: Path | list[Path]");
  });

  test("that a planned write names is sent as it was at that line", async () => {
    const call = 'await api.postMessage(channel="c", extra_files={"icon": "new.txt"})';
    const code = `open("new.txt", "w").write("first")\n${call}\nopen("new.txt", "w").write("second")`;
    await gateway.execute(code, { plan: true, ask: () => ({ action: "accept" }) });
    expect(String(server.last().body)).toContain("first");
  });
});

describe("None", () => {
  test.each([
    ['mergeTask("1", due=None)', '{"due":null}'],
    [
      'mergeTask("1", owner={"mail": None}, tags=[], title="")',
      '{"owner":{"mail":null},"tags":[],"title":""}',
    ],
    ['patchTask(title="t", due=None)', '{"title":"t","due":null}'],
    ['putTask("1", request_body={"due": None})', '{"due":null}'],
    ['putTask("1", due=None)', '{"due":null}'],
    ["patchForm(due=None)", "due="],
    ['editTask("1", due=None, skip_validation=True)', '{"due":null}'],
  ])("in %s is sent, and no default with it", async (call, body) => {
    expect((await sent(call)).body).toBe(body);
  });

  test("is an empty part in a multipart update", async () => {
    expect(await parts("putParts(due=None)")).toEqual([["due", ""]]);
  });

  test("is not shown as the default of a field that it clears", async () => {
    expect(await run('codemode.describe("api.putTask")')).toContain("due: str | None = ...");
  });

  test("that is left out of a change is named in the reply", async () => {
    const edited = await gateway.execute('await api.editTask("1", title="t", due=None)');
    expect(String(server.last().body)).toBe('{"title":"t"}');
    expect(edited.reply).toContain("api.editTask takes no None for due");
    const others = await gateway.execute('await api.createTask("t", due=None)\nawait api.listTasks(id=None)');
    expect([others.error, others.reply]).toEqual([undefined, expect.not.stringContaining("takes no None")]);
  });
});

test("a list for a form's field of any type is sent item by item only if the script says so", async () => {
  expect(await refusal("sendMail(meta=[1, 2])")).toContain("Pass json.dumps(...) of it");
  const { body } = await sent("sendMail(meta=[1, 2], skip_validation=True)");
  expect(body.match(/name="meta"/g)).toHaveLength(2);
});

test("save_to on an operation that promises no file is told what to do instead", async () => {
  expect(await refusal('addUser(save_to="a.csv")')).toContain("write the result to one yourself");
});

describe("an empty value", () => {
  test("is left out of a posted form where that says the same", async () => {
    const { body } = await sent('sendMail(subject="a", files=[], cc=[])');
    expect(body.match(/name="\w+"/g)).toEqual(['name="subject"']);
  });

  test.each([
    ["deleteJobs(id=[])", "id is empty"],
    ["deleteJobs(id=[], skip_validation=True)", "id is empty"],
    ["deleteJobs(id=None, skip_validation=True)", "id is None"],
    ["stopJobs(id=[])", "id is empty"],
    ["listTasks(id=[])", "id is empty"],
    ["listTasks(among=[])", "among is empty"],
    ['listTasks(extra_query={"tag": []})', "is empty"],
    ["clearTasks(id=[])", "id is empty"],
    ['clearTasks(label="")', "label is empty"],
    ['clearTasks(label={}.get("label"))', "this DELETE would have no such filter"],
    ["patchForm(tags=[])", "tags is empty, which a form cannot say"],
    ["putParts(tags=[])", "tags is empty, which a form cannot say"],
    ["attach([])", "request_body is empty"],
    ['sendMail(subject="a", to=[])', "to is empty"],
  ])("in %s is refused, since it would vanish", async (call, said) => {
    expect(await refusal(call)).toContain(said);
  });

  test.each([
    ['listTasks(max="")', "/tasks?max="],
    ["listTasks(where={})", "/tasks"],
    ["listTasks(among=[], skip_validation=True)", "/tasks?among="],
    ['putTask("1", tags=[])', "/tasks/1?tags="],
    ['deleteTask("1", reason=None)', "/tasks/1"],
    ['clearTasks(label="", skip_validation=True)', "/tasks?label="],
  ])("in %s keeps its meaning", async (call, url) => {
    expect((await sent(call)).url).toBe(url);
  });
});

describe("an imprecise description", () => {
  test.each([
    ['listTasks(since="1712345678.000200")', { url: "/tasks?since=1712345678.000200" }],
    ['listTasks(id=[1, "02"], max=10)', { url: "/tasks?id=1&id=02&max=10" }],
    ['listTasks(extra_query={"cf_site": ["a", "b&c"]})', { url: "/tasks?cf_site=a&cf_site=b%26c" }],
    ["listTasks(limit=[1, 500], skip_validation=True)", { url: "/tasks?limit=1&limit=500" }],
    ["listTasks(limit=10.0, since=1.0)", { url: "/tasks?since=1.0&limit=10" }],
    ['patchForm(ts="1.10", due=5)', { body: "ts=1.10&due=5" }],
    [
      'addService(port=8080, level=2, version="1")',
      { body: '{"port":8080,"level":2,"version":"1","size":20}' },
    ],
    ['postMessage(channel="c")', { body: "channel=c" }],
    [
      'createTask(request_body=[{"title": "t"}], skip_validation=True)',
      { type: JSON_TYPE, body: '[{"title":"t"}]' },
    ],
  ])("lets %s through as it is", async (call, expected) => {
    expect(await sent(call)).toMatchObject(expected);
  });

  test.each([
    ['listTasks(limit="500")', "limit must be"],
    ['listTasks(limit="ten")', "add skip_validation=True"],
    ['listTasks(cf_site="a")', "extra_query={...}"],
    ['patchForm(blocks=[{"a": 1}])', "pass json.dumps"],
    ['addService(size="5")', "size must be an int"],
    ['mergeTask("1", owner={"nmae": "a"})', 'rename "nmae"'],
    ["listTasks(lmit=5, skip_validation=True)", "is not a parameter"],
    ['listTasks(extra_query={"a": {"b": chr(0xD800)}})', "half of a character"],
    ["deleteTask(skip_validation=True)", "id is required"],
    ['deleteTask("..", skip_validation=True)', "would name another operation"],
    ['listTasks(extra_query={"_method": "DELETE"})', "which a script may not set"],
    ['listTasks(extra_query={"Sudo": "root"})', "which a script may not set"],
    ['listTasks(extra_query={"id[]": 1})', "a parameter of its own"],
    ['createTask("t", extra_query={"urgent": True})', "a parameter of its own"],
  ])("does not excuse %s", async (call, said) => {
    expect(await refusal(call)).toContain(said);
  });

  test("still needs a token where the entry has no credentials", async () => {
    expect(await refusal('postMessage(channel="c")', "keyless")).toContain("token is required");
  });

  test.each(["deleteJobs()", "listTasks(max=1.10)"])(
    "gives %s no advice that changes its meaning",
    async (call) => {
      expect(await refusal(call)).not.toMatch(/skip_validation|Try:/);
    },
  );
});

describe("a value that the description wants unescaped", () => {
  test.each([
    ['locks("groups/a")', "/groups/a/locks"],
    ['locks("/groups/a")', "/groups/a/locks"],
    ['resource(name="groups/a:b")', "/v1/groups/a:b"],
    ['books(name="shelves/1")', "/v2/shelves/1/books"],
    ['file("a%2Fb")', "/files/a%2Fb"],
    ['file("100%/a b?c#d")', "/files/100%25/a%20b%3Fc%23d"],
    ['listTasks(scope="a%2Fb/c&d")', "/tasks?scope=a%2Fb/c%26d"],
  ])("in %s is sent as %s", async (call, url) => {
    expect((await sent(call)).url).toBe(url);
  });

  test.each(["..", "a/../b", "%2e%2E/b", "a%2f..%2fb", "a/..;/b", "a\\\\..\\\\b", "/"])(
    "may not be %s",
    async (value) => {
      for (const tool of ["file", "books"])
        expect(await refusal(`${tool}("${value}")`)).toContain("would name another operation");
    },
  );

  test("in a cookie cannot add another one", async () => {
    expect((await sent('listTasks(session="YQ==")')).cookie).toBe("session=YQ==");
    expect(await refusal('listTasks(session="a; admin=1")')).toContain('neither ";"');
  });
});

test("OpenAPI 3.2's further methods and whole queries are sent", async () => {
  expect(await sent('queryTasks(q="a")')).toMatchObject({ method: "QUERY", body: '{"q":"a"}' });
  expect(await run('codemode.describe("api.queryTasks")')).toContain("Read-only.");
  expect((await sent("purge()")).method).toBe("PURGE");
  expect(await run('codemode.describe("api.purge")')).toContain("May change or delete data.");
  expect(await refusal("tunnel()")).toContain("opens a tunnel");
  expect((await sent('search(q={"a": 1, "b": "c d"})')).url).toBe("/search?a=1&b=c%20d");
  expect((await sent('lookup(q={"a": 1})')).url).toBe("/lookup?%7B%22a%22%3A1%7D");
});

test("describe says where the address of a new record is", async () => {
  expect(await run('codemode.describe("api.addUser")')).toMatch(/codemode\.calls\[-1\]\.headers .* location/);
  expect(await run('await api.addUser()\ncodemode.calls[-1].headers["location"]')).toBe("/users/7");
});
