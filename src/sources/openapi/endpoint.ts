// One operation of a description, as the plain data from which its tool and its requests are made.
import { isObject, type Json, type JsonObject, listOf, objectOf } from "../../platform/json.ts";
import { clip } from "../../platform/text.ts";
import { isJsonType } from "../api/answer.ts";
import type { Definitions } from "../api/definitions.ts";
import { bodyOf } from "./body.ts";
import type { Documents } from "./documents.ts";
import { type Endpoint, SAVE_KEY } from "./model.ts";
import { keyOf, shadowedBy } from "./options.ts";
import { type IsCredential, parametersOf } from "./parameters.ts";
import { conversionOf } from "./schemas.ts";

const DOC_CHARS = 1500;
/** The names under which an API takes in a parameter the same key that it takes in a header. */
const TOKEN = /^((access|auth|api)[_-]?)?token$|^api[_-]?key$/i;

export interface Parts {
  documents: Documents;
  inputs: Definitions;
  results: Definitions;
  isCredential: IsCredential;
  hasCredentials: boolean;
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
  const { parameters, properties } = parametersOf(path, operation, documents, parts.isCredential);
  const needed = parameters.flatMap(({ key, isRequired }) => (isRequired ? key : []));
  const given = bodyOf(method, documents.follow(operation.requestBody), Object.keys(properties), documents);
  // Stripe declares an empty form on each read.
  const isSent =
    given && (given.body.isRequired || given.body.fields.length > 0 || !/^(GET|HEAD)$/.test(method));
  if (isSent) Object.assign(properties, given.properties);
  const leading = [...needed, ...(isSent ? given.leading : [])];
  const isCovered = (key: string): boolean =>
    parts.hasCredentials && TOKEN.test(key) && !path.includes(`{${key}}`);
  const required = [...needed, ...(isSent ? given.required : [])].filter((key) => !isCovered(key));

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
  const result = documents.followOrSkip(contents.find(([type]) => isJsonType(type))?.[1]).schema;

  // These two options are in the signature only where the description offers a choice.
  const shadowed = shadowedBy(Object.keys(properties));
  const consumes = isSent ? given.body.formats.map(({ type }) => type) : [];
  if (consumes.length > 1)
    properties[keyOf("content_type", { shadowed })] = choiceOf(
      consumes,
      "The body's media type follows its value",
    );
  if (produces.length > 1)
    properties[keyOf("accept", { shadowed })] = choiceOf(
      produces,
      "The answer is JSON if it can be, or follows the name in save_to",
    );

  const security = operation.security ?? documents.root.security;
  const texts = [operation.summary, operation.description].filter((text) => typeof text === "string");
  const doc = clip([...new Set(texts.map((text) => text.trim()))].filter(Boolean).join("\n\n"), DOC_CHARS);
  const route = `${method} ${path}${operation.deprecated === true ? " (deprecated)" : ""}`;
  // The required arguments come first.
  const ordered = { ...Object.fromEntries(leading.map((key) => [key, {}])), ...properties };
  const input = { type: "object", properties: ordered, required, additionalProperties: false };
  const headers = successes.flatMap((success) => Object.keys(objectOf(success.headers)));
  const statuses = Object.keys(objectOf(operation.responses));
  const mayCreate =
    produces.length === 0 &&
    (statuses.includes("201") ||
      statuses.includes("202") ||
      (method === "POST" && !statuses.includes("204")));
  return {
    name,
    method,
    path,
    doc: [doc, route, headersText(headers, mayCreate)].filter(Boolean).join("\n\n"),
    server: serverOf(operation),
    parameters,
    body: isSent ? given.body : undefined,
    input: inputs.linkWhole(conversionOf(input, documents, "input")),
    result: isObject(result) ? results.link(conversionOf(result, documents, "result")) : undefined,
    produces,
    saveKey,
    shadowed,
    hasLinks: headers.some((key) => /^link$/i.test(key)) || undefined,
    security: Array.isArray(security) ? security.map((each) => Object.keys(objectOf(each))) : undefined,
  };
}

function choiceOf(types: string[], usual: string): Json {
  return { type: "string", description: `${usual}. This chooses one of: ${types.join(", ")}.` };
}

/** Tells where to find what an answer says only in its headers, such as the address of a new record. */
function headersText(declared: string[], mayCreate: boolean): string | undefined {
  const names = declared.filter((name) => !/^(link|set-cookie|content-.*|.*rate-?limit.*)$/i.test(name));
  if (mayCreate) names.unshift("location");
  if (names.length === 0) return undefined;
  const shown = clip([...new Set(names.map((name) => name.toLowerCase()))].join(", "), 120);
  return `After the call, codemode.calls[-1].headers has the answer's headers, such as ${shown}.`;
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

/** A response that cannot be read only leaves the result's shape unknown. */
function successesOf({ responses }: JsonObject, documents: Documents): JsonObject[] {
  const all = Object.entries(objectOf(responses));
  const good = all.filter(([status]) => status.startsWith("2"));
  return (good.length > 0 ? good : all.filter(([status]) => status === "default")).map(([, response]) =>
    documents.followOrSkip(response),
  );
}
