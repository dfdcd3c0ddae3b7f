import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { Hono } from "hono";
import {
  localhostAllowedHostnames,
  validateHostHeader,
  validateOriginHeader,
} from "@modelcontextprotocol/server";
import type { JsonObject } from "../../platform/json.ts";
import { clip } from "../../platform/text.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { consoleApp } from "../console/app.ts";
import type { SignIns } from "../console/sign-ins.ts";
import type { Endpoint } from "./endpoint.ts";
import type { Metrics } from "./metrics.ts";
import { healthReply } from "./upstreams.ts";
import { type Identities, METADATA_PATH, resourceMetadata } from "./identity.ts";
import { Refusal } from "./refusal.ts";
import { CONSOLE_PATH, MCP_PATH, urlHost } from "./address.ts";
import type { HttpSettings } from "../../core/settings.ts";

const HEALTH_PATH = "/healthz";
const UPSTREAMS_PATH = "/healthz/upstreams";
const METRICS_PATH = "/metrics";
const LOGGED_PATH_CHARS = 200;
const SHOWN_CHARS = 100;
/** nginx's status for a request whose host hung up first. */
const HUNG_UP = 499;

/** Routes each request, and logs and counts it. A request passes the checks that stand above its route. */
export function router(
  gateway: Gateway,
  boundName: string,
  endpoint: Endpoint,
  metrics: Metrics,
  identities: Identities,
  signIns: SignIns,
): RequestListener {
  const app = new Hono<{ Bindings: HttpBindings }>();
  const ownConsole = consoleApp(gateway, [gateway.store], signIns);
  const noted = new WeakMap<IncomingMessage, JsonObject>();
  const callerName = async ({ incoming }: HttpBindings): Promise<string | undefined> => {
    const name = await identities.ofRequest(incoming);
    if (name !== undefined) noted.set(incoming, { caller: name });
    return name;
  };

  app.use((_context, next) => {
    if (!endpoint.isDraining) return next();
    const message = "The gateway is shutting down. Nothing was run: send the request again.";
    throw new Refusal(503, message, { "retry-after": "1", connection: "close" });
  });
  // A load balancer may send any Host header, and this reply reveals nothing.
  app.all(HEALTH_PATH, (context) => context.json({ status: "ok" }));
  app.use(({ env }, next) => {
    checkHost(env.incoming, boundName, gateway.settings.http);
    return next();
  });
  // The console checks Origin itself. It takes its own page under any of the gateway's names, and no other page.
  app.all(`${CONSOLE_PATH}/*`, ({ env, req }) => ownConsole.fetch(req.raw, env));
  app.use(async ({ env }, next) => {
    checkOrigin(env.incoming, gateway.settings.http);
    return shareWithPage(env.incoming, env.outgoing, gateway.settings.http) ?? next();
  });
  // Hosts look for the metadata both with and without the resource's path after it.
  app.all(`${METADATA_PATH}/*`, ({ env }) =>
    Response.json(resourceMetadata(env.incoming, gateway.settings.http)),
  );
  app.all(UPSTREAMS_PATH, ({ env }) => callerName(env).then((name) => healthReply(gateway, name)));
  app.all(METRICS_PATH, ({ env }) => callerName(env).then(metrics.response));
  app.on("ALL", [MCP_PATH, `${MCP_PATH}/`], async ({ env, req }) => {
    await identities.access.serve(await callerName(env), (caller) => endpoint.answer(req.raw, env, caller));
    return RESPONSE_ALREADY_SENT;
  });
  app.notFound(() => new Refusal(404, `Nothing is at this path. MCP is served at ${MCP_PATH}.`).response());
  app.onError((error, { env: { incoming, outgoing } }) => {
    noted.set(incoming, { ...noted.get(incoming), error: error.message });
    if (outgoing.headersSent) outgoing.destroy();
    const unexpected = new Refusal(500, "The gateway failed on this request. Its log has the cause.");
    return outgoing.destroyed
      ? RESPONSE_ALREADY_SENT
      : (error instanceof Refusal ? error : unexpected).response();
  });

  const serve = getRequestListener(app.fetch, {
    // An HTTP/1.0 health check has no Host header.
    hostname: "localhost",
    errorHandler: () => new Refusal(403, "The request's Host header or path is malformed.").response(),
    // The program that embeds the library keeps its own `Request` and `Response`.
    overrideGlobalObjects: false,
    // The adapter would cut off a host that is still sending a refused body, before it reads the reason.
    autoCleanupIncoming: false,
  });
  return (incoming, outgoing) => {
    const startMs = performance.now();
    // The query is left out of the log, since some hosts put tokens there.
    const [path = ""] = (incoming.url ?? "").split("?");
    const facts = { method: incoming.method ?? "", path: clip(path, LOGGED_PATH_CHARS) };
    outgoing.once("close", () => {
      const status = outgoing.writableEnded ? outgoing.statusCode : HUNG_UP;
      const isPoll = incoming.method === "GET" && path.startsWith(CONSOLE_PATH);
      const isRoutine =
        status === 200 && (isPoll || [HEALTH_PATH, UPSTREAMS_PATH, METRICS_PATH].includes(path));
      const ms = Math.round(performance.now() - startMs);
      metrics.countRequest(status);
      gateway.log(isRoutine ? "debug" : "info", "request", { ...facts, ...noted.get(incoming), status, ms });
    });
    void serve(incoming, outgoing);
  };
}

/** Keeps a web page from reaching the gateway under the page's own name, which is DNS rebinding. */
function checkHost(request: IncomingMessage, boundName: string, http: HttpSettings): void {
  const { host = "" } = request.headers;
  const addresses = [boundName, request.socket.localAddress ?? boundName].map(urlHost);
  if (!validateHostHeader(host, [...ownNames(http), ...addresses, ...http.allowedHosts.map(hostnameOf)]).ok) {
    const advice = `If that is its name, add it to "http.allowedHosts".`;
    throw new Refusal(403, `The gateway does not answer to the host "${clip(host, SHOWN_CHARS)}". ${advice}`);
  }
}

/** Keeps a web page from reaching the gateway through its visitor's browser. */
function checkOrigin({ headers: { origin = "" } }: IncomingMessage, http: HttpSettings): void {
  if (!validateOriginHeader(origin, ownNames(http)).ok && !isListed(origin, http)) {
    const advice = `To let it, add it to "http.allowedOrigins".`;
    throw new Refusal(403, `A page at "${clip(origin, SHOWN_CHARS)}" may not use the gateway. ${advice}`);
  }
}

/** Lets the pages in `allowedOrigins`, and no others, read replies. It returns the reply to a preflight request. */
function shareWithPage(
  request: IncomingMessage,
  response: ServerResponse,
  http: HttpSettings,
): Response | undefined {
  const { origin, "access-control-request-headers": wanted = "" } = request.headers;
  if (!origin || !isListed(origin, http)) return undefined;
  response.setHeader("access-control-allow-origin", origin);
  response.setHeader("access-control-expose-headers", "www-authenticate, retry-after, mcp-session-id");
  response.setHeader("vary", "origin");
  if (request.method !== "OPTIONS") return undefined;
  const headers = { "access-control-allow-methods": "GET, POST", "access-control-allow-headers": wanted };
  return new Response(null, { status: 204, headers });
}

/** An item with a scheme is one exact origin. A bare name stands for all of its schemes and ports. */
function isListed(origin: string, { allowedOrigins }: HttpSettings): boolean {
  return allowedOrigins.some((listed) =>
    listed.includes("://")
      ? listed.replace(/\/$/, "").toLowerCase() === origin.toLowerCase()
      : validateOriginHeader(origin, [listed]).ok,
  );
}

function ownNames({ publicUrl }: HttpSettings): string[] {
  return [...localhostAllowedHostnames(), ...(publicUrl ? [hostnameOf(publicUrl)] : [])];
}

function hostnameOf(listed: string): string {
  const url = listed.includes("://") ? listed : `http://${urlHost(listed)}`;
  return URL.canParse(url) ? new URL(url).hostname : listed;
}
