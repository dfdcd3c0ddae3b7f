import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { PlannedWrite, Question, Settings } from "../../src/index.ts";
import { sendJson, serve } from "../sources/mcp/web.ts";
import { tempFolder } from "./folders.ts";
import { startGateway } from "./gateway.ts";

const whole = { type: "integer" };
const inPath = [{ name: "id", in: "path", required: true, schema: whole }];
const paged = ["page", "limit"].map((name) => ({ name, in: "query", schema: whole }));
const withBody = (properties: object) => ({
  content: { "application/json": { schema: { type: "object", properties } } },
});
const operation = (operationId: string, parameters: object[] = [], requestBody?: object) => ({
  operationId,
  parameters,
  requestBody,
  responses: { 200: { description: "" } },
});
const change = withBody({ title: { type: "string" }, spawn: whole });
const paths = {
  "/issues": { get: operation("list", paged) },
  "/issues/{id}": {
    get: operation("get", inPath),
    patch: operation("edit", inPath, change),
    delete: operation("delete", inPath),
  },
  "/issues/{id}/comments": { get: operation("comments", [...inPath, ...paged]) },
  "/events": { post: operation("post", [], withBody({ name: { type: "string" } })) },
};

/**
 * A gateway with `api`, a tracker of 40 issues. An edit's `spawn` makes one more, with an id that is 100 higher than
 * its own. The event "bad" is refused, and so is an edit of an issue in `locked`. Without issue 102, a read of it fails with
 * the status 200.
 */
export async function startTracker(servers: object = {}, settings: Settings = {}) {
  const issues = new Map<number, object>();
  const writes: string[] = [];
  const locked = new Set<number>();
  const site = await serve(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url!, "http://tracker");
    const [, kind, idText, part] = pathname.split("/");
    const id = Number(idText);
    const body = JSON.parse((await text(request)) || "{}");
    const pageOf = (items: unknown[]) => {
      const [page, limit] = [Number(searchParams.get("page") ?? 1), Number(searchParams.get("limit") ?? 8)];
      return sendJson(response, 200, items.slice((page - 1) * limit, page * limit));
    };
    if (kind === "events") {
      if (body.name === "bad") return sendJson(response, 400, { message: "bad event" });
      writes.push(body.name);
      return sendJson(response, 200, { name: body.name });
    }
    if (!idText) return pageOf([...issues.values()]);
    if (id === 102 && !issues.has(id)) return sendJson(response, 200, { ok: false, error: "not_found" });
    if (!issues.has(id)) return sendJson(response, 404, { message: "no such issue" });
    if (part) return pageOf(Array.from({ length: 10 }, (_, n) => ({ id: id * 100 + n })));
    if (request.method === "GET") return sendJson(response, 200, issues.get(id));
    if (locked.has(id)) return sendJson(response, 409, { message: "locked" });
    writes.push(`${request.method} ${id} ${body.title ?? ""}`.trim());
    const issue = { ...issues.get(id), ...body };
    if (body.spawn) issues.set(id + 100, { id: id + 100, title: "spawned" });
    if (request.method === "DELETE") issues.delete(id);
    else issues.set(id, issue);
    return sendJson(response, 200, issue);
  });
  const description = {
    openapi: "3.1.0",
    info: { title: "", version: "" },
    servers: [{ url: site.origin }],
    paths,
  };
  const openapi = join(tempFolder({ "tracker.json": description }), "tracker.json");
  const apis = { ...settings.apis, api: { openapi, baseUrl: site.origin } };
  const gateway = startGateway(servers, { allowNet: ["127.0.0.1"], ...settings, apis });

  /** Runs a script under a plan, on a fresh tracker unless it is a retry. */
  async function run(code: string, { action = "accept", ...options }: any = {}) {
    if (!options.resume) {
      issues.clear();
      for (let id = 1; id <= 40; id++) issues.set(id, { id, title: `t${id}` });
    }
    const questions: Question[] = [];
    const ask = (question: Question) => (questions.push(question), { action });
    const execution = await gateway.execute(code, { plan: true, ask, ...options });
    const stages = questions.flatMap(({ approval }: any) =>
      approval.plan ? [approval.plan as PlannedWrite[]] : [],
    );
    const sizes = stages.map(({ length }) => length);
    return { ...execution, reply: execution.reply, questions, stages, sizes, writes: writes.splice(0) };
  }
  return { run, issues, locked, origin: site.origin };
}
