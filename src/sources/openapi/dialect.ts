// One tool for each operation of an OpenAPI description.
import { messageOf } from "../../platform/errors.ts";
import type { JsonObject } from "../../platform/json.ts";
import type { ApiConfig } from "../../core/config.ts";
import type { CallContext, Tool, ToolResult } from "../../core/source.ts";
import { failureOf, hasFailed, isJsonType, successOf } from "../api/answer.ts";
import type { ApiClient } from "../api/client.ts";
import type { Key } from "../api/exchange.ts";
import { cursorsOf, pagingOf } from "../api/paging.ts";
import { standalone } from "../api/definitions.ts";
import type { Offer, Operation } from "../api/dialect.ts";
import { basesOf, keysOf, namedServer } from "./access.ts";
import { BODY_KEY, type Description, type Endpoint } from "./model.ts";
import { faultsIn, requestOf } from "./request.ts";

const EFFECTS: Record<string, Tool["effect"]> = { GET: "read", HEAD: "read", OPTIONS: "read", POST: "write" };

/** `api` is the entry as its user wrote it. The client's copy also has the login pages that a description gave it. */
export async function offer(description: Description, client: ApiClient, api: ApiConfig): Promise<Offer> {
  const baseOf = await basesOf(description, api);
  const keysFor = keysOf(description, api);
  const refused = { ...description.refused };
  const operations = description.endpoints.flatMap((endpoint): Operation | [] => {
    try {
      const base = baseOf(endpoint);
      return {
        tool: toolOf(api.name, endpoint, description),
        call: (...call) => send({ endpoint, base, keys: keysFor(endpoint), client }, ...call),
      };
    } catch (error) {
      refused[endpoint.name] = messageOf(error);
      return [];
    }
  });
  const { authorizationUrl, tokenUrl } = description.oauth ?? {};
  const whole = (page: string | undefined): string | undefined =>
    page && namedServer(page, api.transport.url)?.href;
  if (whole(tokenUrl))
    client.adoptLoginPages({ authorizationUrl: whole(authorizationUrl), tokenUrl: whole(tokenUrl) });
  return { operations, refused, instructions: description.summary };
}

function toolOf(server: string, endpoint: Endpoint, { inputs, results }: Description): Tool {
  const { name, method, doc, input, result, body, saveKey } = endpoint;
  const effect = EFFECTS[method] ?? "destructive";
  return {
    server,
    name,
    description: doc,
    inputSchema: standalone(input, inputs),
    outputSchema: result && standalone(result, results),
    effect,
    parallel: effect === "read",
    usesFiles: body?.kind === "file" || (body?.files ?? []).length > 0 || saveKey !== undefined,
    outputArgument: saveKey,
    bundle: body && { key: BODY_KEY, fields: body.fields },
    check: (args) => faultsIn(endpoint, args),
  };
}

async function send(
  { endpoint, base, keys, client }: { endpoint: Endpoint; base: URL; keys: Key[]; client: ApiClient },
  args: JsonObject,
  context: CallContext,
  isRead: boolean,
): Promise<ToolResult> {
  const { files } = context.workspace;
  const answer = await client.send({ ...requestOf(endpoint, base, args, files), keys, isRead }, context);
  if (hasFailed(answer)) return failureOf(answer, (text) => client.mask(text, keys));
  const { status, headers, body } = answer;
  if (endpoint.method === "HEAD") {
    const shown = [...headers]
      .filter(([name]) => name !== "set-cookie")
      .map(([name, value]) => [name, client.mask(value, keys)]);
    return { content: [], structuredContent: Object.fromEntries(shown), status };
  }
  const path = endpoint.saveKey && args[endpoint.saveKey];
  if (typeof path === "string") {
    try {
      files.writeFile(path, body);
    } catch (error) {
      const text = `The call succeeded, but its answer could not be saved. ${messageOf(error)}`;
      return { content: [{ type: "text", text }], isError: true, mayHaveRun: true, status };
    }
    const saved = { path, bytes: body.length, type: headers.get("content-type") };
    return { content: [], structuredContent: saved, status };
  }
  const paging = pagingOf(answer, base.origin, keys) ?? (endpoint.hasLinks ? "unlinked" : undefined);
  const cursors = cursorsOf(answer, keys);
  return { ...successOf(answer, endpoint.produces.some(isJsonType), keys), paging, cursors };
}
