// Descriptions say less than their servers take. This decides which misfits with the schema still stop a call.
import {
  isObject,
  isText,
  type Json,
  type JsonObject,
  objectOf,
  stringifyJson,
} from "../../platform/json.ts";
import type { Leeway, Misfit } from "../../core/leeway.ts";
import { isJsonType } from "../api/answer.ts";
import { payloadOf } from "./content.ts";
import { BODY_KEY, deletesByFilter, type Endpoint, isUpdate, SAVE_KEY } from "./model.ts";
import { keyOf, optionIn, OPTIONS } from "./options.ts";

type Recheck = Parameters<Leeway["sift"]>[2];

export class EndpointLeeway implements Leeway {
  readonly #endpoint: Endpoint;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
  }

  get options(): string[] {
    const endpoint = this.#endpoint;
    const usable = OPTIONS.filter((option) => endpoint.body || !/^(content_type|extra_files)$/.test(option));
    return usable.map((option) => keyOf(option, endpoint));
  }

  keepsNone(key: string, given: JsonObject): boolean {
    const endpoint = this.#endpoint;
    const isField = endpoint.body?.fields.includes(key) === true;
    if (isField && (isUpdate(endpoint.method) || optionIn(given, "skip_validation", endpoint))) return true;
    return deletesByFilter(endpoint, key);
  }

  namesFiles(args: JsonObject): boolean {
    const endpoint = this.#endpoint;
    if (!(optionIn(args, "extra_files", endpoint) ?? optionIn(args, "content_type", endpoint))) return false;
    const format = payloadOf(endpoint, args)?.format;
    return format?.kind === "file" || format?.files !== undefined;
  }

  sift(misfits: Misfit[], args: JsonObject, recheck: Recheck): Misfit[] {
    const endpoint = this.#endpoint;
    const skips = optionIn(args, "skip_validation", endpoint);
    const left = misfits.filter((misfit) =>
      skips ? !isSkippable(misfit, endpoint) : !isExcused(misfit, endpoint, args),
    );
    return withoutRespelled(left, endpoint, args, recheck).map((misfit) => ({
      ...misfit,
      advice: adviceOn(misfit, endpoint, args),
    }));
  }
}

/** An argument with an unknown name has no place in the request, and a request needs its whole path. */
function isSkippable({ path, kind }: Misfit, { parameters, saveKey }: Endpoint): boolean {
  if (path.length > 1) return true;
  const isInPath = parameters.some(({ key, in: place }) => key === path[0] && place === "path");
  return kind !== "unknown" && path[0] !== saveKey && !(kind === "missing" && isInPath);
}

function isExcused({ path, kind, message }: Misfit, endpoint: Endpoint, args: JsonObject): boolean {
  const { body, method } = endpoint;
  const key = String(path[0]);
  const isNone = kind === "invalid" && valueAt(args, path) === null;
  const isField = body?.fields.includes(key) === true;
  // `faultsIn` refuses this one, in clearer words.
  if (!isField && key !== BODY_KEY) return isNone && path.length === 1 && deletesByFilter(endpoint, key);
  if (kind === "unknown") return false;

  const uploads = objectOf(optionIn(args, "extra_files", endpoint));
  const isUploaded = isField ? key in uploads : Object.keys(uploads).length > 0;
  if (kind === "missing" && path.length === 1 && isUploaded) return true;

  const whole = args[BODY_KEY];
  const isOtherForm = whole !== undefined && !isObject(whole);
  if (isField && isOtherForm && kind === "missing") return true;
  const isChosen = optionIn(args, "content_type", endpoint) !== undefined;
  // The schema describes the data, and not the XML or YAML in which the script has written it.
  if (isChosen && isOtherForm && isText(whole) && payloadOf(endpoint, args)?.format.kind !== "json")
    return true;
  if (isNone) return isUpdate(method) && (isField || path.length > 1);
  // A patch names only what changes, at every level. A longer message tells of a misspelt key.
  return method === "PATCH" && message === "is required" && path.length > (isField ? 1 : 2);
}

/** In a URL, a header or a form, 10 and "10" are the same text. So a value passes if its other spelling would. */
function withoutRespelled(
  misfits: Misfit[],
  endpoint: Endpoint,
  args: JsonObject,
  recheck: Recheck,
): Misfit[] {
  const respelled = { ...args };
  const tried = misfits.filter(({ path, kind }) => {
    const [key = "", index] = path;
    const other = otherSpelling(valueAt(args, path));
    if (kind !== "invalid" || other === undefined || !travelsAsText(String(key), endpoint, args))
      return false;
    if (path.length === 1) respelled[key] = other;
    else if (path.length === 2 && typeof index === "number")
      respelled[key] = (respelled[key] as Json[]).with(index, other);
    else return false;
    return true;
  });
  if (tried.length === 0) return misfits;
  const failing = new Set(recheck(respelled).map(({ path }) => path.join()));
  return misfits.filter((misfit) => !tried.includes(misfit) || failing.has(misfit.path.join()));
}

/** A float has no spelling as text, since Python has already dropped the zeros at its end. */
function otherSpelling(value: Json | undefined): Json | undefined {
  if (typeof value === "boolean" || typeof value === "bigint" || Number.isInteger(value))
    return stringifyJson(value);
  if (value === undefined || !isText(value)) return undefined;
  if (value === "true" || value === "false") return value === "true";
  return /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : undefined;
}

function travelsAsText(key: string, endpoint: Endpoint, args: JsonObject): boolean {
  const parameter = endpoint.parameters.find((each) => each.key === key);
  if (parameter) return parameter.style !== "json";
  const format = endpoint.body?.fields.includes(key) ? payloadOf(endpoint, args)?.format : undefined;
  if (format?.kind !== "form" && format?.kind !== "multipart") return false;
  return !format.files?.includes(key) && !isJsonType(format.encodings?.[key]?.contentType ?? "");
}

/** No advice may lead to a call that means something else, such as one without its filter or with a rounded id. */
function adviceOn(misfit: Misfit, endpoint: Endpoint, args: JsonObject): string | undefined {
  const value = valueAt(args, misfit.path);
  if (misfit.kind === "missing" && misfit.path.length === 1) return undefined;
  if (misfit.message.startsWith("must be a str") && value !== undefined && value !== null) {
    if (typeof value !== "object") return undefined;
    const isField = endpoint.body?.fields.includes(String(misfit.path[0]));
    if (isField && travelsAsText(String(misfit.path[0]), endpoint, args))
      return "If the API wants JSON in this field of its form, pass json.dumps(...) of the value.";
  }
  if (isSkippable(misfit, endpoint))
    return `If the API takes this although its description does not, add ${keyOf("skip_validation", endpoint)}=True.`;
  if (misfit.message !== "is not a parameter") return undefined;
  if (misfit.path[0] === SAVE_KEY)
    return "Its description promises no file, so write the result to one yourself. A binary result has .bytes.";
  const inBody = endpoint.body
    ? `, a field in ${BODY_KEY}={...}, a file in ${keyOf("extra_files", endpoint)}={...}`
    : "";
  return `To send what the description does not list: a query parameter in ${keyOf("extra_query", endpoint)}={...}${inBody}.`;
}

function valueAt(args: JsonObject, path: Misfit["path"]): Json | undefined {
  return path.reduce<Json | undefined>((holder, step) => Object(holder)[step], args);
}
