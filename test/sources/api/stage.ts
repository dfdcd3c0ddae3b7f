import type { IncomingMessage, ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { join } from "node:path";
import { configFrom } from "../../../src/config/load.ts";
import { apiSource } from "../../../src/sources/api/source.ts";
import { tempFolder } from "../../support/folders.ts";
import { sendJson, serve } from "../mcp/web.ts";

export interface Seen {
  method: string;
  url: string;
  headers: IncomingMessage["headers"];
  body: Buffer;
}

export type Route = (response: ServerResponse, request: Seen, query: URLSearchParams) => unknown;

/** A server that keeps every request. A path with no route answers with what it got. */
export async function recordingServer(routes: Record<string, Route> = {}) {
  const seen: Seen[] = [];
  const { origin } = await serve(async (incoming, response) => {
    const request = {
      method: incoming.method!,
      url: incoming.url!,
      headers: incoming.headers,
      body: await buffer(incoming),
    };
    seen.push(request);
    const { pathname, searchParams } = new URL(request.url, origin);
    const route = routes[pathname];
    if (route) return route(response, request, searchParams);
    sendJson(response, 200, { url: request.url, body: request.body.toString() });
  });
  return { origin, seen, routes, last: () => seen.at(-1)! };
}

export const text = { type: "string" };
export const integer = { type: "integer" };

export function description(paths: object, rest: object = {}) {
  return { openapi: "3.0.3", info: { title: "Test", version: "1" }, paths, ...rest };
}

export function get(operationId: string, parameters: object[] = [], rest: object = {}) {
  return {
    get: { operationId, parameters, responses: { 200: { content: { "application/json": {} } } }, ...rest },
  };
}

export function post(
  operationId: string,
  type: string,
  schema: object,
  rest: object = {},
  media: object = {},
) {
  return {
    post: {
      operationId,
      requestBody: { required: true, content: { [type]: { schema, ...media } } },
      ...rest,
    },
  };
}

export function query(name: string, schema: object = text, rest: object = {}) {
  return { name, in: "query", schema, ...rest };
}

export function inFile(content: object | string, name = "api.json"): string {
  return join(tempFolder({ [name]: content }), name);
}

/** The source of one entry, with no gateway or sandbox around it. */
export async function openApi(entry: object, logged: string[] = [], settings: object = {}) {
  const config = await configFrom({ ...settings, apis: { api: entry } }, tempFolder());
  if (!config.apis) throw new Error(config.problems[0]!.message);
  const context = {
    config: () => config,
    log: (_: string, line: string) => void logged.push(line),
    roots: async () => [],
    onChange() {},
  };
  return apiSource(config.apis[0]!, context);
}

export const fileUrl = (path: string) => pathToFileURL(path).href;
