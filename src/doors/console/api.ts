import type { HttpBindings } from "@hono/node-server";
import { type Context, Hono } from "hono";
import { isObject, type JsonObject, objectOf, stringOf } from "../../platform/json.ts";
import { RUN_STATUSES } from "../../core/records.ts";
import type { RunStore } from "../../ledger/store.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import type { Accounts } from "../../sources/accounts/connect.ts";
import { readJson } from "../http/body.ts";
import { bearerOf } from "../http/identity.ts";
import { Refusal } from "../http/refusal.ts";
import { answerOf } from "../mcp/host.ts";
import { withKeyHealth } from "./accounts.ts";
import type { Desk } from "./desk.ts";
import { showEnding } from "./ending.ts";
import { listProblems } from "./problems.ts";
import { answerQuestion, listQuestions, showQuestion } from "./questions.ts";
import { cancelRun, listRuns, showProgress, showRun, showScript } from "./runs.ts";
import type { SignIns } from "./sign-ins.ts";
import { checkSource, listSources } from "./tools.ts";
import type { SessionView } from "./views.ts";

const MAX_BODY_MB = 1;

export type ConsoleEnv = { Bindings: HttpBindings; Variables: { desk: Desk; callbackUrl: string } };
type Request = Context<ConsoleEnv>;

/** The ids of the questions that pages have fetched, since a page last said that it closes. */
export type Visits = Set<string>;

/** The routes that the page calls. Those below the check of the sign-in need one. */
export function consoleApi(
  gateway: Gateway,
  stores: readonly RunStore[],
  signIns: SignIns,
  visits?: Visits,
): Hono<ConsoleEnv> {
  const api = new Hono<ConsoleEnv>();
  const sessionOf = ({ req }: Request): string | undefined => bearerOf(req.header("authorization"));
  const get = (path: string, read: (request: Request, desk: Desk) => unknown): void =>
    void api.get(path, async (request) => Response.json(await read(request, request.var.desk)));
  const post = (path: string, act: (request: Request, body: JsonObject, desk: Desk) => unknown): void =>
    void api.post(path, async (request) => {
      const body = await bodyOf(request);
      const { desk } = request.var;
      // The routes that sign in have no desk. For the others, access may have ended while the body arrived.
      if (desk) desk.viewer = await signIns.viewerOf(sessionOf(request));
      return Response.json((await act(request, body, desk)) ?? {});
    });

  get("/sign-in", () => signIns.methods);
  post("/sign-in/link", ({ env }, { code }) => signIns.withLink(stringOf(code), env.incoming.socket));
  post("/sign-in/token", (_, { token }) => signIns.withToken(stringOf(token)));
  post("/sign-in/begin", (request, { mustAsk }) =>
    signIns.beginOidc(request.var.callbackUrl, mustAsk === true),
  );
  post("/sign-in/complete", (request, { begun, query }) =>
    signIns.withOidc(new URL(`${request.var.callbackUrl}?${stringOf(query)}`), objectOf(begun)),
  );
  // A sign-in that has ended already is no reason to fail.
  post("/sign-out", (request) => signIns.end(sessionOf(request)));

  api.use(async (request, next) => {
    request.set("desk", { gateway, stores, viewer: await signIns.viewerOf(sessionOf(request)) });
    return next();
  });
  get("/session", (_, { viewer }): SessionView => ({ name: viewer.name }));
  post("/leave", () => visits?.clear());

  get("/questions", (_, desk) => listQuestions(desk));
  get("/questions/:id", (request, desk) => {
    visits?.add(idOf(request));
    return showQuestion(desk, idOf(request));
  });
  post("/questions/:id", (request, body, desk) => {
    if (!isObject(body.content ?? {}))
      throw new Refusal(400, 'The "content" of an answer must be an object. The question still waits.');
    return answerQuestion(desk, idOf(request), answerOf(body), body.entries);
  });

  get("/runs", ({ req }, desk) => {
    const { search, status, before } = req.query();
    return listRuns(desk, {
      text: search,
      status: RUN_STATUSES.find((each) => each === status),
      before: /^\d{1,15}$/.test(before ?? "") ? Number(before) : undefined,
    });
  });
  get("/runs/:id", (request, desk) => showRun(desk, idOf(request)));
  get("/runs/:id/progress", (request, desk) => showProgress(desk, idOf(request)));
  get("/runs/:id/script", (request, desk) => showScript(desk, idOf(request)));
  get(
    "/runs/:id/ending",
    async (request, desk) => (await showEnding(desk, idOf(request), request.req.query("question"))) ?? {},
  );
  post("/runs/:id/cancel", (request, _, desk) => cancelRun(desk, idOf(request)));

  get("/problems", (_, desk) => listProblems(desk));
  get("/sources", ({ req }, desk) => listSources(desk, req.query("search") ?? ""));
  post("/sources/check", (_, { server }, desk) => checkSource(desk, stringOf(server)));

  get("/accounts", async (_, desk) => withKeyHealth(desk, await (await accountsOf(desk)).list()));
  api.post("/accounts/*", (_, next) => {
    if (signIns.isServed || gateway.store.kind !== "memory") return next();
    const advice = 'Leave "store" and "audit" at their defaults, or name a PostgreSQL as the "store".';
    throw new Refusal(
      400,
      `The store is in memory, so your hosts' gateways would not find an account. ${advice}`,
    );
  });
  post("/accounts/values", async (_, { server, values }, desk) =>
    (await accountsOf(desk)).saveValues(stringOf(server), isObject(values) ? values : {}),
  );
  post("/accounts/begin", async (request, { server }, desk) =>
    (await accountsOf(desk)).beginLogin(stringOf(server), request.var.callbackUrl),
  );
  post("/accounts/complete", async (_, { query }, desk) =>
    (await accountsOf(desk)).completeLogin(new URLSearchParams(stringOf(query))),
  );
  post("/accounts/disconnect", async (_, { server }, desk) => {
    await (await accountsOf(desk)).disconnect(stringOf(server));
    // This closes the connection that still holds the account.
    await checkSource(desk, stringOf(server));
  });
  return api;
}

/** Logins need the SDK's client, which is large, so this is loaded on its first use. */
async function accountsOf({ gateway, viewer }: Desk): Promise<Accounts> {
  const { Accounts } = await import("../../sources/accounts/connect.ts");
  return new Accounts(gateway.config, gateway.store.vault, viewer.name, gateway.log);
}

async function bodyOf({ req }: Request): Promise<JsonObject> {
  // A form on another site cannot send this type.
  const body =
    req.header("content-type")?.startsWith("application/json") && (await readJson(req.raw, MAX_BODY_MB));
  if (isObject(body)) return body;
  throw new Refusal(400, "The body must be a JSON object. Send it as application/json.");
}

function idOf({ req }: Request): string {
  return req.param("id") ?? "";
}
