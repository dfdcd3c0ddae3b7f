// An API of tickets in the test's own process, so that a test can edit them behind a plan's back.
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { sendJson, serve } from "../../../sources/mcp/web.ts";
import { tempFolder } from "../../../support/folders.ts";

const integer = { type: "integer" };
const id = { name: "id", in: "path", required: true, schema: integer };
const query = (name: string, schema: object) => ({ name, in: "query", schema });
const responses = { 200: { description: "", content: { "application/json": { schema: {} } } } };
const bodyOf = (...names: string[]) => {
  const properties = Object.fromEntries(names.map((name) => [name, { type: "string" }]));
  return { content: { "application/json": { schema: { type: "object", properties } } } };
};
const paging = [query("page", integer), query("limit", integer), query("state", { type: "string" })];
const paths = {
  "/tickets": { get: { operationId: "list_tickets", parameters: paging, responses } },
  "/tickets/{id}": {
    get: { operationId: "get_ticket", parameters: [id], responses },
    patch: {
      operationId: "update_ticket",
      parameters: [id],
      requestBody: bodyOf("title", "state"),
      responses,
    },
  },
  "/notes": { post: { operationId: "create_note", requestBody: bodyOf("text"), responses } },
};

/** Reads each ticket of `ids`, and retitles it. */
export const retitling = (ids = "range(1, 4)") => `for n in ${ids}:
    t = await desk.get_ticket(id=n)
    await desk.update_ticket(id=n, title=t.title + "!")`;

export async function startDesk() {
  const desk = {
    tickets: new Map<number, any>(),
    /** Such as "GET 2", "GET page 1" and "PATCH 2". */
    log: [] as string[],
    /** Hears of each request before it is carried out. It may give a status to fail with. */
    onRequest: undefined as ((line: string) => unknown) | undefined,
    /** Further fields of each ticket that is read. */
    extras: (): object => ({}),
    reset(size: number) {
      const ids = Array.from({ length: size }, (_, at) => at + 1);
      desk.tickets = new Map(ids.map((n) => [n, { id: n, title: `t${n}`, state: "open" }]));
      Object.assign(desk, { log: [], onRequest: undefined, extras: () => ({}) });
    },
    edit: (n: number, fields: object) => void Object.assign(desk.tickets.get(n), fields),
    titles: () => Array.from(desk.tickets.values(), ({ title }) => title).join(" "),
    writes: () => desk.log.filter((line) => !line.startsWith("GET")),
  };
  const shown = (ticket: object) => ({ ...ticket, ...desk.extras() });
  const { origin } = await serve(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url!, "http://localhost");
    const [, kind, n] = pathname.split("/");
    const page = Number(searchParams.get("page") ?? 1);
    const line = `${request.method} ${n ?? (kind === "notes" ? "note" : `page ${page}`)}`;
    const body = request.method === "GET" ? {} : await json(request);
    desk.log.push(line);
    const status = await desk.onRequest?.(line);
    if (typeof status === "number") return sendJson(response, status, { message: "No." });
    if (kind === "notes") return sendJson(response, 200, body);
    const ticket = desk.tickets.get(Number(n));
    if (n) return sendJson(response, ticket ? 200 : 404, ticket ? shown(Object.assign(ticket, body)) : {});
    const state = searchParams.get("state");
    const all = [...desk.tickets.values()].filter((each) => !state || each.state === state);
    const limit = Number(searchParams.get("limit") ?? 2);
    sendJson(response, 200, all.slice((page - 1) * limit, page * limit).map(shown));
  });
  const description = { openapi: "3.0.3", info: { title: "Desk", version: "1" }, paths };
  const openapi = join(tempFolder({ "desk.json": description }), "desk.json");
  return Object.assign(desk, { entry: { openapi, baseUrl: origin } });
}
