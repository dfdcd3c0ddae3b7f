import { expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { fixtureServer } from "../../support/servers.ts";
import { sendJson } from "../mcp/web.ts";
import { description, get, inFile, integer, query, recordingServer, text } from "./stage.ts";

const ALL = [1, 2, 3, 4, 5];
const from = (start: unknown) => ALL.slice(Number(start), Number(start) + 2).map((id) => ({ id }));
const after = (start: unknown) => (Number(start) + 2 < ALL.length ? String(Number(start) + 2) : null);

/** Each has its parameter, if any, and its answer to that parameter's value. */
const CONVENTIONS: Record<string, [string, (value: string | null) => unknown]> = {
  cursor: ["cursor", (at) => ({ items: from(at), cursor: at, next_cursor: after(at) })],
  token: ["pageToken", (at) => ({ files: from(at), nextPageToken: after(at) ?? undefined })],
  notion: ["start_cursor", (at) => ({ results: from(at), has_more: !!after(at), next_cursor: after(at) })],
  slack: [
    "cursor",
    (at) => ({ ok: true, members: from(at), response_metadata: { next_cursor: after(at) ?? "" } }),
  ],
  hubspot: [
    "after",
    (at) => ({ results: from(at), paging: after(at) ? { next: { after: after(at) } } : undefined }),
  ],
  stripe: ["starting_after", (at) => ({ data: from(at), has_more: !!after(at) })],
  relay: [
    "after",
    (at) => ({
      edges: from(at).map((node) => ({ node })),
      pageInfo: { hasNextPage: !!after(at), endCursor: after(at) },
    }),
  ],
  url: [
    "offset",
    (at) => ({ results: from(at), next: after(at) && `https://elsewhere.example/x?offset=${after(at)}` }),
  ],
  offset: ["offset", (at) => from(at)],
  jira: ["startAt", (at) => ({ issues: from(at), total: 5 })],
  fromOne: ["page", (page) => from(2 * (Number(page ?? 1) - 1))],
  fromZero: ["page", (page) => from(2 * Number(page))],
  nextObject: ["cursor", (at) => ({ data: from(at), next_page: after(at) && { cursor: after(at) } })],
  resultInfo: ["cursor", (at) => ({ result: from(at), result_info: { cursor: after(at) ?? "" } })],
  listOfLinks: [
    "marker",
    (at) => ({
      items: from(at),
      links: [{ rel: after(at) ? "next" : "self", href: `?marker=${after(at)}` }],
    }),
  ],
  linkWithId: ["since_id", (at) => ({ items: from(at), next: after(at) && `/x?since_id=${after(at)}` })],
  nextFlag: ["offset", (at) => ({ items: from(at), next: !!after(at) })],
  scim: [
    "startIndex",
    (at) => ({ Resources: from(Math.max(Number(at) - 1, 0)), startIndex: Number(at ?? 1), totalResults: 5 }),
  ],
  staysOnLast: ["page", (page) => ({ items: from(2 * (Math.min(Number(page ?? 1), 3) - 1)), total: 5 })],
  emptyPage: ["cursor", (at) => (at ? { items: ALL.map((id) => ({ id })) } : { items: [], nextCursor: "x" })],
};
const UNCLEAR: Record<string, [string, (value: string | null) => unknown, string]> = {
  noWay: ["q", () => ({ items: from(0), has_more: true }), "not how to ask for it"],
  short: ["q", () => ({ items: from(0), total: 5 }), "not how to ask for it"],
  noParameter: ["q", () => ({ items: from(0), next_cursor: "x" }), "fits none of its parameters"],
  oddName: ["cursor", () => ({ items: from(0), resumeToken: "x" }), "fits none of its parameters"],
  silent: ["q", () => from(0), "whether there is more"],
  ignored: ["offset", () => from(0), "the same page twice"],
  objectCursor: ["cursor", () => ({ items: from(0), next_cursor: { id: 2 } }), "fits none of its parameters"],
  floatCursor: ["cursor", () => ({ items: from(0), next_cursor: 1.5 }), "fits none of its parameters"],
  deepCursor: ["cursor", () => ({ items: from(0), scan: { cursor: "x" } }), "fits none of its parameters"],
  afterId: ["after", () => ({ items: from(0), limit: 2 }), "whether there is more"],
  endless: ["cursor", (at) => ({ items: [], next_cursor: String(Number(at) + 1) }), "empty pages in a row"],
  otherList: ["cursor", () => ({ data: { rows: from(0) }, tags: [] }), "items_key="],
  twoLists: ["q", () => ({ cats: from(0), dogs: from(2), total: 2 }), "items_key="],
};

const server = await recordingServer({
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
const paths: Record<string, object> = { "/linked": get("linked"), "/capped": get("capped") };
for (const [name, [parameter, answer]] of Object.entries({ ...CONVENTIONS, ...UNCLEAR })) {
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
const apis = { api: { openapi: inFile(description(paths)), baseUrl: server.origin } };
const gateway = startGateway({ mcp: fixtureServer("pages.mjs") }, { apis });

test.each([...Object.keys(CONVENTIONS), "linked"])("it follows the convention %s", async (name) => {
  const { output, reply } = await gateway.execute(`[x.id async for x in codemode.paginate(api.${name})]`);
  expect(output, reply).toEqual(ALL);
});

test.each(Object.entries(UNCLEAR))("it does not give a part of %s as the whole", async (name, [, , said]) => {
  const { error } = await gateway.execute(`list(codemode.paginate(api.${name}))`);
  expect(error?.message).toContain(said);
});

test.each(["headerCursor", "headerEmpty", "headerPage"])("it follows a header, as in %s", async (name) => {
  const { output, reply } = await gateway.execute(`[x.id async for x in codemode.paginate(api.${name})]`);
  expect(output, reply).toEqual(ALL);
});

test("it raises on a header that points on in a way that it does not know", async () => {
  const { error } = await gateway.execute("list(codemode.paginate(api.headerOdd))");
  expect(error?.message).toContain("'xmscontinuation', which fits none of its parameters");
});

test("a token that is not for paging is not taken for a cursor", async () => {
  const { output, reply } = await gateway.execute("len(await codemode.paginate(api.headerSecret))");
  expect(output, reply).toBe(2);
});

test("the reply says so where a list ends short of its own total", async () => {
  const { output, reply } = await gateway.execute("len(await codemode.paginate(api.capped))");
  expect(output).toBe(2);
  expect(reply).toContain("ended after 2 items, but its total is 5,000");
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
