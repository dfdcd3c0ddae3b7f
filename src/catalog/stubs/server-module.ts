import type { Listing, Tool } from "../../core/source.ts";
import { stringOf } from "../../platform/json.ts";
import { pythonName, snakeAlias, toolNames } from "../names.ts";
import { type Parameter, parametersOf } from "../parameters.ts";
import { oneLine } from "../text.ts";
import { typeOf } from "../types.ts";
import { block, claim, docstring, type Scope, scopeOf } from "./python-text.ts";
import { TypeClasses } from "./type-classes.ts";

const IMPORTS = [
  "from codemode import _types",
  "from codemode._types import Any, Items, Literal, Mapping, NotRequired, Number, Pending, Record, overload",
  "from codemode._types import bool, float, int, list, str",
  "from typing_extensions import TypedDict",
];

/** One parameter as a signature has it. */
interface Slot {
  name: string;
  /** Its name in snake case, where that differs and means nothing else. */
  alias: string | undefined;
  type: string;
  required: boolean;
}

const UNLISTED: Listing = { tools: [], prompts: [], cached: false };

/** The stub of one source: the class `Server`, with a method for each tool. One with no listing takes any name. */
export function serverModule(listing = UNLISTED): string {
  const { tools, instructions = "" } = listing;
  const table = toolNames(listing);
  const methods = tools.flatMap((tool) => {
    const name = table.exact(tool.name) === tool ? table.spelling(tool.name) : undefined;
    return name === undefined ? [] : [{ tool, name, alias: table.alias(tool.name) }];
  });
  // The tool "note.add" is also reached as `server.note.add`.
  const prefixes = new Set(tools.flatMap(({ name }) => /^[a-z]\w*(?=\.)/i.exec(name) ?? []));
  const groups = [...prefixes].filter(
    (name) => pythonName(name) === name && table.matches(name).length === 0,
  );
  const scope = scopeOf([...groups, ...methods.flatMap(({ name, alias }) => [name, alias ?? name])]);
  const classes = new TypeClasses();
  const members = methods.flatMap(({ tool, name, alias }) => [
    "",
    ...method(name, tool, classes, scope),
    ...(alias ? [`${alias} = ${name}`] : []),
  ]);
  members.push(...groups.map((name) => `${name}: ${scope("Any")}`));
  if (listing === UNLISTED)
    members.push(`def __getattr__(self, name: ${scope("str")}, /) -> ${scope("Any")}: ...`);
  const server = block("class Server(_types.Server)", [...docstring(instructions), ...members]);
  return `${[IMPORTS, server, ...classes.definitions()].map((lines) => lines.join("\n")).join("\n\n")}\n`;
}

/** An overload for each way of calling. The usual one comes last, since a checker's errors quote the last. */
function method(name: string, tool: Tool, classes: TypeClasses, scope: Scope): string[] {
  const any = scope("Any");
  const returned = tool.outputSchema?.["x-fastmcp-wrap-result"]
    ? any
    : classes.call(typeOf(tool.outputSchema ?? {}), name, scope);
  if (tool.variadic) {
    return block(
      `def ${name}(self, /, *args: ${any}, **kwargs: ${any}) -> ${returned}`,
      docstring(tool.description),
    );
  }
  const { list, names, otherKeys } = parametersOf(tool);
  const taken = new Set(list.flatMap(({ key }) => [pythonName(key), snakeAlias(key)]));
  const slots = list.map((parameter) => ({
    name: parameter.name ?? claim(taken, "_unnamed"),
    alias: names.alias(parameter.key),
    type:
      classes.input(parameter.type, `${name}_${parameter.key}`, scope) +
      (parameter.omitsNone ? " | None" : ""),
    required: parameter.required,
  }));
  const self = taken.has("self") ? claim(taken, "_self") : "self";
  const more = `**${claim(taken, "more")}: ${any}`;
  const tail = otherKeys === "free" || otherKeys === "allowed" ? [more] : [];
  const options = (tool.leeway?.options ?? []).filter((option) => !taken.has(option));
  const keywords = options.map((option) => ({ name: option, alias: undefined, type: any, required: false }));
  const signatures = [
    [self, `arguments: ${scope("Mapping")}[${scope("str")}, ${any}]`, "/", more],
    ...variants(slots, keywords).map((variant) => [self, "/", ...variant, ...tail]),
  ];
  return signatures.flatMap((parameters, at) => [
    `@${scope("overload")}`,
    ...block(
      `def ${name}(${parameters.join(", ")}) -> ${returned}`,
      at === signatures.length - 1 ? docstring(documentation(tool, list)) : [],
    ),
  ]);
}

/** One signature cannot say "either name", nor have a required positional after an optional one. */
function variants(slots: Slot[], keywords: Slot[]): string[][] {
  const late = firstLateRequired(slots);
  const aliases = slots.flatMap((slot) => (slot.alias ? [{ ...slot, name: slot.alias }] : []));
  const optionalAliases = [...aliases.filter((alias) => !alias.required), ...keywords];
  const loose = (slot: Slot): Slot => ({ ...slot, required: false });

  const positionals = slots.map((slot) => (slot.alias ? loose(slot) : slot));
  const needing = (needed: Slot): Slot[] => aliases.map((alias) => (alias === needed ? alias : loose(alias)));
  const lists = aliases
    .filter((alias) => alias.required)
    .map((alias) => parameterList(positionals, [...needing(alias), ...keywords]));
  if (late >= 0) {
    const upToLate = slots.map((slot, at) => ({ ...slot, required: at <= late }));
    lists.push(parameterList(upToLate, optionalAliases));
  }
  return [...lists, parameterList(slots, optionalAliases)];
}

function parameterList(slots: Slot[], keywords: Slot[]): string[] {
  const texts = [...slots, ...keywords].map(
    ({ name, type, required }) => `${name}: ${type}${required ? "" : " = ..."}`,
  );
  const late = firstLateRequired(slots);
  const star = late < 0 ? slots.length : late;
  return star < texts.length ? texts.toSpliced(star, 0, "*") : texts;
}

function firstLateRequired(slots: Slot[]): number {
  return slots.findIndex((slot, at) => slot.required && slots[at - 1]?.required === false);
}

function documentation({ description }: Tool, parameters: Parameter[]): string {
  const lines = parameters.flatMap(({ name, key, schema }) =>
    stringOf(schema.description) ? `    ${name ?? key}: ${oneLine(stringOf(schema.description))}` : [],
  );
  return [description.trim(), ...(lines.length > 0 ? ["", "Args:", ...lines] : [])].join("\n");
}
