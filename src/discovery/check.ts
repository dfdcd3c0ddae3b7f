import { parametersOf } from "../catalog/parameters.ts";
import { STANDARD_MODULES } from "../catalog/reserved.ts";
import { flatten } from "../catalog/schema.ts";
import type { Json } from "../core/json.ts";
import type { Tool, ToolSource } from "../core/source.ts";
import type { Problem } from "../validation/problems.ts";
import { examine, refusalText, workingCall } from "./arguments.ts";
import type { Bound } from "./bind.ts";
import { matchesIn } from "./directory.ts";
import { loadBriefly } from "./loading.ts";
import type { View } from "./view.ts";
import { type Miss, quoted, WrongNames } from "./wrong-names.ts";

/** Of errors, and of warnings. More would not fit a reply. */
const MAX_FINDINGS = 20;
/** Keywords by which one argument's value decides what another may be. */
const CONDITIONS = ["anyOf", "oneOf", "allOf", "if", "dependencies", "dependentSchemas"];
/** Stands for a value that is known only when the script runs. */
const COMPUTED: Json = "(computed)";

/** Has a `value` where the script wrote a literal. */
type Argument = { value?: Json };

interface Use {
  line: number;
  /** Whether the script is sure to get there, with nothing to catch an error. */
  certain: boolean;
}

interface Call extends Use {
  server: string;
  tool: string;
  exact: boolean;
  args: Argument[];
  kwargs: Record<string, Argument>;
  /** Has `*args` or `**kwargs`. */
  open: boolean;
}

interface UnknownName extends Use {
  name: string;
  attribute: string | null;
}

interface CheckRequest {
  calls: Call[];
  unknown: UnknownName[];
}

interface Finding {
  line: number;
  message: string;
}

/** Finds what is wrong with a script's calls before any of them is made. */
export async function check(
  view: View,
  { calls, unknown }: CheckRequest,
): Promise<{ errors: Finding[]; warnings: Finding[] }> {
  const sourceOf = (call: Call): ToolSource | undefined => view.directory.source(call.server);
  const suspects = calls.filter((call) => faultOf(view, call));
  const stale = suspects.flatMap((call) => sourceOf(call) ?? []).filter((source) => source.listing()?.cached);
  await Promise.all(stale.map(loadBriefly));

  const errors: Finding[] = [];
  const warnings: Finding[] = [];
  const report = ({ line }: Use, isCertain: boolean, word: (() => string) | undefined): void => {
    const findings = isCertain ? errors : warnings;
    if (word && findings.length < MAX_FINDINGS) findings.push({ line, message: word() });
  };
  for (const call of suspects)
    report(call, call.certain && !sourceOf(call)?.listing()?.cached, faultOf(view, call));
  for (const use of unknown) report(use, use.certain, () => unknownNameText(view, use));
  const byLine = (a: Finding, b: Finding): number => a.line - b.line;
  return { errors: errors.sort(byLine), warnings: warnings.sort(byLine) };
}

/** Where the call cannot work, a function that says why: looking for near matches takes a while. */
function faultOf({ directory, isVisible }: View, call: Call): (() => string) | undefined {
  const wrongNames = new WrongNames(directory, isVisible);
  const [source, rivalSource] = directory.matches(call.server);
  if (!source || rivalSource) return () => wrongNames.server(call.server, call.tool).message;
  if (!source.listing()) return undefined;

  const tryLine = (tool: Tool, bound: Bound): string => {
    const isLiteral =
      !call.open && [...call.args, ...Object.values(call.kwargs)].every((argument) => "value" in argument);
    return isLiteral ? workingCall(directory.calleeOf(tool), tool, bound) : "";
  };
  const matches = matchesIn(source.listing(), call.tool, call.exact);
  const [tool] = matches;
  if (!tool || matches.length > 1) {
    if (source.toolAt) return undefined;
    return () => {
      const {
        message,
        near: [meant, other],
      }: Miss = wrongNames.tool(source, call.tool, matches);
      return message + (meant && !other ? tryLine(meant, examineCall(meant, call)) : "");
    };
  }
  // Policy will refuse a hidden tool in its own words.
  if (!isVisible(tool)) return undefined;
  const bound = examineCall(tool, call);
  if (bound.problems.length === 0) return undefined;
  return () => refusalText(directory.calleeOf(tool), tool, bound.problems) + tryLine(tool, bound);
}

/** As at run time, but with only the problems that no computed value could take away. */
function examineCall(tool: Tool, { args, kwargs, open }: Call): Bound {
  const valueOf = ({ value = COMPUTED }: Argument): Json => value;
  // A lone computed argument may turn out to be a dict of all of them.
  const isOpen = open || (args.length === 1 && !("value" in args[0]!));
  const keywords = Object.fromEntries(
    Object.entries(kwargs).map(([name, argument]) => [name, valueOf(argument)]),
  );
  const bound = examine(tool, isOpen ? [] : args.map(valueOf), keywords);
  if (bound.problems.length === 0 || (!isOpen && !Object.values(bound.args).includes(COMPUTED))) return bound;

  const schema = { ...tool.inputSchema, ...flatten(tool.inputSchema, tool.inputSchema) };
  const isConditional = CONDITIONS.some((keyword) => keyword in schema);
  const { names } = parametersOf(tool);
  const isCertain = ({ path: [step, inner], kind }: Problem): boolean => {
    const key = String(step);
    if (kind === "unknown" && inner === undefined)
      return !names.exact(key) || !Object.values(keywords).includes(COMPUTED);
    if (kind === "missing" && inner === undefined) return !isOpen && names.exact(key)?.required === true;
    return step !== undefined && !isConditional && bound.args[key] !== COMPUTED;
  };
  return { ...bound, problems: bound.problems.filter(isCertain) };
}

function unknownNameText({ directory, isVisible }: View, { name, attribute }: UnknownName): string {
  const problem = `The name ${quoted(name)} is not defined.`;
  const wrongNames = new WrongNames(directory, isVisible);
  if (attribute === null) return wrongNames.bare(name, problem).message;
  const isModule = STANDARD_MODULES.has(name) && directory.matches(name).length === 0;
  return isModule ? `${problem} Add: import ${name}` : wrongNames.server(name, attribute, problem).message;
}
