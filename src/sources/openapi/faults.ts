// What would make a request mean something other than this operation with these values. A call with such a fault is
// never sent, even with `skip_validation`, so nothing here may rely on a value fitting its schema.
import { isObject, type Json, type JsonObject, objectOf } from "../../platform/json.ts";
import { fieldPairs, type Payload, payloadOf } from "./content.ts";
import { covers } from "./media-types.ts";
import { BODY_KEY, deletesByFilter, type Endpoint, type Parameter } from "./model.ts";
import { itemsOf } from "./multipart.ts";
import { keyOf, type Option, optionIn, OPTIONS } from "./options.ts";
import { filled } from "./request.ts";
import { FORM_STYLE, isText, pairsOf, plainText, simpleText } from "./styles.ts";

/** With one of these in its query, a server may treat a read as a write. */
const METHOD_OVERRIDE = /^(x)?(http)?method(override)?$/;
const MEDIA_TYPE = /^[\w.+*-]+\/[\w.+*-]+[ -~]*$/;
const HALF_CHARACTER = /\p{Surrogate}/u;

interface Fault {
  key: string;
  message: string;
}

/** `reserved` names the query parameters that the entry and its credentials fill. */
export function faultsIn(endpoint: Endpoint, args: JsonObject, reserved: string[]): Fault[] {
  const faults = [
    ...endpoint.parameters.map((parameter) => ({
      key: parameter.key,
      message: parameterFault(parameter, endpoint, args),
    })),
    ...OPTIONS.map((option) => ({
      key: keyOf(option, endpoint),
      message: optionFault(option, endpoint, args, reserved),
    })),
  ].filter((fault): fault is Fault => fault.message !== undefined);
  return faults.length > 0 ? faults : bodyFaults(endpoint, args);
}

function parameterFault(parameter: Parameter, endpoint: Endpoint, args: JsonObject): string | undefined {
  const value = args[parameter.key];
  if (value === undefined) return undefined;
  if (HALF_CHARACTER.test(plainText(value))) return "holds half of a character. Pass whole text";
  if (parameter.in === "path") return pathFault(parameter, endpoint, args);
  if (value === null) {
    if (parameter.isRequired) return `is None, which a ${parameter.in} cannot carry. Pass a value`;
    const isFilter = parameter.in === "query" && deletesByFilter(endpoint, parameter.key);
    return isFilter
      ? "is None, so this DELETE would have no such filter. If you mean that, leave it out"
      : undefined;
  }
  if (parameter.in === "header") {
    const isPlain = !/[^\t -~]/.test(simpleText(value, parameter));
    return isPlain ? undefined : "is a header, which can hold neither a line break nor text outside ASCII";
  }
  const pairs = pairsOf(parameter.name, value, parameter);
  if (parameter.style === "cookie" && pairs.some((pair) => /[^ -~]|;/.test(pair)))
    return 'is a cookie that is sent as it is, so it can hold neither ";" nor text outside ASCII';
  if (parameter.in === "query" && parameter.explode && parameter.style === "form" && isObject(value)) {
    const isRival = (other: Parameter): boolean =>
      other !== parameter && other.in === "query" && other.name in value;
    const rival = endpoint.parameters.find(isRival);
    if (rival) return `has the key "${rival.name}", which is a parameter of its own. Pass it as that`;
  }
  // An empty dict of optional conditions asks a read for everything, which is what it gets.
  if (isObject(value) && endpoint.method === "GET" && !parameter.isRequired) return undefined;
  const isNeededList = parameter.isRequired && Array.isArray(value) && value.length === 0;
  return emptinessFault(pairs, endpoint, args, isNeededList);
}

function pathFault(
  parameter: Parameter,
  { path, parameters }: Endpoint,
  args: JsonObject,
): string | undefined {
  const segments = path.split("/").filter((segment) => segment.includes(`{${parameter.name}}`));
  // Some servers decode a slash or a dot before they resolve dots, and some drop what follows a semicolon.
  const isStep = (text: string): boolean =>
    /^\/*$/.test(text) || text.split(/\/|%2F|%5C/i).some((part) => /^(\.|%2E){1,2}(;|$)/i.test(part));
  const isOther =
    plainText(args[parameter.key]!) === "" ||
    segments.some((segment) => isStep(filled(segment, parameters, args)));
  return isOther
    ? 'is part of the path, where an empty value, "." or ".." would name another operation'
    : undefined;
}

/** A filter that matches nothing must not turn into no filter, which matches everything. */
function emptinessFault(
  pairs: string[],
  endpoint: Endpoint,
  args: JsonObject,
  isNeededList = false,
): string | undefined {
  if (pairs.length === 0)
    return (
      "is empty, so the request would not have it at all, and the API would not filter by it. " +
      "Skip the call if nothing is to match, or else leave the argument out"
    );
  const isRisky = isNeededList || endpoint.method === "DELETE";
  const isBlank = pairs.some((pair) => pair.indexOf("=") === pair.length - 1);
  if (!isBlank || !isRisky || optionIn(args, "skip_validation", endpoint)) return undefined;
  const skip = keyOf("skip_validation", endpoint);
  return `is empty, which many APIs take for no filter. To send it all the same, add ${skip}=True`;
}

function optionFault(
  option: Option,
  endpoint: Endpoint,
  args: JsonObject,
  reserved: string[],
): string | undefined {
  const value = optionIn(args, option, endpoint);
  if (value === undefined) return undefined;
  if (option === "skip_validation") return typeof value === "boolean" ? undefined : "must be True or False";
  if (option === "accept" || option === "content_type") {
    if (typeof value !== "string" || !MEDIA_TYPE.test(value))
      return 'must be a media type, such as "text/csv"';
    const formats = endpoint.body?.formats ?? [];
    const isOffered = formats.some(({ kind, type }) => kind === "file" || covers(type, value));
    if (option === "accept" || isOffered || optionIn(args, "skip_validation", endpoint)) return undefined;
    const skip = keyOf("skip_validation", endpoint);
    return `must be ${formats.map(({ type }) => `"${type}"`).join(" or ")}. To send another type, add ${skip}=True`;
  }
  if (!isObject(value)) return "must be a dict";
  if (
    HALF_CHARACTER.test(
      JSON.stringify(Object.keys(value)) + Object.values(value).flat().map(plainText).join(),
    )
  )
    return "holds half of a character. Pass whole text";
  const faultOf = option === "extra_query" ? extraQueryFault : extraFileFault;
  return Object.entries(value)
    .map(([name, item]) => faultOf(name, item, { endpoint, args, reserved }))
    .find(Boolean);
}

interface Call {
  endpoint: Endpoint;
  args: JsonObject;
  reserved: string[];
}

/** Many servers merge the query with the body, so an extra name must not stand in for one that rules can test. */
function extraQueryFault(name: string, value: Json, { endpoint, args, reserved }: Call): string | undefined {
  const isSame = (other: string): boolean => rootOf(other) === rootOf(name);
  const fixed = [...new URLSearchParams(endpoint.path.split("?")[1]).keys(), ...reserved];
  if (METHOD_OVERRIDE.test(rootOf(name)) || fixed.some(isSame))
    return `has the key "${name}", which a script may not set`;
  const own = [...endpoint.parameters.map((each) => each.name), ...(endpoint.body?.fields ?? [])];
  // Beside a declared "filter[state]", a "filter[owner]" is another filter.
  const rival = own.find((other) => (other.includes("[") ? name.startsWith(other) : isSame(other)));
  if (rival) return `has the key "${name}", but "${rival}" is a parameter of its own. Pass it as that`;
  if (value === null) return `has None for "${name}", which a query cannot carry. Leave the key out`;
  const fault = emptinessFault(pairsOf(name, value, FORM_STYLE), endpoint, args);
  return fault && `has the key "${name}", which ${fault}`;
}

/** A name as the most lenient server reads it: in any case, without punctuation, and without a subscript. */
function rootOf(name: string): string {
  const [root = ""] = name.replace(/^\[+/, "").split("[");
  return root.toLowerCase().replaceAll(/[^\p{L}\p{N}]/gu, "");
}

function extraFileFault(name: string, value: Json, { endpoint, args }: Call): string | undefined {
  if (![value].flat().every(isText)) return `must give "${name}" the path of a file, or a list of paths`;
  const isTwice =
    Object.hasOwn(objectOf(args[BODY_KEY]), name) ||
    (endpoint.body?.fields.includes(name) && Object.hasOwn(args, name));
  return isTwice ? `has the key "${name}", which the body has too. Give it once` : undefined;
}

function bodyFaults(endpoint: Endpoint, args: JsonObject): Fault[] {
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

  const written = (key: string, item: Json): unknown[] =>
    isMultipart ? itemsOf(format, key, item) : fieldPairs(key, item, format.encodings?.[key]);
  const message =
    'is empty, which a form cannot say. Leave it out, or pass [""] if the API clears a list that way';
  return Object.entries(isObject(value) ? value : { [BODY_KEY]: value })
    .filter(([key, item]) => written(key, item).length === 0)
    .map(([key]) => ({
      key: fields.includes(key) || !isObject(value) ? key : `${BODY_KEY}.${key}`,
      message,
    }));
}

function shapeFault({ value, format: { kind, type } }: Payload): string | undefined {
  if (kind === "form" || kind === "multipart")
    return isObject(value) ? undefined : `must be a dict, to be sent as ${type}`;
  if (kind === "file") return isText(value) ? undefined : `must be the path of a file, to be sent as ${type}`;
  // JSON is YAML too, so data can be sent as that.
  const isWritable = kind !== "text" || isText(value) || /yaml/i.test(type);
  return isWritable ? undefined : `must be a str, to be sent as ${type}`;
}
