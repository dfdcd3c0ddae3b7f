// One tool for each operation of an OpenAPI description.
import { messageOf } from "../../platform/errors.ts";
import type { JsonObject } from "../../platform/json.ts";
import type { ApiConfig } from "../../core/config.ts";
import type { CallContext, Tool, ToolResult } from "../../core/source.ts";
import { factsOf, failureOf, hasFailed, isJsonType, successOf } from "../api/answer.ts";
import type { ApiClient } from "../api/client.ts";
import type { Key } from "../api/exchange.ts";
import { cursorsOf, pagingOf } from "../api/paging.ts";
import { type Linked, standalone } from "../api/definitions.ts";
import type { Offer, Operation } from "../api/dialect.ts";
import { basesOf, keysOf, namedServer } from "./access.ts";
import { faultsIn } from "./faults.ts";
import { EndpointLeeway } from "./leeway.ts";
import { withLargeIntegers } from "./literals.ts";
import { BODY_KEY, type Description, type Endpoint } from "./model.ts";
import { requestOf } from "./request.ts";

const EFFECTS: Record<string, Tool["effect"]> = {
  GET: "read",
  HEAD: "read",
  OPTIONS: "read",
  QUERY: "read",
  POST: "write",
};

/** `api` is the entry as its user wrote it. The client's copy also has the login pages that a description gave it. */
export async function offer(description: Description, client: ApiClient, api: ApiConfig): Promise<Offer> {
  if (description.hasLargeIntegers) description = withExactInputs(description);
  const baseOf = await basesOf(description, api);
  const keysFor = keysOf(description, api);
  const refused = { ...description.refused };
  const keyNames = Object.values(description.schemes).flatMap((key) => (key.in === "query" ? key.name : []));
  const operations = description.endpoints.flatMap((endpoint): Operation | [] => {
    try {
      const base = baseOf(endpoint);
      return {
        tool: {
          ...toolOf(api.name, endpoint, description),
          check: (args) => faultsIn(endpoint, args, [...keyNames, ...base.searchParams.keys()]),
        },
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

function withExactInputs(description: Description): Description {
  const exact = ({ schema, uses }: Linked): Linked => ({ schema: withLargeIntegers(schema), uses });
  const endpoints = description.endpoints.map((endpoint) => ({ ...endpoint, input: exact(endpoint.input) }));
  return { ...description, endpoints, inputs: description.inputs.map(exact) };
}

function toolOf(server: string, endpoint: Endpoint, { inputs, results }: Description): Tool {
  const { name, method, doc, input, result, body, saveKey } = endpoint;
  const effect = EFFECTS[method] ?? "destructive";
  const uploads = body?.formats.some(({ kind, files }) => files || kind === "file" || kind === "attachment");
  return {
    server,
    name,
    description: doc,
    inputSchema: standalone(input, inputs),
    outputSchema: result && standalone(result, results),
    effect,
    parallel: effect === "read",
    usesFiles: uploads || saveKey !== undefined,
    outputArgument: saveKey,
    bundle: body && { key: BODY_KEY, fields: body.fields },
    leeway: new EndpointLeeway(endpoint),
    route: { method, path: pathWithKeys(endpoint) },
  };
}

function pathWithKeys({ path, parameters }: Endpoint): string {
  const renamed = parameters.filter((each) => each.in === "path" && each.key !== each.name);
  return renamed.reduce((text, { name, key }) => text.replaceAll(`{${name}}`, () => `{${key}}`), path);
}

async function send(
  { endpoint, base, keys, client }: { endpoint: Endpoint; base: URL; keys: Key[]; client: ApiClient },
  args: JsonObject,
  context: CallContext,
  isRead: boolean,
): Promise<ToolResult> {
  const { files } = context.workspace;
  const request = requestOf(endpoint, base, args, files);
  const answer = await client.send({ ...request, keys, isRead }, context);
  if (hasFailed(answer)) return failureOf(answer, (text) => client.mask(text, keys));
  const { headers, body } = answer;
  const facts = factsOf(answer);
  if (endpoint.method === "HEAD") return { content: [], structuredContent: facts.headers, ...facts };
  const path = endpoint.saveKey && args[endpoint.saveKey];
  if (typeof path === "string") {
    try {
      files.writeFile(path, body);
    } catch (error) {
      const text = `The call succeeded, but its answer could not be saved. ${messageOf(error)}`;
      return { content: [{ type: "text", text }], isError: true, mayHaveRun: true, ...facts };
    }
    const saved = { path, bytes: body.length, type: headers.get("content-type") };
    return { content: [], structuredContent: saved, ...facts };
  }
  const paging = pagingOf(answer, base.origin, keys) ?? (endpoint.hasLinks ? "unlinked" : undefined);
  const cursors = cursorsOf(answer, keys);
  const expected = request.accept ? [request.accept] : endpoint.produces;
  return { ...successOf(answer, expected.some(isJsonType), keys), paging, cursors };
}
