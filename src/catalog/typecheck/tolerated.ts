import type { Diagnostic } from "./pyright.ts";

/** The start of a list's type, and of the stubs' type for one. */
const LIST = String.raw`(?:(?:list|tuple)\[)*`;
const ITEMS = String.raw`(?:Items\[)*`;
const FAILS = '.*" is (?:not assignable to(?: type)?|incompatible with protocol) "';

/** What pyright reports although it works in the sandbox, or may. No setting turns these off one by one. */
const TOLERATED = [
  // Our own lines come before the script's first.
  /^Imports from __future__ must be at the beginning/,
  // This only repeats an argument's error, which is reported too.
  /^No overloads for "[^"]+" match the provided arguments$/,
  // A string or number that is known only at run time may be one of the choices.
  new RegExp(String.raw`\n\s+"${LIST}str\b${FAILS}${ITEMS}Literal\['`),
  new RegExp(String.raw`\n\s+"${LIST}(?:int|Number)\b${FAILS}${ITEMS}Literal\[-?\d`),
  // A dict that was built earlier, a tool's result or a dataclass may have the right keys.
  new RegExp(
    String.raw`\n\s+"${LIST}(?!(?:str|int|float|bool|None|Literal|list|tuple)\b)${FAILS}${ITEMS}_\w*Input\b`,
  ),
  // These are turned into JSON on the way out.
  new RegExp(String.raw`\n\s+"${LIST}(?:Path|Pure\w*Path|date|datetime|time|UUID)\b${FAILS}${ITEMS}str\b`),
  /\n\s+"(?:Decimal" is not assignable to "(?:float|int)"|Literal\[\w+\.\w+\]" is not assignable)/,
  /\n\s+"(?:Generator|Iterator|map|filter|zip|reversed)\[.*" is incompatible with protocol "Items\[/,
  // `json.loads` gives back a result that is parsed already.
  /^Argument of type "_\w*Result" .* in function "loads"/,
  // A value that may be `None` need not be.
  /^Argument of type "[^\n]* \| None" cannot.*\n\s+"None" is not assignable/s,
  // A list or dict may hold other types than the ones it started with.
  /^Argument of type .* parameter "(?:value|object)" .* in function "(?:__setitem__|append|insert)"/,
  /^Argument of type .* parameter "(?:m|iterable|default)" .* in function "(?:update|extend|setdefault)"/,
  // `max(counts, key=counts.get)`: the keys are there, so `get` never gives `None`.
  /^Argument of type "Overload\[.* parameter "key" /,
  // What `except Exception` catches or `gather` returns may be a result, or one of our errors.
  /^(?:Cannot access attribute .* for class|"__getitem__" method not defined on type) "(?:Base)?Exception"/,
  // Awaiting a plain value gives that value.
  /^".*" is not awaitable/,
];

/** `lines` are those of the script that pyright saw. */
export function isTolerated({ message, code, range: { start } }: Diagnostic, lines: string[]): boolean {
  // Syntax is left to the sandbox, which allows top-level `await` and `return`.
  if (code === undefined) return true;
  // Pyright checks every value of `**arguments` against every parameter.
  const isUnpacked = code === "reportArgumentType" && lines[start.line]?.[start.character - 1] === "*";
  return isUnpacked || TOLERATED.some((pattern) => pattern.test(message));
}
