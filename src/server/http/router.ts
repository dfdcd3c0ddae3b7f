import type { IncomingMessage, ServerResponse } from "node:http";
import { messageOf } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import { clip } from "../../core/text.ts";
import type { Gateway } from "../../gateway.ts";
import { Endpoint } from "./endpoint.ts";
import { Identities } from "./identity.ts";
import { type Metrics, METRICS_TYPE } from "./metrics.ts";
import { checkHostAndOrigin, shareWithPage } from "./origins.ts";
import { Refusal, sendJson } from "./refusal.ts";
import { isMetadataPath, MCP_PATH, resourceMetadata } from "./resource.ts";

const HEALTH_PATH = "/healthz";
const METRICS_PATH = "/metrics";
const LOGGED_PATH_CHARS = 200;
/** nginx's status for a request whose host hung up first. */
const HUNG_UP = 499;

/** Takes each request through the checks to its answer, and puts it on record. */
export class Router {
  isDraining = false;
  readonly endpoint: Endpoint;
  readonly #gateway: Gateway;
  readonly #boundHost: string;
  readonly #metrics: Metrics;
  readonly #identities: Identities;

  constructor(gateway: Gateway, boundHost: string, metrics: Metrics) {
    this.#gateway = gateway;
    this.#boundHost = boundHost;
    this.#metrics = metrics;
    this.#identities = new Identities(gateway);
    this.endpoint = new Endpoint(gateway);
  }

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const startMs = performance.now();
    // The query is left out of the log too: hosts have been known to put tokens there.
    const [path = ""] = (request.url ?? "").split("?");
    const facts: JsonObject = { method: request.method ?? "", path: clip(path, LOGGED_PATH_CHARS) };
    response.once("close", () => {
      const status = response.writableEnded ? response.statusCode : HUNG_UP;
      const isRoutine = status === 200 && [HEALTH_PATH, METRICS_PATH].includes(path);
      const ms = Math.round(performance.now() - startMs);
      this.#metrics.countRequest(status);
      this.#gateway.log(isRoutine ? "debug" : "info", "request", { ...facts, status, ms });
    });
    try {
      await this.#route(path, request, response, facts);
    } catch (error) {
      facts.error = messageOf(error);
      if (response.headersSent) response.destroy();
      else if (error instanceof Refusal) error.send(response);
      else new Refusal(500, "The gateway failed on this request. Its log has the cause.").send(response);
    }
  }

  async #route(
    path: string,
    request: IncomingMessage,
    response: ServerResponse,
    facts: JsonObject,
  ): Promise<void> {
    const { settings, executor } = this.#gateway;
    if (this.isDraining) {
      const headers = { "retry-after": "1", connection: "close" };
      throw new Refusal(
        503,
        "The gateway is shutting down. Nothing was run: send the request again.",
        headers,
      );
    }
    // A load balancer asks by any name, and learns nothing.
    if (path === HEALTH_PATH) return sendJson(response, 200, { status: "ok" });
    checkHostAndOrigin(request, this.#boundHost, settings.http);
    if (shareWithPage(request, response, settings.http)) return;
    if (isMetadataPath(path)) return sendJson(response, 200, resourceMetadata(request, settings.http));
    if (![MCP_PATH, `${MCP_PATH}/`, METRICS_PATH].includes(path)) {
      throw new Refusal(404, `Nothing is at this path. MCP is served at ${MCP_PATH}.`);
    }

    const name = await this.#identities.identify(request);
    if (name !== undefined) facts.caller = name;
    if (path !== METRICS_PATH) return this.endpoint.answer(request, response, executor.caller(name));
    const text = await this.#metrics.text();
    response.writeHead(200, { "content-type": METRICS_TYPE }).end(text);
  }
}
