import type { ApiConfig, Config } from "../../core/config.ts";
import { messageOf } from "../../platform/errors.ts";
import { isObject, type JsonObject, listOf, mapValues, objectOf, someLeaf } from "../../platform/json.ts";
import { clip } from "../../platform/text.ts";
import { sha256 } from "../../platform/digest.ts";
import { ApiClient } from "../api/client.ts";
import { Definitions } from "../api/definitions.ts";
import { Reader } from "../api/reader.ts";
import { DeliveryError } from "../delivery-error.ts";
import { standaloneContext } from "../kind.ts";
import { hasCredentials, namedServer } from "./access.ts";
import { Documents } from "./documents.ts";
import { endpointOf, type Parts, serverOf } from "./endpoint.ts";
import { isLargeInteger } from "./literals.ts";
import type { Description, Scheme } from "./model.ts";
import { upgradeOperation, upgradeRoot } from "./swagger.ts";

const METHODS = ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];
/** Why a method is never sent. */
const UNSENT = new Map([
  ["TRACE", "the answer to TRACE would show the entry's credentials"],
  ["TRACK", "the answer to TRACK would show the entry's credentials"],
  ["CONNECT", "CONNECT opens a tunnel, which is no call"],
]);

interface Found {
  method: string;
  path: string;
  item: JsonObject;
  operation: JsonObject;
}

export async function compile(reader: Reader, api: ApiConfig): Promise<Description> {
  const documents = await Documents.read(reader);
  const isSwagger = documents.root.swagger !== undefined;
  const root = isSwagger ? upgradeRoot(documents.root) : documents.root;
  const { securitySchemes } = documents.followOrSkip(root.components);
  const written = mapValues(objectOf(securitySchemes), (scheme) => documents.followOrSkip(scheme));
  // One that cannot be read is left out, or its key would be sent as a bearer token.
  const schemes = Object.fromEntries(
    Object.entries(written).flatMap(([name, scheme]) => (scheme.type ? [[name, schemeOf(scheme)]] : [])),
  );
  const filled = [
    ...Object.keys(api.transport.headers).map((name) => ({ in: "header", name })),
    ...Object.keys(api.security).flatMap((name) => schemes[name] ?? []),
  ];
  const parts: Parts = {
    documents,
    inputs: new Definitions(),
    results: new Definitions(),
    hasCredentials: hasCredentials(api),
    isCredential: (place, name) =>
      filled.some((each) => each.in === place && each.name.toLowerCase() === name.toLowerCase()),
  };

  const refused: Description["refused"] = {};
  const found = operationsIn(documents, refused);
  const names = namesOf(found);
  const endpoints = found.flatMap(({ method, path, item, operation }, index) => {
    const name = names[index]!;
    try {
      if (UNSENT.has(method)) throw new Error(UNSENT.get(method));
      if (!/^[A-Z][A-Z\d_-]*$/.test(method)) throw new Error(`"${clip(method, 40)}" is no HTTP method`);
      // An operation's parameter replaces the path's of the same name and place.
      const parameters = new Map<string, JsonObject>();
      for (const given of [...listOf(item.parameters), ...listOf(operation.parameters)]) {
        const parameter = documents.follow(given);
        parameters.set(JSON.stringify([parameter.in, parameter.name]), parameter);
      }
      const whole = { servers: item.servers ?? null, ...operation, parameters: [...parameters.values()] };
      return endpointOf(name, method, path, isSwagger ? upgradeOperation(whole, documents) : whole, parts);
    } catch (error) {
      refused[name] = messageOf(error);
      return [];
    }
  });
  const { title, description } = objectOf(root.info);
  const inputs = [...endpoints.map(({ input }) => input), ...parts.inputs.all];
  return {
    endpoints,
    hasLargeIntegers: inputs.some(({ schema }) => someLeaf(schema, isLargeInteger)),
    refused,
    inputs: parts.inputs.all,
    results: parts.results.all,
    server: serverOf(root),
    schemes,
    oauth: loginPagesOf(Object.values(written).map((scheme) => objectOf(scheme.flows))),
    summary: clip([title, description].filter((text) => typeof text === "string").join("\n"), 600),
  };
}

/** Where the description of the config's one API says that its calls go. */
export async function baseUrlOf(config: Config): Promise<string> {
  const api = config.apis![0]!;
  const signal = AbortSignal.timeout(config.settings.startTimeout * 1000);
  const reader = new Reader(new ApiClient(api, standaloneContext(config)), signal, 0);
  const { server } = await compile(reader, api).catch((error: unknown) => {
    // Both kinds of message continue a sentence.
    const start = error instanceof DeliveryError ? "The API" : "The description cannot be used:";
    throw new Error(`${start} ${messageOf(error)}`, { cause: error });
  });
  const url = namedServer(server, api.description!);
  if (url) return url.href.replace(/\/$/, "");
  throw new Error("The description does not say where its calls go. Pass --base-url.");
}

function operationsIn(documents: Documents, refused: Description["refused"]): Found[] {
  return Object.entries(documents.follow(documents.root.paths)).flatMap(([key, written]) => {
    if (key.startsWith("x-")) return [];
    // Some descriptions tell two operations on one path apart by a fragment.
    const path = key.replace(/#.*/s, "").replace(/^\/?/, "/");
    try {
      const item = documents.follow(written);
      const operations = [
        ...METHODS.map((method) => [method, item[method]] as const),
        ...Object.entries(objectOf(item.additionalOperations)),
      ];
      return operations
        .filter(([, operation]) => isObject(operation))
        .map(([method, operation]) => ({
          method: method.toUpperCase(),
          path,
          item,
          operation: documents.follow(operation),
        }));
    } catch (error) {
      refused[wordsOf(path)] = messageOf(error);
      return [];
    }
  });
}

/** Operations that share a name all get a longer one, so that no name depends on the order in the file. */
function namesOf(found: Found[]): string[] {
  const routeOf = ({ method, path }: Found): string => wordsOf(`${method.toLowerCase()} ${path}`);
  const lengthened = (names: string[], suffixOf: (each: Found) => string): string[] => {
    const uses = new Map<string, number>();
    for (const name of names) uses.set(name, (uses.get(name) ?? 0) + 1);
    return names.map((name, index) => (uses.get(name) === 1 ? name : `${name}_${suffixOf(found[index]!)}`));
  };
  const own = found.map((each) => {
    const { operationId } = each.operation;
    return typeof operationId === "string" && operationId.trim() ? operationId.trim() : routeOf(each);
  });
  return lengthened(lengthened(own, routeOf), (each) =>
    sha256(JSON.stringify([each.path, each.operation])).slice(0, 6),
  );
}

/** "get /pets/{id}" gives "get_pets_by_id". */
function wordsOf(route: string): string {
  const words = route.replaceAll("{", " by ").match(/[\p{L}\p{N}]+/gu);
  return words?.join("_") ?? "root";
}

function schemeOf({ type, scheme, name, in: place }: JsonObject): Scheme {
  if (type === "apiKey" && typeof name === "string")
    return { in: place === "query" || place === "cookie" ? place : "header", name };
  const word = type === "http" && typeof scheme === "string" ? scheme : "bearer";
  const prefix = word.toLowerCase().replace(/^./, (first) => first.toUpperCase());
  return { in: "header", name: "Authorization", prefix };
}

function loginPagesOf(flows: JsonObject[]): Description["oauth"] {
  const flow = ["authorizationCode", "clientCredentials"].flatMap((name) =>
    flows.flatMap((each) => each[name] ?? []),
  )[0];
  const { authorizationUrl, tokenUrl } = objectOf(flow);
  if (typeof tokenUrl !== "string") return undefined;
  return { tokenUrl, authorizationUrl: typeof authorizationUrl === "string" ? authorizationUrl : undefined };
}
