import { parametersOf } from "../catalog/parameters.ts";
import { STANDARD_MODULES } from "../catalog/reserved.ts";
import { flatten } from "../catalog/schema.ts";
import { quoted } from "../catalog/text.ts";
import type { Json } from "../core/json.ts";
import type { Tool, ToolSource } from "../core/source.ts";
import { isTypoOf } from "../validation/near.ts";
import type { Problem } from "../validation/problems.ts";
import { examine, refusalText, workingCall } from "./arguments.ts";
import type { Bound } from "./bind.ts";
import { matchesIn } from "./directory.ts";
import { loadBriefly } from "./loading.ts";
import type { View } from "./view.ts";
import { type Miss, WrongNames } from "./wrong-names.ts";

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

interface Arguments {
  args: Argument[];
  kwargs: Record<string, Argument>;
  /** Has `*args` or `**kwargs`. */
  open: boolean;
}

interface Call extends Use, Arguments {
  server: string;
  tool: string;
  exact: boolean;
}

interface UnknownName extends Use, Partial<Arguments> {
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
  const mayHaveChanged = (call: Call): boolean | undefined => {
    const listing = sourceOf(call)?.listing();
    return listing?.cached || listing?.refused?.has(call.tool);
  };
  const stale = suspects.filter(mayHaveChanged).flatMap((call) => sourceOf(call) ?? []);
  await Promise.all(stale.map(loadBriefly));

  const faults = [
    ...suspects.flatMap((call) => {
      const explain = faultOf(view, call);
      return explain ? { ...call, certain: call.certain && !sourceOf(call)?.listing()?.cached, explain } : [];
    }),
    ...unknown.map((use) => ({ ...use, explain: () => unknownNameText(view, use) })),
  ].sort((a, b) => a.line - b.line);
  const findings = (certain: boolean): Promise<Finding[]> => {
    const shown = faults.filter((fault) => fault.certain === certain).slice(0, MAX_FINDINGS);
    return Promise.all(shown.map(async ({ line, explain }) => ({ line, message: await explain() })));
  };
  return { errors: await findings(true), warnings: await findings(false) };
}

/** Where the call cannot work, a function that says why: looking for near matches takes a while. */
function faultOf(view: View, call: Call): (() => string | Promise<string>) | undefined {
  const { directory, isVisible } = view;
  const [source, rival] = directory.matches(call.server);
  if (!source || rival) {
    return () => new WrongNames(directory, isVisible).server(call.server, call.tool).message;
  }
  if (!source.listing()) return undefined;

  const matches = matchesIn(source.listing(), call.tool, call.exact);
  const [tool] = matches;
  if (!tool && source.toolAt) return undefined;
  if (!tool || matches.length > 1) return () => wrongToolText(view, source, call, matches);
  // Policy will refuse a hidden tool in its own words.
  if (!isVisible(tool)) return undefined;
  const { problems } = examineCall(tool, call);
  if (problems.length === 0) return undefined;
  return () => refusalText(directory.calleeOf(tool), tool, problems) + mendedCall(view, tool, call);
}

async function wrongToolText(view: View, source: ToolSource, call: Call, rivals: Tool[]): Promise<string> {
  const miss = await new WrongNames(view.directory, view.isVisible).tool(source, call.tool, rivals);
  return withGuess(view, miss, call, (tool) => tool.server === source.name && isSlipFor(call.tool, tool));
}

/** A guess is not handed over ready to run where it could do harm: it must be read-only, or plainly meant. */
function withGuess(
  view: View,
  { message, near }: Miss,
  call: Arguments,
  isMeant: (tool: Tool) => boolean,
): string {
  const meant = near.filter(isMeant);
  const safe = meant.length === 1 ? meant : near.filter(({ effect }) => effect === "read");
  return message + (safe.map((tool) => mendedCall(view, tool, call)).find(Boolean) ?? "");
}

/** "get_note" is one letter from "set_note", but no slip for it. */
function isSlipFor(written: string, { name }: Tool): boolean {
  return name[0]?.toLowerCase() === written[0]?.toLowerCase() && isTypoOf(written, name);
}

function mendedCall({ directory }: View, tool: Tool, call: Arguments): string {
  const isLiteral =
    !call.open && [...call.args, ...Object.values(call.kwargs)].every((one) => "value" in one);
  return isLiteral ? workingCall(directory.calleeOf(tool), tool, examineCall(tool, call)) : "";
}

/** As at run time, but with only the problems that no computed value could take away. */
function examineCall(tool: Tool, { args, kwargs, open }: Arguments): Bound {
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
  const hasComputed = Object.values(keywords).includes(COMPUTED);
  const isCertain = ({ path, kind }: Problem): boolean => {
    const key = String(path[0]);
    const parameter = names.exact(key);
    // A parameter that is given twice is not, if one of the two turns out to be None.
    if (kind === "unknown" && path.length <= 1) return !parameter || !hasComputed;
    if (kind === "missing" && path.length === 1) return !isOpen && parameter?.required === true;
    return path.length > 0 && !isConditional && bound.args[key] !== COMPUTED;
  };
  return { ...bound, problems: bound.problems.filter(isCertain) };
}

async function unknownNameText(view: View, use: UnknownName): Promise<string> {
  const { name, attribute, args = [], kwargs = {}, open = !use.args } = use;
  const problem = `The name ${quoted(name)} is not defined.`;
  const wrongNames = new WrongNames(view.directory, view.isVisible);
  const call = { args, kwargs, open };
  if (attribute === null) {
    const spelled = wrongNames.spelledBy(name);
    if (spelled.length === 0 && (name === "search" || name === "describe"))
      return `${problem} Add: from codemode import ${name}`;
    return withGuess(view, await wrongNames.bare(name, problem), call, (tool) => spelled.includes(tool));
  }
  const isModule = STANDARD_MODULES.has(name) && view.directory.matches(name).length === 0;
  if (isModule) return `${problem} Add: import ${name}`;
  return withGuess(view, wrongNames.server(name, attribute, problem), call, (tool) =>
    isSlipFor(attribute, tool),
  );
}
