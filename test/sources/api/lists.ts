// An API with one list of rows, which it serves in every convention. Most of its cursors are positions in the list as it
// is now, so a row that leaves the list moves the others from page to page.
import { sendJson } from "../mcp/web.ts";
import { description, get, inFile, integer, query, recordingServer, text } from "./stage.ts";

export interface Row {
  id: number;
  state: string;
}

interface Slice {
  rows: Row[];
  /** The position of the next page, or null on the last. */
  next: string | null;
  start: number;
  /** Counted from 1. */
  page: number;
  pages: number;
  total: number;
}

interface Convention {
  /** The query parameter that says where a page starts. */
  key: string;
  /** What its value is: by default a position, counted from 0. */
  by?: "position from 1" | "page" | "page from 0" | "id";
  /** The parameters that the description lists, if not just `key`. */
  declares?: object[];
  body(slice: Slice): unknown;
  headers?(slice: Slice): Record<string, string>;
}

const bare = ({ rows }: Slice): Row[] => rows;
const nestedCursor = query("page", { type: "object", properties: { cursor: text } }, { style: "deepObject" });

export const CONVENTIONS: Record<string, Convention> = {
  cursor: { key: "cursor", body: (s) => ({ items: s.rows, cursor: String(s.start), next_cursor: s.next }) },
  cursorLeftOut: { key: "cursor", body: (s) => ({ rows: s.rows, nextCursor: s.next ?? undefined }) },
  emptyListLeftOut: {
    key: "pageToken",
    body: (s) => (s.rows.length > 0 ? { files: s.rows, nextPageToken: String(s.start + s.rows.length) } : {}),
  },
  flagAndCursor: {
    key: "start_cursor",
    body: (s) => ({ results: s.rows, has_more: !!s.next, next_cursor: s.next }),
  },
  inMetadata: {
    key: "cursor",
    body: (s) => ({ ok: true, members: s.rows, response_metadata: { next_cursor: s.next ?? "" } }),
  },
  metadataContinue: {
    key: "continue",
    body: (s) => ({
      kind: "List",
      metadata: { resourceVersion: "7", continue: s.next ?? undefined },
      items: s.rows,
    }),
  },
  nextAfter: {
    key: "after",
    body: (s) => ({ results: s.rows, paging: s.next ? { next: { after: s.next } } : undefined }),
  },
  nextObject: { key: "cursor", body: (s) => ({ data: s.rows, next_page: s.next && { cursor: s.next } }) },
  nestedCursor: { key: "cursor", body: (s) => ({ items: s.rows, scan: { position: { cursor: s.next } } }) },
  nestedParameter: {
    key: "page[cursor]",
    declares: [nestedCursor],
    body: (s) => ({ data: s.rows, meta: { next_cursor: s.next } }),
  },
  unknownName: { key: "cursor", body: (s) => ({ items: s.rows, region: "eu", weiter: s.next ?? undefined }) },
  unknownLink: { key: "cursor", body: (s) => ({ items: s.rows, onward: s.next && `/x?cursor=${s.next}` }) },
  cursorOnItems: {
    key: "cursor",
    by: "id",
    body: (s) => ({ items: s.rows.map((row) => ({ ...row, paging_token: String(row.id) })) }),
  },
  resultBesideMessages: {
    key: "cursor",
    body: (s) => ({
      success: true,
      errors: [],
      messages: [],
      result: s.rows,
      result_info: { cursor: s.next ?? "" },
    }),
  },
  connection: {
    key: "after",
    body: (s) => ({
      edges: s.rows.map((node) => ({ node })),
      pageInfo: { hasNextPage: !!s.next, endCursor: s.next },
    }),
  },
  startingAfter: { key: "starting_after", by: "id", body: (s) => ({ data: s.rows, has_more: !!s.next }) },
  afterId: { key: "after", by: "id", body: (s) => ({ data: s.rows, has_more: !!s.next }) },
  markerWithNoLink: { key: "marker", by: "id", body: (s) => ({ servers: s.rows }) },
  serversLinks: {
    key: "marker",
    by: "id",
    body: (s) => ({
      servers: s.rows,
      servers_links: s.next ? [{ rel: "next", href: `/servers?marker=${s.rows.at(-1)!.id}` }] : undefined,
    }),
  },
  listOfLinks: {
    key: "marker",
    body: (s) => ({ items: s.rows, links: [{ rel: s.next ? "next" : "self", href: `?marker=${s.next}` }] }),
  },
  linkInBody: {
    key: "offset",
    body: (s) => ({
      count: s.total,
      next: s.next && `https://elsewhere.example/x?offset=${s.next}`,
      previous: null,
      results: s.rows,
    }),
  },
  linkWithOwnName: { key: "since", body: (s) => ({ items: s.rows, next: s.next && `/x?since=${s.next}` }) },
  undeclaredSkipToken: {
    key: "$skiptoken",
    declares: [],
    body: (s) => ({
      "@odata.context": "/$metadata#rows",
      value: s.rows,
      "@odata.nextLink": s.next ? `/x?%24skiptoken=${s.next}` : undefined,
    }),
  },
  linkHeader: {
    key: "opaque",
    declares: [],
    body: bare,
    headers: (s) => ({ link: s.next ? `<?state=open&opaque=${s.next}>; rel="next"` : '<?>; rel="first"' }),
  },
  linkWithResults: {
    key: "cursor",
    body: bare,
    headers: (s) => ({
      link: `<?cursor=0>; rel="previous"; results="false", <?state=open&cursor=${s.next ?? s.total}>; rel="next"; results="${!!s.next}"`,
    }),
  },
  cursorHeader: { key: "cursor", body: bare, headers: (s) => ({ "x-next-cursor": s.next ?? "" }) },
  offset: { key: "offset", body: bare },
  offsetAndFlag: { key: "offset", body: (s) => ({ items: s.rows, next: !!s.next }) },
  offsetAndTotal: { key: "startAt", body: (s) => ({ issues: s.rows, warningMessages: [], total: s.total }) },
  firstAndMax: { key: "first", declares: [query("first"), query("max")], body: bare },
  indexFromOne: {
    key: "startIndex",
    by: "position from 1",
    body: (s) => ({
      schemas: ["urn:list"],
      Resources: s.rows,
      startIndex: s.start + 1,
      totalResults: s.total,
    }),
  },
  pageFromOne: { key: "page", by: "page", body: bare },
  pageFromZero: { key: "page", by: "page from 0", body: bare },
  pageOfPages: {
    key: "page",
    by: "page",
    body: (s) => ({ files: s.rows, paging: { page: s.page, pages: s.pages, total: s.total } }),
  },
};

function startOf({ by }: Convention, value: string | null, rows: Row[], size: number): number {
  if (value === null) return 0;
  if (by === "id") return rows.findIndex(({ id }) => String(id) === value) + 1;
  if (by === "page") return (Number(value) - 1) * size;
  if (by === "page from 0") return Number(value) * size;
  return by === "position from 1" ? Number(value) - 1 : Number(value);
}

/** `list.rows` and `list.size` are the test's to set. `list.log` has a word for each request, such as "close 3". */
export async function listApi() {
  const list = {
    rows: [] as Row[],
    size: 2,
    log: [] as string[],
    failsAt: "",
    slowWrite: Promise.resolve<unknown>(null),
  };
  const server = await recordingServer();
  const paths: Record<string, object> = {};

  for (const [name, convention] of Object.entries(CONVENTIONS)) {
    const { key, declares = [query(key, /^(offset|start[A-Z]\w+|page)$/.test(key) ? integer : text)] } =
      convention;
    paths[`/${name}`] = get(name, [query("state"), ...declares]);
    server.routes[`/${name}`] = (response, _, given) => {
      const { size } = list;
      const all = list.rows.filter(({ state }) => state === (given.get("state") ?? state));
      const start = startOf(convention, given.get(key), all, size);
      list.log.push(`page ${start}`);
      if (Number.isNaN(start)) return sendJson(response, 400, { error: "No such cursor" });
      if (list.failsAt === `page ${start}`) return sendJson(response, 409, { error: "Not now" });
      const slice = {
        rows: all.slice(start, start + size),
        next: start + size < all.length ? String(start + size) : null,
        start,
        page: start / size + 1,
        pages: Math.ceil(all.length / size),
        total: all.length,
      };
      sendJson(response, 200, convention.body(slice), convention.headers?.(slice));
    };
  }

  const changes: Record<string, (row: Row, others: Row[]) => Row[]> = {
    remove: (_, others) => others,
    close: (row, others) => [...others, { ...row, state: "closed" }],
    // As in a list that is sorted by the time of the last change.
    touch: (row, others) => [...others, row],
  };
  for (const [name, change] of Object.entries(changes)) {
    paths[`/${name}`] = { post: { operationId: name, parameters: [query("id", integer)] } };
    server.routes[`/${name}`] = async (response, _, given) => {
      await list.slowWrite;
      const row = list.rows.find(({ id }) => String(id) === given.get("id"));
      if (!row || list.failsAt === `${name} ${row.id}`) return sendJson(response, 409, { error: "Not now" });
      list.log.push(`${name} ${row.id}`);
      list.rows = change(
        row,
        list.rows.filter((other) => other !== row),
      );
      sendJson(response, 200, row);
    };
  }
  paths["/peek"] = get("peek");

  return {
    list,
    origin: server.origin,
    entry: { openapi: inFile(description(paths)), baseUrl: server.origin },
  };
}
