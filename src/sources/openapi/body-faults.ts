// What keeps a call's body from being written, whole, in the format that was chosen for it.
import { isObject, isText, type JsonObject, listOf, objectOf } from "../../platform/json.ts";
import { fieldPairs, type Payload, payloadOf } from "./content.ts";
import { BODY_KEY, type Endpoint, type Format } from "./model.ts";
import { itemsOf } from "./multipart.ts";
import { keyOf, optionIn } from "./options.ts";

const EMPTY_FIELD =
  'is empty, which a form cannot say. Leave it out, or pass [""] if the API clears a list that way';

export interface Fault {
  key: string;
  message: string;
}

export function bodyFaults(endpoint: Endpoint, args: JsonObject): Fault[] {
  const payload = payloadOf(endpoint, args);
  if (!payload) return [];
  const { fields } = endpoint.body!;
  const whole = args[BODY_KEY];
  if (whole !== undefined && !isObject(whole) && isObject(payload.value))
    return [{ key: BODY_KEY, message: "is no dict, so the body's fields cannot be given beside it" }];
  const { value, format } = payload;
  const isMultipart = format.kind === "multipart" || format.kind === "attachment";
  if (format.files && !isMultipart)
    return [{ key: keyOf("content_type", endpoint), message: "must be a multipart type to carry a file" }];
  const misfit = shapeFault(payload);
  if (misfit) return [{ key: BODY_KEY, message: misfit }];
  if (!isMultipart && format.kind !== "form") return [];

  return Object.entries(isObject(value) ? value : { [BODY_KEY]: value }).flatMap(
    ([key, item]): Fault | [] => {
      const written = isMultipart
        ? itemsOf(format, key, item)
        : fieldPairs(key, item, format.encodings?.[key]);
      const name = fields.includes(key) || !isObject(value) ? key : `${BODY_KEY}.${key}`;
      if (written.length === 0 && !isEmptyWithout(key, format, endpoint))
        return { key: name, message: EMPTY_FIELD };
      const isUnclear = Array.isArray(item) && item.length > 0 && isUntyped(key, format, endpoint);
      if (!isUnclear || optionIn(args, "skip_validation", endpoint)) return [];
      const message =
        "is a list, and the description does not say how a form holds it. Pass json.dumps(...) of it for one JSON " +
        `value, or add ${keyOf("skip_validation", endpoint)}=True to send the field once for each item`;
      return { key: name, message };
    },
  );
}

/** A field that takes any JSON is one value to its server, which would keep only the last of a list's items. */
function isUntyped(key: string, { files, encodings }: Format, { body, input }: Endpoint): boolean {
  if (!body?.fields.includes(key) || files?.includes(key) || encodings?.[key]) return false;
  const schema = objectOf(objectOf(input.schema.properties)[key]);
  return !["type", "items", "anyOf", "oneOf", "allOf", "$ref"].some((keyword) => keyword in schema);
}

/** Whether a POST that lacks this list means an empty one: it is optional, and holds files or is empty by default. */
function isEmptyWithout(key: string, { files }: Format, { method, body, input }: Endpoint): boolean {
  const { properties, required } = input.schema;
  if (method !== "POST" || !body?.fields.includes(key) || listOf(required).includes(key)) return false;
  const usual = objectOf(objectOf(properties)[key]).default;
  return files?.includes(key) === true || (Array.isArray(usual) && usual.length === 0);
}

function shapeFault({ value, format: { kind, type } }: Payload): string | undefined {
  if (kind === "form" || kind === "multipart")
    return isObject(value) ? undefined : `must be a dict, to be sent as ${type}`;
  if (kind === "file") return isText(value) ? undefined : `must be the path of a file, to be sent as ${type}`;
  // JSON is YAML too, so data can be sent as that.
  const isWritable = kind !== "text" || isText(value) || /yaml/i.test(type);
  return isWritable ? undefined : `must be a str, to be sent as ${type}`;
}
