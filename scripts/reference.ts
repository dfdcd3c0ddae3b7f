// Makes docs/reference.md from the schemas and the command line's own definitions. A test keeps the page current.
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Command, type Option } from "commander";
import { formatNumber } from "../src/platform/text.ts";
import { COMMANDS } from "../src/doors/cli/commands.ts";

interface Schema {
  description?: string;
  type?: string | string[];
  enum?: unknown[];
  default?: unknown;
  $ref?: string;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  $defs?: Record<string, Schema>;
}

const SHARED_GROUPS = ["Config:", "Settings:"];

const schemaIn = (file: string): Schema =>
  JSON.parse(readFileSync(new URL(`../schemas/${file}`, import.meta.url), "utf8"));
const settings = schemaIn("settings.json");
const code = (text: string): string => `\`${text}\``;
const isShared = ({ helpGroupHeading = "" }: Option): boolean => SHARED_GROUPS.includes(helpGroupHeading);

/** Outside code, Markdown would take `<name>` for a tag and `*` for emphasis. */
function prose(text = ""): string {
  const escaped = text.replaceAll(/`[^`]*`|[<*]/g, (part) => (part.length > 1 ? part : `\\${part}`));
  return escaped.replace(/^[a-z]/, (first) => first.toUpperCase()).replace(/(?<=[^.])$/, ".");
}

function table(head: string[], rows: string[][]): string {
  const lines = [head, head.map(() => "---"), ...rows];
  return lines
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n");
}

function resolved(schema: Schema): Schema {
  return schema.$ref ? { ...settings.$defs?.[schema.$ref.split("/").at(-1)!], ...schema } : schema;
}

function rowsOf({ properties = {} }: Schema, prefix = ""): string[][] {
  return Object.entries(properties).flatMap(([name, written]) => {
    const schema = resolved(written);
    const { type = [], default: usual, additionalProperties: each } = schema;
    const form = schema.enum?.map((value) => code(JSON.stringify(value))) ?? [type].flat();
    const shown =
      typeof usual === "number"
        ? formatNumber(usual)
        : usual === undefined
          ? ""
          : code(JSON.stringify(usual));
    const row = [code(prefix + name), form.join(" or "), shown, prose(schema.description)];
    const items = name === "tools" && typeof each === "object" ? rowsOf(resolved(each), "tools.NAME.") : [];
    return [row, ...rowsOf(schema, `${prefix}${name}.`), ...items];
  });
}

function flagRows(options: readonly Option[]): string[][] {
  return options.map(({ flags, description, argChoices }) => [
    code(flags),
    prose(description) + (argChoices ? ` It is one of ${argChoices.map(code).join(", ")}.` : ""),
  ]);
}

function sectionOf(command: Command, path: string): string[] {
  const name = `${path} ${command.name()}`;
  const rows = [
    ...command.registeredArguments
      .filter(({ description }) => description)
      .map((each) => [code(each.name()), prose(each.description)]),
    ...flagRows(command.options.filter((option) => !isShared(option) && !option.hidden)),
  ];
  const groups = SHARED_GROUPS.filter((group) =>
    command.options.some((option) => option.helpGroupHeading === group),
  );
  const shared = groups.map((group) => group.slice(0, -1).toLowerCase()).join(" and ");
  return [
    `### ${name}`,
    `${code(`${name} ${command.usage()}`)}. ${prose(command.description())}${shared && ` It takes the ${shared} flags.`}`,
    ...(rows.length > 0 ? [table(["Argument or flag", "Meaning"], rows)] : []),
    ...command.commands.flatMap((each) => sectionOf(each, name)),
  ];
}

export async function reference(): Promise<string> {
  const program = new Command("codemode");
  for (const [name, load] of Object.entries(COMMANDS)) (await load()).define(program.command(name));
  const sharedFlags = (group: string): string =>
    table(
      ["Flag", "Meaning"],
      flagRows(program.commands[0]!.options.filter((option) => option.helpGroupHeading === group)),
    );
  const all = rowsOf(settings).filter(([name]) => name !== "`$schema`");
  const isLimit = ([, form]: string[]): boolean => form === "number" || form === "integer";
  const head = ["Name", "Type", "Default", "Meaning"];
  const tool = rowsOf(schemaIn("execute-code.json")).map((cells) => cells.toSpliced(2, 1));
  return `${[
    "# Reference",
    "`npm run reference` makes this page from the schemas and the command line, so edit those and not the page.",
    "## The tool",
    "A host gets one tool, `execute_code`. [Runs](runs.md) explains how its arguments combine.",
    table(head.toSpliced(2, 1), tool),
    "## Settings",
    'These stand under `"codemode"` in a [config file](config.md). An editor can check them with [the schema](../schemas/settings.json).',
    table(
      head,
      all.filter((row) => !isLimit(row)),
    ),
    "## Limits",
    "These are settings too. An error at a limit names its setting: Python gets `codemode.LimitError`, and the library " +
      "`error.setting`. A few [other limits](limits.md) are fixed.",
    table(head, all.filter(isLimit)),
    "## Commands",
    "A command prints data on standard output, and all else on standard error. It exits with 0 on success, with 1 for a " +
      "failed run or check, and with 2 for a wrong flag or config.",
    "### Config flags",
    sharedFlags("Config:"),
    "### Settings flags",
    sharedFlags("Settings:"),
    ...program.commands.flatMap((command) => sectionOf(command, "codemode")),
  ].join("\n\n")}\n`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync("docs/reference.md", await reference());
