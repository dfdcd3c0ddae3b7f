// Swagger 2 says the same things as OpenAPI 3 in other places. These functions move them to where 3 has them.
import { type Json, type JsonObject, listOf, mapValues, objectOf } from "../../platform/json.ts";
import type { Documents } from "./documents.ts";
import { FORM } from "./media-types.ts";

const STYLES = new Map<Json | undefined, string>([
  ["ssv", "spaceDelimited"],
  ["pipes", "pipeDelimited"],
  ["tsv", "tabDelimited"],
]);

export function upgradeRoot(root: JsonObject): JsonObject {
  const { host, basePath = "/", schemes } = root as { host?: string; basePath?: string; schemes?: string[] };
  // Without `schemes` it is that of the description's own address.
  const scheme = schemes?.includes("https") ? "https:" : schemes?.includes("http") ? "http:" : "";
  const securitySchemes = mapValues(objectOf(root.securityDefinitions), (written): Json => {
    const each = objectOf(written);
    if (each.type === "basic") return { type: "http", scheme: "basic" };
    const flow = each.flow === "accessCode" ? "authorizationCode" : "clientCredentials";
    return each.type === "oauth2" && each.tokenUrl ? { type: "oauth2", flows: { [flow]: each } } : each;
  });
  return {
    ...root,
    servers: [{ url: `${host ? `${scheme}//${host}` : ""}${basePath}` }],
    components: { securitySchemes },
  };
}

/** `operation.parameters` must hold the path's too, with references followed. */
export function upgradeOperation(operation: JsonObject, documents: Documents): JsonObject {
  const typesOf = (key: string, fallback: string): string[] => {
    const types = listOf(operation[key] ?? documents.root[key]).map(String);
    return types.length > 0 ? types : [fallback];
  };
  const contentOf = (types: string[], media: JsonObject): JsonObject =>
    Object.fromEntries(types.map((type) => [type, media]));
  const all = listOf(operation.parameters).map(objectOf);
  const fields = all.filter((each) => each.in === "formData");
  const body = all.find((each) => each.in === "body");

  let requestBody: Json = null;
  if (body) {
    requestBody = {
      ...body,
      content: contentOf(typesOf("consumes", "application/json"), { schema: body.schema ?? {} }),
    };
  } else if (fields.length > 0) {
    const byName = (make: (field: JsonObject) => Json): JsonObject =>
      Object.fromEntries(fields.map((field) => [field.name, make(field)]));
    const required = fields.flatMap((field) => (field.required === true ? (field.name ?? []) : []));
    const consumed = typesOf("consumes", FORM);
    const isMultipart =
      fields.some(({ type }) => type === "file") ||
      (consumed.includes("multipart/form-data") && !consumed.includes(FORM));
    const media = {
      schema: { type: "object", properties: byName(schemaOf), required },
      encoding: byName(styleOf),
    };
    requestBody = {
      required: required.length > 0,
      content: { [isMultipart ? "multipart/form-data" : FORM]: media },
    };
  }
  const responses = mapValues(objectOf(operation.responses), (written): Json => {
    const response = documents.followOrSkip(written);
    const { schema } = response;
    if (!schema) return response;
    const isFile = objectOf(schema).type === "file";
    return {
      ...response,
      content: contentOf(isFile ? ["*/*"] : typesOf("produces", "application/json"), { schema }),
    };
  });
  const parameters = all
    .filter((each) => each.in !== "formData" && each.in !== "body")
    .map((each) => ({ ...each, ...styleOf(each), schema: schemaOf(each) }));
  return { ...operation, parameters, requestBody, responses };
}

function schemaOf({ required: _required, ...parameter }: JsonObject): JsonObject {
  return parameter.type === "file" ? { ...parameter, type: "string", format: "binary" } : parameter;
}

function styleOf({ collectionFormat }: JsonObject): JsonObject {
  const style = STYLES.get(collectionFormat);
  return { explode: collectionFormat === "multi", ...(style && { style }) };
}
