// No schema describes the options, so they are judged here.
import { isObject, isText, type Json, type JsonObject, objectOf } from "../../platform/json.ts";
import { covers } from "./media-types.ts";
import { BODY_KEY, type Endpoint } from "./model.ts";
import { keyOf, type Option, optionIn } from "./options.ts";
import { FORM_STYLE, pairsOf } from "./styles.ts";
import { emptinessFault, halfCharacterFault } from "./value-faults.ts";

/** With one of these in its query, a server may treat a read as a write. */
const METHOD_OVERRIDE = /^(x)?(http)?method(override)?$/;
const MEDIA_TYPE = /^[\w.+*-]+\/[\w.+*-]+[ -~]*$/;

export function optionFault(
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
  const broken = halfCharacterFault(value);
  if (broken) return broken;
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
