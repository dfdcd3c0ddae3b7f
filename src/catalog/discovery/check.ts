import { parametersOf } from "../parameters.ts";
import { STANDARD_MODULES } from "../reserved.ts";
import { flatten } from "../schema.ts";
import { quoted } from "../text.ts";
import { type Json, mapValues } from "../../platform/json.ts";
import type { Tool, ToolSource } from "../../core/source.ts";
import { isTypoOf, wordsOf } from "../../validation/near.ts";
import type { Problem } from "../../validation/problems.ts";
import { examine, refusalText, workingCall } from "./arguments.ts";
import type { Bound } from "./bind.ts";
import { type Catalog, matchesIn } from "./directory.ts";
import { loadBriefly } from "./loading.ts";
import { type Miss, spelledBy, wrongBareName, wrongServer, wrongTool } from "./wrong-names.ts";

/** The limit for errors, and again for warnings. More would not fit a reply. */
const MAX_FINDINGS = 20;
/** Keywords by which one argument's value decides what another may be. */
const CONDITIONS = ["anyOf", "oneOf", "allOf", "if", "dependencies", "dependentSchemas"];
/** A word in the name of a tool that may add others. */
const OPENS_TOOLS =
  /^(enable|activate|unlock|load|install|register|mount|connect|login|auth\w*|switch|use|select|init\w*|tool\w*|mode)$/;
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
  catalog: Catalog,
  { calls, unknown }: CheckRequest,
): Promise<{ errors: Finding[]; warnings: Finding[] }> {
  const sourceOf = (call: Call): ToolSource | undefined => catalog.directory.source(call.server);
  const suspects = calls.filter((call) => faultOf(catalog, call) && !mayBeAdded(catalog, call, calls));
  const mayHaveChanged = (call: Call): boolean | undefined => {
    const listing = sourceOf(call)?.listing();
    return listing?.cached || matchesIn(listing, call.tool, call.exact).length === 0;
  };
  const stale = suspects.filter(mayHaveChanged).flatMap((call) => sourceOf(call) ?? []);
  await Promise.all(stale.map((source) => loadBriefly(source)));

  const faults = [
    ...suspects.flatMap((call) => {
      const explain = faultOf(catalog, call);
      return explain ? { ...call, certain: call.certain && !sourceOf(call)?.listing()?.cached, explain } : [];
    }),
    ...unknown.map((use) => ({ ...use, explain: () => unknownNameText(catalog, use) })),
  ].sort((a, b) => a.line - b.line);
  const findings = (certain: boolean): Promise<Finding[]> => {
    const shown = faults.filter((fault) => fault.certain === certain).slice(0, MAX_FINDINGS);
    return Promise.all(shown.map(async ({ line, explain }) => ({ line, message: await explain() })));
  };
  return { errors: await findings(true), warnings: await findings(false) };
}

/** Whether another call of the script may make the server offer this tool. Only the run can tell then. */
function mayBeAdded({ directory }: Catalog, call: Call, calls: Call[]): boolean {
  const listing = directory.source(call.server)?.listing();
  if (matchesIn(listing, call.tool, call.exact).length > 0) return false;
  return calls
    .filter((other) => other.server === call.server && other.line <= call.line)
    .flatMap((other) => matchesIn(listing, other.tool, other.exact))
    .some(
      ({ name, description }) =>
        wordsOf(name).some((word) => OPENS_TOOLS.test(word)) || /\btool(s|sets?)\b/i.test(description),
    );
}

/** If the call cannot work, gives a function that says why. It is lazy, since finding near matches is slow. */
function faultOf(catalog: Catalog, call: Call): (() => string | Promise<string>) | undefined {
  const { directory, isVisible } = catalog;
  const [source, rival] = directory.matches(call.server);
  if (!source || rival) return () => wrongServer(catalog, call.server, call.tool).message;
  if (!source.listing()) return undefined;

  const matches = matchesIn(source.listing(), call.tool, call.exact);
  const [tool] = matches;
  if (!tool && source.toolAt) return undefined;
  if (!tool || matches.length > 1) {
    const isMeant = (near: Tool): boolean => near.server === source.name && isSlipFor(call.tool, near);
    return async () =>
      withGuess(catalog, await wrongTool(catalog, source, call.tool, matches), call, isMeant);
  }
  // Policy refuses a hidden tool when it is called, and gives its own message.
  if (!isVisible(tool)) return undefined;
  const { problems } = examineCall(tool, call);
  if (problems.length === 0) return undefined;
  return () => refusalText(directory.calleeOf(tool), tool, problems) + mendedCall(catalog, tool, call);
}

/** Adds a call that is ready to run, but only for a tool that is read-only or was clearly meant. */
function withGuess(
  catalog: Catalog,
  { message, near }: Miss,
  call: Arguments,
  isMeant: (tool: Tool) => boolean,
): string {
  const meant = near.filter(isMeant);
  const safe = meant.length === 1 ? meant : near.filter(({ effect }) => effect === "read");
  return message + (safe.map((tool) => mendedCall(catalog, tool, call)).find(Boolean) ?? "");
}

/** The first letters must agree, so that "get_note" is not taken for a typo of "set_note". */
function isSlipFor(written: string, { name }: Tool): boolean {
  return name[0]?.toLowerCase() === written[0]?.toLowerCase() && isTypoOf(written, name);
}

function mendedCall({ directory }: Catalog, tool: Tool, call: Arguments): string {
  const isLiteral =
    !call.open && [...call.args, ...Object.values(call.kwargs)].every((one) => "value" in one);
  return isLiteral ? workingCall(directory.calleeOf(tool), tool, examineCall(tool, call)) : "";
}

/** Checks a call as at run time, and keeps only the problems that hold whatever its computed values are. */
function examineCall(tool: Tool, { args, kwargs, open }: Arguments): Bound {
  const valueOf = ({ value = COMPUTED }: Argument): Json => value;
  // A lone computed argument may turn out to be a dict of all of them.
  const isOpen = open || (args.length === 1 && !("value" in args[0]!));
  const keywords = mapValues(kwargs, valueOf);
  const mayGiveMore = isOpen || (tool.bundle !== undefined && keywords[tool.bundle.key] === COMPUTED);
  const bound = examine(tool, isOpen ? [] : args.map(valueOf), keywords);
  if (bound.problems.length === 0 || (!isOpen && !Object.values(bound.args).includes(COMPUTED))) return bound;

  const schema = { ...tool.inputSchema, ...flatten(tool.inputSchema, tool.inputSchema) };
  const isConditional = CONDITIONS.some((keyword) => keyword in schema);
  const { names } = parametersOf(tool);
  const hasComputed = Object.values(keywords).includes(COMPUTED);
  const isCertain = ({ path, kind }: Problem): boolean => {
    const key = String(path[0]);
    const parameter = names.exact(key);
    // A parameter may be given twice if one of the two values turns out to be None.
    if (kind === "unknown" && path.length <= 1) return !parameter || !hasComputed;
    if (kind === "missing" && path.length === 1) return !mayGiveMore && parameter?.required === true;
    return path.length > 0 && !isConditional && bound.args[key] !== COMPUTED;
  };
  return { ...bound, problems: bound.problems.filter(isCertain) };
}

async function unknownNameText(catalog: Catalog, use: UnknownName): Promise<string> {
  const { name, attribute, args = [], kwargs = {}, open = !use.args } = use;
  const problem = `The name ${quoted(name)} is not defined.`;
  const call = { args, kwargs, open };
  if (attribute === null) {
    const spelled = spelledBy(catalog, name);
    if (spelled.length === 0 && (name === "search" || name === "describe"))
      return `${problem} Add: from codemode import ${name}`;
    const miss = await wrongBareName(catalog, name, problem);
    return withGuess(catalog, miss, call, (tool) => spelled.includes(tool));
  }
  const isModule = STANDARD_MODULES.has(name) && catalog.directory.matches(name).length === 0;
  if (isModule) return `${problem} Add: import ${name}`;
  const miss = wrongServer(catalog, name, attribute, problem);
  return withGuess(catalog, miss, call, (tool) => isSlipFor(attribute, tool));
}
