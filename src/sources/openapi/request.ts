// Makes the HTTP request for one call of an operation.
import { type Json, type JsonObject, objectOf } from "../../platform/json.ts";
import { NEXT_PAGE } from "../../core/source.ts";
import type { Files } from "../../core/workspace.ts";
import { isJsonType } from "../api/answer.ts";
import type { ApiRequest } from "../api/exchange.ts";
import { contentOf, payloadOf } from "./content.ts";
import { fileTypeAmong } from "./media-types.ts";
import type { Endpoint, Parameter } from "./model.ts";
import { optionIn } from "./options.ts";
import { cookiePairs, FORM_STYLE, pairsOf, pathText, simpleText } from "./styles.ts";
import { halfCharacterFault } from "./value-faults.ts";

export function requestOf(
  endpoint: Endpoint,
  base: URL,
  args: JsonObject,
  files: Files,
): Omit<ApiRequest, "isRead"> {
  const { method, parameters, produces } = endpoint;
  const given = (place: Parameter["in"]): [Parameter, Json][] =>
    parameters.flatMap((each) =>
      each.in === place && (args[each.key] ?? null) !== null ? [[each, args[each.key]!]] : [],
    );
  const listed = given("query").flatMap(([each, value]) => pairsOf(each.name, value, each));
  const extras = Object.entries(objectOf(optionIn(args, "extra_query", endpoint)));
  const query = [...listed, ...extras.flatMap(([name, value]) => pairsOf(name, value, FORM_STYLE))];

  const next = args[NEXT_PAGE];
  const [path = "", fixed = ""] = (
    typeof next === "string" ? next : filled(endpoint.path, parameters, args)
  ).split(/\?(.*)/s);
  // Assigning the parts, rather than resolving a string, keeps the origin whatever the path holds.
  const url = new URL(base);
  url.pathname = next ? path : base.pathname.replace(/\/$/, "") + path;
  url.search = (next ? [fixed] : [base.search.slice(1), fixed, ...query]).filter(Boolean).join("&");

  const preferred = produces.filter(isJsonType);
  const headers: Record<string, string> = {
    accept: [...(preferred.length > 0 ? preferred : produces), "*/*;q=0.1"].join(", "),
  };
  for (const [each, value] of given("header")) headers[each.name] = simpleText(value, each);
  const cookies = given("cookie").flatMap(([each, value]) => cookiePairs(each.name, value, each));
  if (cookies.length > 0) headers.cookie = cookies.join("; ");
  const payload = payloadOf(endpoint, args);
  const content = payload && contentOf(payload, files);
  if (content) headers["content-type"] = content.type;
  return { method, url, headers, body: content?.data, accept: acceptOf(endpoint, args) };
}

/** The media type that the script asks for, by name or through the name of the file for the answer. */
function acceptOf(endpoint: Endpoint, args: JsonObject): string | undefined {
  const chosen = optionIn(args, "accept", endpoint);
  if (typeof chosen === "string") return chosen;
  const path = endpoint.saveKey && args[endpoint.saveKey];
  const offered = endpoint.produces.filter((type) => !type.includes("*"));
  return typeof path === "string" && offered.length > 1 ? fileTypeAmong(offered, path) : undefined;
}

/** A path, or a part of one, with its parameters' values in it. */
export function filled(template: string, parameters: Parameter[], args: JsonObject): string {
  return template.replaceAll(/(\/?)\{([^{}]+)\}/g, (_, slash: string, name: string) => {
    const parameter = parameters.find((each) => each.in === "path" && each.name === name)!;
    const value = args[parameter.key] ?? null;
    const text = halfCharacterFault(value) ? "-" : pathText(name, value, parameter);
    // Azure's ids start with a slash, and its paths have one before them too.
    return text.startsWith("/") ? text : slash + text;
  });
}
