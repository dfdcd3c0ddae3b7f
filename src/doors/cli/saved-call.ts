// `codemode run NAME --arg key=value`, as the script of one line that it stands for.
import { examine, refusalText } from "../../catalog/discovery/arguments.ts";
import { matchesIn } from "../../catalog/discovery/directory.ts";
import { parametersOf } from "../../catalog/parameters.ts";
import { literalText } from "../../catalog/type-text.ts";
import { admits } from "../../catalog/types.ts";
import { usageError } from "../../core/errors.ts";
import { digitsOf, exactJsonIn, type Json, parseExactJson, parseJson } from "../../platform/json.ts";
import type { Tool } from "../../core/source.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { nearest } from "../../validation/near.ts";

export async function savedTool({ registry }: Pick<Gateway, "registry">, name: string): Promise<Tool> {
  const listing = await registry.sources.find(({ role }) => role === "scripts")?.load();
  const [tool, rival] = matchesIn(listing, name, false);
  if (tool && !rival) return tool;
  const [meant] = nearest(name, listing?.tools ?? []);
  const advice = meant ? `Did you mean ${meant.name}?` : "`codemode scripts` lists those that are saved.";
  throw usageError(
    listing?.refused?.get(name) ?? `There is no such file or saved script: ${name}. ${advice}`,
  );
}

export async function savedCall(gateway: Gateway, name: string, pairs: string[]): Promise<string> {
  const tool = await savedTool(gateway, name);
  const callee = gateway.registry.calleeOf(tool);
  const given = new Map<string, Json>();
  for (const pair of pairs) {
    const [, written, text] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (written === undefined || text === undefined)
      throw usageError(`--arg takes key=value, not "${pair}".`);
    const key = written.replaceAll("-", "_");
    if (given.has(key))
      throw usageError(`--arg ${key} is given twice. Give a list as JSON, such as '["a", "b"]'.`);
    given.set(key, argumentOf(tool, key, text));
  }
  const values = Object.fromEntries(given);
  const { problems } = examine(tool, [], values);
  if (problems.length > 0) throw usageError(refusalText(callee, tool, problems));
  const keywords = [...given].map(([key, value]) => {
    const python = literalText(value);
    const name = parametersOf(tool).names.exact(key)?.name;
    return name ? `${name}=${python}` : `**{${literalText(key)}: ${python}}`;
  });
  return `await ${callee}(${keywords.join(", ")})`;
}

/**
 * A parameter that takes text gets the text as it is, so that "007" stays so. One that takes a number reads it as
 * a shell would write it, such as `08` or `.5`. Any other reads JSON.
 */
function argumentOf(tool: Tool, key: string, text: string): Json {
  const fits = (value: Json): boolean =>
    !examine(tool, [], { [key]: value }).problems.some(({ path }) => path[0] === key);
  const parameter = parametersOf(tool).names.exact(key);
  const isTyped = parameter !== undefined && !admits(parameter.type);
  if (isTyped ? fits(text) : typeof parameter?.schema.default === "string") return text;
  if (isTyped && /^[+-]?\d+$/.test(text)) return parseJson(String(BigInt(text)));
  const [, minus = "", whole = "", fraction] = /^(?:\+|(-))?(\d*)(\.\d+)$/.exec(text) ?? [];
  if (isTyped && fraction) return parseExactJson(minus + BigInt(whole) + fraction);
  const parsed = exactJsonIn(/^(True|False)$/.test(text) ? text.toLowerCase() : text);
  // A hash such as 12e4567 reads as a number that is too large.
  return parsed === undefined || Math.abs(Number(digitsOf(parsed))) === Infinity ? text : parsed;
}
