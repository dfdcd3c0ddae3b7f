// What would make a request mean something other than this operation with these values. A call with such a fault is
// never sent, even with `skip_validation`, so nothing here may rely on a value fitting its schema.
import { isObject, type JsonObject } from "../../platform/json.ts";
import { bodyFaults, type Fault } from "./body-faults.ts";
import { deletesByFilter, type Endpoint, isUpdate, type Parameter } from "./model.ts";
import { optionFault } from "./option-faults.ts";
import { keyOf, OPTIONS } from "./options.ts";
import { filled } from "./request.ts";
import { pairsOf, plainText, simpleText } from "./styles.ts";
import { emptinessFault, halfCharacterFault } from "./value-faults.ts";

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
  const broken = halfCharacterFault(value);
  if (broken) return broken;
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
  // An update may clear a list with `tags=`. Anywhere else, that is a filter which the API may ignore.
  const isFilter = parameter.isRequired || (parameter.in === "query" && !isUpdate(endpoint.method));
  return emptinessFault(pairs, endpoint, args, isFilter && Array.isArray(value) && value.length === 0);
}

function pathFault(
  parameter: Parameter,
  { path, parameters }: Endpoint,
  args: JsonObject,
): string | undefined {
  // A placeholder such as {name=shelves/*} has slashes of its own.
  const segments = path.split(/\/(?![^{]*\})/).filter((segment) => segment.includes(`{${parameter.name}}`));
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
