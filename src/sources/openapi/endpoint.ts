// One operation of a description, as the plain data from which its tool and its requests are made.
import { isObject, type JsonObject, listOf, objectOf } from "../../platform/json.ts";
import { clip } from "../../platform/text.ts";
import { isJsonType } from "../api/answer.ts";
import type { Definitions } from "../api/definitions.ts";
import { bodyOf } from "./body.ts";
import type { Documents } from "./documents.ts";
import { type Endpoint, OWN_KEYS, type Parameter, SAVE_KEY } from "./model.ts";
import { conversionOf } from "./schemas.ts";
import { styledOf } from "./styles.ts";

const DOC_CHARS = 1500;
const PLACES = ["path", "query", "header", "cookie"] as const;
/** The gateway sets these. With a method override, a script could turn a read into a write. */
const OWN_HEADERS =
  /^(accept(-encoding)?|content-(type|length)|(proxy-)?authorization|cookie|host|connection|upgrade|expect|keep-alive|transfer-encoding|x-(http-)?method(-override)?)$/i;

export interface Parts {
  documents: Documents;
  inputs: Definitions;
  results: Definitions;
  /** Whether the entry's credentials go in this place, so that a script may not fill it. */
  isCredential(place: string, name: string): boolean;
}

/** `operation` is in the form of OpenAPI 3, with its path's parameters among its own. */
export function endpointOf(
  name: string,
  method: string,
  path: string,
  operation: JsonObject,
  parts: Parts,
): Endpoint {
  const { documents, inputs, results } = parts;
  const properties: JsonObject = {};
  const required: string[] = [];
  const parameters = parametersOf(path, operation, parts).map((written): Parameter => {
    const place = written.in as Parameter["in"];
    const own = String(written.name as string);
    const key = Object.hasOwn(properties, own) || OWN_KEYS.includes(own) ? `${own}_${place}` : own;
    const [media] = Object.entries(objectOf(written.content));
    const schema = objectOf(media ? objectOf(media[1]).schema : written.schema);
    properties[key] =
      typeof written.description === "string" ? { ...schema, description: written.description } : schema;
    if (place === "path" || written.required === true) required.push(key);
    const usual = place === "path" || place === "header" ? "simple" : "form";
    const styled = styledOf(media && isJsonType(media[0]) ? { ...written, style: "json" } : written, usual);
    return { key, name: own, in: place, ...styled };
  });

  const given = bodyOf(documents.follow(operation.requestBody), Object.keys(properties), documents);
  // Stripe declares an empty form on each read.
  const isSent =
    given && (given.body.isRequired || given.body.fields.length > 0 || !/^(GET|HEAD)$/.test(method));
  if (isSent) Object.assign(properties, given.properties);
  if (isSent) required.push(...given.required);

  const successes = successesOf(operation, documents);
  const contents = successes.flatMap(({ content }) => Object.entries(objectOf(content)));
  const produces = [...new Set(contents.map(([type]) => type))];
  const mayBeFile = produces.some((type) => !isJsonType(type)) || (method === "GET" && produces.length === 0);
  const saveKey = mayBeFile && !Object.hasOwn(properties, SAVE_KEY) ? SAVE_KEY : undefined;
  if (saveKey)
    properties[saveKey] = {
      type: "string",
      description: "Writes the answer to this file, and gives its path and size.",
    };
  const result = objectOf(contents.find(([type]) => isJsonType(type))?.[1]).schema;

  const security = operation.security ?? documents.root.security;
  const texts = [operation.summary, operation.description].filter((text) => typeof text === "string");
  const doc = clip([...new Set(texts.map((text) => text.trim()))].filter(Boolean).join("\n\n"), DOC_CHARS);
  const route = `${method} ${path}${operation.deprecated === true ? " (deprecated)" : ""}`;
  // The required arguments come first.
  const ordered = { ...Object.fromEntries(required.map((key) => [key, {}])), ...properties };
  const input = { type: "object", properties: ordered, required, additionalProperties: false };
  const headers = successes.flatMap((success) => Object.keys(objectOf(success.headers)));
  return {
    name,
    method,
    path,
    doc: doc ? `${doc}\n\n${route}` : route,
    server: serverOf(operation),
    parameters,
    body: isSent ? given.body : undefined,
    input: inputs.linkWhole(conversionOf(input, documents, "input")),
    result: isObject(result) ? results.link(conversionOf(result, documents, "result")) : undefined,
    produces,
    saveKey,
    hasLinks: headers.some((key) => /^link$/i.test(key)) || undefined,
    security: Array.isArray(security) ? security.map((each) => Object.keys(objectOf(each))) : undefined,
  };
}

/** The first of `servers`, with the defaults of its variables. */
export function serverOf({ servers }: JsonObject): string | undefined {
  const { url, variables } = objectOf(listOf(servers)[0]);
  if (typeof url !== "string") return undefined;
  return url.replaceAll(/\{([^{}]+)\}/g, (written, name: string) => {
    const value = objectOf(objectOf(variables)[name]).default;
    return typeof value === "string" || typeof value === "number" ? String(value) : written;
  });
}

/** The path's come first, in its order, so that they can be given by position. */
function parametersOf(path: string, operation: JsonObject, { isCredential }: Parts): JsonObject[] {
  const written = listOf(operation.parameters).map(objectOf);
  const odd = written.find(
    (each) => typeof each.name !== "string" || !PLACES.some((place) => place === each.in),
  );
  if (odd)
    throw new Error(
      `it has a parameter with no name, or in an unknown place (${clip(JSON.stringify(odd), 80)})`,
    );
  const inPath = [...new Set(path.match(/(?<=\{)[^{}]+(?=\})/g))].map(
    (name) => written.find((each) => each.in === "path" && each.name === name) ?? { name, in: "path" },
  );
  const isOwn = (place: string, name: string): boolean =>
    isCredential(place, name) || (place === "header" && OWN_HEADERS.test(name));
  const others = PLACES.slice(1).flatMap((place) =>
    written.filter((each) => each.in === place && !isOwn(place, each.name as string)),
  );
  return [...inPath, ...others];
}

/** A response that cannot be read only leaves the result's shape unknown. */
function successesOf({ responses }: JsonObject, documents: Documents): JsonObject[] {
  const all = Object.entries(objectOf(responses));
  const good = all.filter(([status]) => status.startsWith("2"));
  return (good.length > 0 ? good : all.filter(([status]) => status === "default")).map(([, response]) =>
    documents.followOrSkip(response),
  );
}
