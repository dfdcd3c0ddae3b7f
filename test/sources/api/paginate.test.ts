// Where a list ends. paginate-lists.test.ts has the conventions, and paginate-writes.test.ts the loops that write.
import { expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { fixtureServer } from "../../support/servers.ts";
import { sendJson } from "../mcp/web.ts";
import { description, get, inFile, integer, query, recordingServer, text } from "./stage.ts";

const ALL = [1, 2, 3, 4, 5];
const all = ALL.map((id) => ({ id }));
const from = (start: unknown) => ALL.slice(Number(start), Number(start) + 2).map((id) => ({ id }));
const after = (start: unknown) => (Number(start) + 2 < ALL.length ? String(Number(start) + 2) : null);

/** Each has its parameter, its answer to that parameter's value, and what the error says. */
const UNCLEAR: Record<string, [string, (value: string | null) => unknown, string]> = {
  noWay: ["q", () => ({ items: from(0), has_more: true }), "not how to ask for it"],
  short: ["q", () => ({ items: from(0), total: 5 }), "ended after 2 items, but its total is 5"],
  noParameter: ["q", () => ({ items: from(0), next_cursor: "x" }), "fits none of its parameters"],
  oddName: ["cursor", () => ({ items: from(0), resumeToken: "x" }), "fits none of its parameters"],
  silent: ["q", () => from(0), "whether there is more"],
  ignored: ["offset", () => from(0), "the same page twice"],
  objectCursor: ["cursor", () => ({ items: from(0), next_cursor: { id: 2 } }), "fits none of its parameters"],
  floatCursor: ["cursor", () => ({ items: from(0), next_cursor: 1.5 }), "fits none of its parameters"],
  deepCursor: ["cursor", () => ({ items: from(0), scan: { cursor: "x" } }), "fits none of its parameters"],
  afterId: ["after", () => ({ items: from(0), limit: 2 }), "whether there is more"],
  emptyWithToken: ["q", () => ({ items: [], resumeToken: "x" }), "fits none of its parameters"],
  cappedByCursor: ["cursor", () => ({ items: from(0), next_cursor: null, total: "5" }), "its total is 5"],
  cappedByFlag: ["q", () => ({ items: from(0), isLast: true, total: 5 }), "its total is 5"],
  cappedByNumber: [
    "page",
    (page) => ({ items: Number(page) > 1 ? [] : from(0), total: 5 }),
    "its total is 5",
  ],
  cappedByCount: ["q", () => ({ results: from(0), next: null, previous: null, count: 5 }), "its total is 5"],
  timedOut: ["page", () => ({ items: from(0), incomplete_results: true }), "results are incomplete"],
  shrinks: ["offset", (at) => ({ items: from(at), total: at ? 4 : 5 }), "its total fell from 5 to 4"],
  failsEmpty: ["offset", (at) => (at ? { success: false, result: [] } : from(0)), "reports a failure"],
  errorBeside: ["offset", (at) => (at ? { items: [], error: "busy" } : from(0)), "reports a failure: busy"],
  onlyMessage: ["offset", (at) => (at ? { message: "Slow down" } : from(0)), "items_key="],
  endless: ["cursor", (at) => ({ items: [], next_cursor: String(Number(at) + 1) }), "empty pages in a row"],
  otherList: ["cursor", () => ({ data: { rows: from(0) }, tags: [] }), "items_key="],
  // The database breaks ties in another way for the second page, so 1 comes twice and 4 never.
  unstableOrder: [
    "offset",
    (at) => ({ items: at === "2" ? [{ id: 3 }, { id: 1 }] : from(at), total: 5 }),
    "an item came on two pages",
  ],
  unpagedNames: [
    "page",
    (page) => (page ? from(2 * (Number(page) - 1)) : all).map(({ id }) => `n${id}`),
    "give paginate the first page's number",
  ],
  nextIsNoNumber: ["page", () => ({ data: from(0), next: 77 }), "fits none of its parameters"],
  twoLists: ["q", () => ({ cats: from(0), dogs: from(2), total: 2 }), "items_key="],
};

/** Whole lists that are easily taken for parts. */
const WHOLE: Record<string, [string, (value: string | null) => unknown]> = {
  onePage: ["cursor", () => ({ items: all, kind: "list", nextSyncToken: "s", prev_cursor: "p" })],
  ignoresTrial: ["cursor", () => ({ items: all, workspace: "acme" })],
  emptyForTrial: ["cursor", (at) => ({ items: at ? [] : all, workspace: "acme" })],
  fullById: ["after", (at) => ({ items: at ? [] : all, limit: 5 })],
  withTotal: ["offset", (at) => ({ items: from(at), total: 5 })],
  totalOfPage: ["offset", (at) => ({ items: from(at), total: from(at).length })],
  staysOnLast: ["page", (page) => ({ items: from(2 * (Math.min(Number(page ?? 1), 3) - 1)), total: 5 })],
  emptyPage: ["cursor", (at) => (at ? { items: all } : { items: [], nextCursor: "x" })],
  nextIsNumber: [
    "page",
    (given) => {
      const page = Number(given ?? 1);
      return { data: from(2 * (page - 1)), next: page < 3 ? page + 1 : null };
    },
  ],
  nextIsOffset: ["offset", (at) => ({ data: from(at), next: Number(after(at)) || null })],
  unpaged: ["page", (page) => (page ? from(2 * (Number(page) - 1)) : all)],
  unpagedFromZero: ["page", (page) => (page ? from(2 * Number(page)) : all)],
  unpagedButCapped: ["page", (page) => (page ? from(2 * (Number(page) - 1)) : all.slice(0, 3))],
  // Someone adds an item to the start after the first page, so the second begins with the end of the first.
  grows: ["offset", (at) => ({ items: from(at ? Number(at) - 1 : 0), total: at ? 6 : 5 })],
};

const server = await recordingServer({
  "/refusesTrial"(response, _, given) {
    if (given.has("cursor")) sendJson(response, 400, { error: "No such cursor" });
    else sendJson(response, 200, { items: all, workspace: "acme" });
  },
  "/failsInTrial"(response, _, given) {
    if (given.has("cursor")) sendJson(response, 500, {});
    else sendJson(response, 200, { items: from(0), position: "2" });
  },
  "/inFloats"(response, _, given) {
    const at = Number(given.get("cursor"));
    const next = after(at) ? `${after(at)}.0` : "null";
    response.setHeader("content-type", "application/json");
    response.end(`{"items": ${JSON.stringify(from(at))}, "next_cursor": ${next}}`);
  },
  "/cappedInFloats"(response) {
    response.setHeader("content-type", "application/json");
    response.end(`{"items": ${JSON.stringify(from(0))}, "total": 5.0}`);
  },
  "/ofErrors": (response) => sendJson(response, 200, { errors: all }, { "rate-limit-total": "99" }),
  "/cappedByHeader": (response) =>
    sendJson(response, 200, from(0), { "x-total-count": "5", link: '</x>; rel="first"' }),
  "/linked": (response) =>
    sendJson(response, 200, from(0), { link: '</other/path?opaque=2>; rel="next", </x>; rel="last"' }),
  "/capped": (response) =>
    sendJson(response, 200, { items: from(0), total_count: 5000 }, { link: '</capped>; rel="first"' }),
  "/other/path"(response, _, given) {
    const at = given.get("opaque");
    sendJson(response, 200, from(at), {
      link: after(at) ? `<?opaque=${after(at)}>; rel=next` : '</linked>; rel="first"',
    });
  },
});
const paths: Record<string, object> = Object.fromEntries(
  Object.keys(server.routes).map((path) => [path, get(path.slice(1), [query("cursor")])]),
);
for (const [name, [parameter, answer]] of Object.entries({ ...WHOLE, ...UNCLEAR })) {
  server.routes[`/${name}`] = (response, _, given) => sendJson(response, 200, answer(given.get(parameter)));
  paths[`/${name}`] = get(name, [
    query(parameter, /offset|start[A-Z]|page$/.test(parameter) ? integer : text),
  ]);
}
/** Each has its parameter, its header, and whether the last page sends that header empty or leaves it out. */
const IN_HEADERS: Record<string, [string, string, string?]> = {
  headerCursor: ["cursor", "X-Next-Cursor"],
  headerEmpty: ["pageToken", "X-Shop-Next-Page-Token", ""],
  headerPage: ["page", "Opc-Next-Page"],
  headerOdd: ["cursor", "X-Ms-Continuation"],
  headerSecret: ["cursor", "X-Csrf-Token"],
};
for (const [name, [parameter, header, atEnd]] of Object.entries(IN_HEADERS)) {
  server.routes[`/${name}`] = (response, _, given) => {
    const at = given.get(parameter);
    const value = after(at) ?? atEnd;
    sendJson(response, 200, { items: from(at) }, value === undefined ? {} : { [header]: value });
  };
  paths[`/${name}`] = get(name, [query(parameter, text)]);
}
const declaresLink = { type: "object", properties: { value: { type: "array" }, nextLink: text } };
server.routes["/declared"] = (response) => sendJson(response, 200, { value: all });
paths["/declared"] = get("declared", [], {
  responses: { 200: { content: { "application/json": { schema: declaresLink } } } },
});
const apis = { api: { openapi: inFile(description(paths)), baseUrl: server.origin } };
const gateway = startGateway({ mcp: fixtureServer("pages.mjs") }, { apis });

test.each([...Object.keys(WHOLE), "linked", "refusesTrial", "declared", "inFloats"])(
  "it gives the whole of %s",
  async (name) => {
    const { output, reply } = await gateway.execute(`[x.id async for x in codemode.paginate(api.${name})]`);
    expect(output, reply).toEqual(ALL);
  },
);

test.each(Object.entries(UNCLEAR))("it does not give a part of %s as the whole", async (name, [, , said]) => {
  const { error } = await gateway.execute(`list(codemode.paginate(api.${name}))`);
  expect(error?.message).toContain(said);
});

test.each(["headerCursor", "headerEmpty", "headerPage", "headerOdd"])(
  "it follows a header, as in %s",
  async (name) => {
    const { output, reply } = await gateway.execute(`[x.id async for x in codemode.paginate(api.${name})]`);
    expect(output, reply).toEqual(ALL);
  },
);

test("a server's failure in a trial is not taken for the end", async () => {
  const { error } = await gateway.execute("list(codemode.paginate(api.failsInTrial))");
  expect(error?.message).toContain("HTTP 500");
});

test("a token that is not for paging is not taken for a cursor", async () => {
  const { output, reply } = await gateway.execute("len(await codemode.paginate(api.headerSecret))");
  expect(output, reply).toBe(2);
});

test.each(["capped", "cappedByHeader", "cappedInFloats"])(
  "%s ends short of its total, which only ignore_total accepts",
  async (name) => {
    const { error } = await gateway.execute(`await codemode.paginate(api.${name})`);
    expect(error?.message).toMatch(/ended after 2 items, but its total is 5.*ignore_total=True/);
    expect(
      (await gateway.execute(`len(await codemode.paginate(api.${name}, ignore_total=True))`)).output,
    ).toBe(2);
  },
);

test("ignore_total accepts a list whose order changes", async () => {
  const code = "[x.id for x in codemode.paginate(api.unstableOrder, ignore_total=True)]";
  expect((await gateway.execute(code)).output).toEqual([1, 2, 3, 1, 5]);
});

test("a list may be named errors", async () => {
  const { output, reply } = await gateway.execute(
    'len(await codemode.paginate(api.ofErrors, items_key="errors"))',
  );
  expect(output, reply).toBe(5);
});

test("a list that the script starts in the middle is not short of its total", async () => {
  const { output, reply } = await gateway.execute(
    "[x.id for x in codemode.paginate(api.withTotal, offset=2)]",
  );
  expect(output, reply).toEqual([3, 4, 5]);
});

test("an MCP tool's only page, which has no cursor, takes one call", async () => {
  const code =
    'rows = await codemode.paginate(mcp.list_rows, prefix="r", cursor="3")\n[rows, codemode.calls[-1].arguments]';
  expect((await gateway.execute(code)).output).toEqual([["r3"], { prefix: "r", cursor: "3" }]);
});

test("a cursor in the text beside an MCP tool's data is no sign of the end", async () => {
  const { error } = await gateway.execute("await codemode.paginate(mcp.list_with_remark)");
  expect(error?.message).toContain("came with the text 'For more, pass the cursor abc.'");
});

test("it finds an offset inside a dict, and keeps the dict's other fields", async () => {
  const { output, reply } = await gateway.execute(
    'await codemode.paginate(mcp.list_nested, request={"prefix": "n"})',
  );
  expect(output, reply).toEqual(["n1", "n2", "n3"]);
});

test("it follows an MCP tool's cursor, keeps the other arguments, and takes items_key", async () => {
  expect((await gateway.execute('await codemode.paginate(mcp.list_rows, prefix="r")')).output).toEqual([
    "r1",
    "r2",
    "r3",
  ]);
  expect((await gateway.execute('len(await codemode.paginate(api.twoLists, items_key="dogs"))')).output).toBe(
    2,
  );
});

test("a loop that stops early asks for no more, and its retry goes on from the journal", async () => {
  const before = server.seen.length;
  const loop = (stop: number) =>
    `ids = []\nfor x in codemode.paginate(api.linked): ids.append(x.id); 1 / (x.id - ${stop})\nids`;
  const { id } = await gateway.execute(loop(3));
  expect(server.seen.length).toBe(before + 2);
  expect((await gateway.execute(loop(0), { resume: id })).output).toEqual(ALL);
  expect(server.seen.length).toBe(before + 3);
});
