// What a script gets to see of an API's answer: its headers and its text, and never its key.
import { describe, expect, test } from "vitest";
import { keysInEntry } from "../../../src/sources/api/keys.ts";
import { startGateway } from "../../support/gateway.ts";
import { sendJson } from "../mcp/web.ts";
import { description, get, inFile, openApi, post, query, recordingServer } from "./stage.ts";

const KEY = "k3y/with+signs=0123456789";
const URL_KEY = "url-k3y-9876543210";
const TENANT = "tenant0123456789";
const MARK = "***MaskedByCodemode***";
const secretHeaders = { "set-cookie": "sid=fresh-session", "x-subject-token": "fresh-token-1" };

const server = await recordingServer({
  "/items": (response) =>
    response.writeHead(201, { location: "/items/7", "x-next-token": "page-0002", ...secretHeaders }).end(),
  "/busy": (response) => sendJson(response, 409, {}, { "x-request-id": "r1", "x-sent": `key ${KEY}` }),
  "/bytes": (response, _, given) =>
    response
      .writeHead(Number(given.get("status") ?? 200), { "content-type": given.get("type")! })
      .end(Buffer.from(given.get("hex")!, "hex")),
  "/me": (response, { headers }) =>
    sendJson(response, 200, { key: headers["x-api-key"], tenant: headers["x-tenant-id"] }),
  "/graphql": (response) => sendJson(response, 200, { data: { key: KEY } }, { "x-cost": "3" }),
  "/list": (response, { url }, given) =>
    given.has("p")
      ? sendJson(response, 200, [2], { link: `<${url}>; rel="prev"` })
      : sendJson(response, 200, [1], { link: `<${url}&p=2>; rel="next"` }),
});
const anyFile = { responses: { 200: { content: { "application/octet-stream": {} } } } };
const openapi = inFile(
  description({
    "/items": post("create", "application/json", { type: "object" }),
    "/busy": get("busy"),
    "/bytes": get("bytes", [query("type"), query("hex"), query("status")], anyFile),
    "/me": get("me"),
    "/list": get("list"),
  }),
);
const entry = {
  openapi,
  baseUrl: `${server.origin}?api_key=${URL_KEY}`,
  headers: { "X-Api-Key": KEY, "X-Tenant-Id": TENANT },
};
const schema = inFile("type Query { key: String }", "schema.graphql");
const shop = { graphql: `${server.origin}/graphql`, schema, headers: entry.headers };
const gateway = startGateway({}, { apis: { api: entry, shop } });

const context: any = { signal: new AbortController().signal, workspace: {} };

async function run(code: string, options = {}) {
  const execution = await gateway.execute(code, options);
  expect(execution.error).toBeUndefined();
  return execution.output;
}

const answerOf = (type: string, bytes: Buffer, rest = "") =>
  `await api.bytes(type='${type}', hex="${bytes.toString("hex")}"${rest})`;

describe("headers", () => {
  test("a 201 with only a Location gives it, under any spelling", async () => {
    const code = `await api.create(request_body={})
h = codemode.calls[-1].headers
[h["Location"], h.get("LOCATION"), h.location, "Location" in h, h.x_next_token, h.get("ETag")]`;
    expect(await run(code)).toEqual(["/items/7", "/items/7", "/items/7", true, "page-0002", null]);
  });

  test("cookies and keys that the API hands out are not among them", async () => {
    const headers = await run("await api.create(request_body={})\ncodemode.calls[-1].headers");
    expect(headers).toHaveProperty("location");
    expect(JSON.stringify(headers)).not.toContain("fresh");
  });

  test("a failed call has them too, with its key masked", async () => {
    const code = "try: await api.busy()\nexcept codemode.ToolError: pass\ncodemode.calls[-1].headers";
    expect(await run(code)).toMatchObject({ "x-request-id": "r1", "x-sent": `key ${MARK}` });
  });

  test("under a plan they are those of the write, and not of the call before it", async () => {
    const code =
      "await api.me()\nawait api.create(request_body={})\ncodemode.calls[-1].headers.get('location')";
    expect(await run(code, { plan: true, ask: () => ({ action: "accept" }) })).toBe("/items/7");
  });

  test("a GraphQL call has them, and its key is masked", async () => {
    const code = "[await shop.key(), codemode.calls[-1].headers.x_cost]";
    expect(await run(code)).toEqual([MARK, "3"]);
  });

  test("a call whose answer was saved has them", async () => {
    const saving = answerOf("text/csv", Buffer.from("a"), ', save_to="a.csv"');
    expect(await run(`${saving}\ncodemode.calls[-1].headers.content_type`)).toBe("text/csv");
  });

  test("a replayed write has them", async () => {
    const write = "await api.create(request_body={'n': 1})\n";
    const failed = await gateway.execute(`${write}1 / 0`);
    const requests = server.seen.length;
    const code = `${write}[codemode.calls[-1].state, codemode.calls[-1].headers.location]`;
    expect(await run(code, { resume: failed.id })).toEqual(["replayed", "/items/7"]);
    expect(server.seen).toHaveLength(requests);
  });
});

describe("an echoed key", () => {
  test("is masked in a successful answer, and a tenant's id is not", async () => {
    expect(await run("await api.me()")).toEqual({ key: MARK, tenant: TENANT });
  });

  test.each([
    KEY.replace("/", String.raw`\/`),
    KEY.replace("+", String.raw`\u002B`),
    encodeURIComponent(KEY),
    KEY.replace("/", "&#x2F;").replace("+", "&#43;"),
  ])("is masked as %s, in a page and in an error page", async (form) => {
    const page = Buffer.from(`<p>é ${form}</p>`);
    const code = `try: ${answerOf("text/html", page, ', status="500"')}
except codemode.ToolError as error: failure = [error.data, "k3y" in str(error)]
[${answerOf("text/html", page)}, *failure]`;
    expect(await run(code)).toEqual([`<p>é ${MARK}</p>`, `<p>é ${MARK}</p>`, false]);
  });

  test("is masked in UTF-16, and in a saved file", async () => {
    const wide = answerOf("text/plain; charset=utf-16le", Buffer.from(`é ${KEY}`, "utf16le"));
    const saving = answerOf("application/octet-stream", Buffer.from(KEY), ', save_to="k.txt"');
    expect(await run(`${saving}\n[${wide}, open("k.txt").read()]`)).toEqual([`é ${MARK}`, MARK]);
  });

  test("in a binary file stops the call, since masking would damage the file", async () => {
    const { error } = await gateway.execute(answerOf("application/x-tar", Buffer.from(`\0${KEY}\0`)));
    expect(error?.message).toContain("holds its own key");
  });

  test("cannot be written back over the real value", async () => {
    const { error } = await gateway.execute("await api.create(request_body=await api.me())");
    expect(error?.message).toContain("is not the real value");
    expect(server.last().url).toMatch(/^\/me/);
  });

  test("in the link to the next page is hidden from the script, and still sent", async () => {
    const code =
      "[await codemode.paginate(api.list), 'k3y' in str([(c, c.headers) for c in codemode.calls[-2:]])]";
    expect(await run(code)).toEqual([[1, 2], false]);
    expect(server.last().url).toBe(`/list?api_key=${URL_KEY}&p=2`);
  });

  test("that is short is masked in a link", async () => {
    const components = { securitySchemes: { own: { type: "apiKey", in: "query", name: "key" } } };
    const short = {
      openapi: inFile(description({ "/list": get("list") }, { components })),
      security: { own: "abc" },
    };
    const source = await openApi({ ...short, baseUrl: server.origin });
    const { headers } = await source.call((await source.load()).tools[0]!, {}, context);
    expect(headers?.link).toContain(`key=${MARK}&p=2`);
  });

  test("from a helper is masked too", async () => {
    const helper = inFile(`console.log('{"X-Api-Key": "from-a-helper"}')`, "helper.js");
    const source = await openApi({ openapi, baseUrl: server.origin, headersHelper: `node "${helper}"` });
    const tool = (await source.load()).tools.find(({ name }) => name === "me")!;
    expect(JSON.stringify(await source.call(tool, {}, context))).toContain(MARK);
  });
});

test.each([
  [{ Authorization: "Bearer abc-def-ghi" }, "abc-def-ghi", true],
  [{ Authorization: "Bearer secret" }, "Bearer secret", true],
  [{ Authorization: "Token token=abc-def-ghi" }, "abc-def-ghi", true],
  [{ Authorization: `Basic ${btoa("ann:s3cret-word")}` }, "s3cret-word", true],
  [{ Authorization: `Basic ${btoa("sk_test_0123456789:")}` }, "sk_test_0123456789", true],
  [{ Authorization: `Basic ${btoa("ann1@example.com:s3cret-word")}` }, "ann1@example.com", false],
  [{ Authorization: `Basic ${btoa("admin:password")}` }, "password", false],
  [{ Cookie: "lang=en-GB-oxford; sid=0a1b2c3d4e5f6a7b" }, "0a1b2c3d4e5f6a7b", true],
  [{ "X-Own": "0a1b2c3d4e5f6a7b" }, "0a1b2c3d4e5f6a7b", true],
  [{ "X-Auth-Email": "ann1@example.com" }, "ann1@example.com", false],
  [{ "Stripe-Account": "acct_0123456789" }, "acct_0123456789", false],
  [{ "X-Site-Id": "0a1b2c3d4e5f6a7b" }, "0a1b2c3d4e5f6a7b", false],
  [{ "X-Environment": "production-eu1" }, "production-eu1", false],
  [{ "On-Behalf-Of": "ann1@example.com" }, "ann1@example.com", false],
  [{ "X-App-Id": "0a1b2c3d4e5f6a7b" }, "0a1b2c3d4e5f6a7b", true],
  [{ Authorization: `Basic ${btoa("deploy_bot_2024:s3cret-word")}` }, "deploy_bot_2024", false],
  [{ Authorization: `Basic ${btoa("0123456789abcdef01234:api_token")}` }, "0123456789abcdef01234", true],
])("in %j, whether %s is a key: %s", (headers, part, isKey) => {
  const api: any = { transport: { url: server.origin, headers }, security: {} };
  expect(keysInEntry(api).includes(part)).toBe(isKey);
});

test.each([
  ["api_email", "ann@example.com", false],
  ["Api-Username", "deploy_bot", false],
  ["accountId", "acct_0123456789", false],
  ["account", "0a1b2c3d4e5f6a7b", true],
  ["password", "ann@example.com", true],
  ["username", "ann:s3cret-word", true],
])("under the security scheme %s, whether %s is a key: %s", (name, value, isKey) => {
  const api: any = { transport: { url: server.origin, headers: {} }, security: { [name]: value } };
  expect(keysInEntry(api).includes(value)).toBe(isKey);
});

test.each([
  "text/plain; charset=ISO-2022-JP",
  'text/csv;charset="csISO2022JP"',
  "application/json; charset=iso-2022-jp",
])("an answer declared as %s is decoded so", async (type) => {
  const bytes = Buffer.from(`1b2442${"467c4b5c386c".repeat(200)}1b2842`, "hex");
  expect(await run(answerOf(type, bytes))).toBe("日本語".repeat(200));
});
