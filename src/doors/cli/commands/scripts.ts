import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Argument, type Command } from "commander";
import { parameterText, signatureOf, summaryOf } from "../../../catalog/signature.ts";
import type { ScriptPlaces } from "../../../core/config.ts";
import { decode } from "../../../platform/decode.ts";
import { usageError } from "../../../core/errors.ts";
import { shellWord } from "../../../platform/shell.ts";
import { clip, count } from "../../../platform/text.ts";
import type { Gateway } from "../../../gateway/gateway.ts";
import { placesOf, type ScriptFile, scriptFiles } from "../../../sources/scripts/files.ts";
import {
  readScriptFile,
  removeScript,
  restoreScript,
  saveScript,
  versionsOf,
} from "../../../sources/scripts/library.ts";
import { askPython } from "../../../sandbox/task.ts";
import { addPlaceFlags, type CommonFlags } from "../config-flags.ts";
import { openCodeMode } from "../open.ts";
import { savedTool } from "../saved-call.ts";
import { Stores } from "../stores.ts";
import { print, printJson, tell } from "../terminal.ts";
import { parametersOf } from "../../../catalog/parameters.ts";
import { oneLine } from "../../../catalog/text.ts";
import { writeFileAtomic } from "../../../platform/atomic-file.ts";

interface Flags extends CommonFlags {
  run?: string;
  description?: string;
  back?: string;
  out: string;
}

interface Job {
  name: string;
  flags: Flags;
  gateway: Gateway;
  scripts: ScriptPlaces;
}

const ACTIONS: Record<string, (job: Job) => void | Promise<void>> = {
  list,
  show,
  remove,
  restore,
  save,
  export: exportSkill,
};

export function define(command: Command): void {
  addPlaceFlags(command)
    .description("List, show, remove, restore, save or export saved scripts.")
    .addArgument(
      new Argument("[action]", `one of ${Object.keys(ACTIONS).join(", ")}; a name alone shows that script`),
    )
    .argument("[name]", "the script's name")
    .option("--json", "print the list as JSON")
    .option("--run <id>", "with save: the run whose last try's code to keep")
    .option("--description <text>", "with save: what the script does")
    .option("--back <count>", "with show or restore: how many versions to go back")
    .option("--out <folder>", "with export: where the skill's folder is made", ".")
    .option("--caller <name>", "on a team gateway: that caller's scripts")
    .action(async (word: string = "list", given: string | undefined, flags: Flags) => {
      const isAction = Object.hasOwn(ACTIONS, word);
      if (!isAction && given !== undefined)
        throw usageError(`"${word}" is none of ${Object.keys(ACTIONS).join(", ")}.`);
      const name = isAction ? given : word;
      if (name === undefined && word !== "list")
        throw usageError(`Name the script: codemode scripts ${word} NAME`);
      await using codemode = openCodeMode(flags);
      const gateway = await codemode.gateway;
      const scripts = placesOf(gateway.config.scripts ?? { places: [] }, flags.caller);
      await ACTIONS[isAction ? word : "show"]!({ name: name ?? "", flags, gateway, scripts });
    });
}

async function list({ gateway, flags, scripts }: Job): Promise<void> {
  const { registry } = gateway.generation.of(flags.caller);
  const { tools = [], refused } =
    (await registry.sources.find(({ role }) => role === "scripts")?.load()) ?? {};
  const paths = new Map(scriptFiles(scripts.places).map(({ name, path }) => [name, path]));
  const rows = tools.map((tool) => {
    const { name, description, inputSchema, script: hash } = tool;
    return {
      name,
      signature: signatureOf(name, tool),
      summary: summaryOf(tool),
      description,
      inputSchema,
      path: paths.get(name),
      hash,
    };
  });
  if (flags.json) printJson(rows);
  else if (rows.length > 0)
    print(rows.map(({ signature, summary }) => `${signature}${summary && `  # ${summary}`}`).join("\n"));
  else tell(`No script is saved.${scripts.saveTo ? ` Put one in ${scripts.saveTo.path}.` : ""}`);
  for (const problem of refused?.values() ?? []) tell(`codemode: ${problem}`);
}

function show(job: Job): void {
  const { text } = job.flags.back
    ? decode(readFileSync(earlierVersion(job).version))
    : readScriptFile(fileOf(job));
  print(text.replaceAll("\r\n", "\n").trimEnd());
}

function remove(job: Job): void {
  const file = fileOf(job);
  removeScript(file);
  const wayBack = file.isRegular ? ` To have it back: codemode scripts restore ${shellWord(job.name)}` : "";
  tell(`Removed ${file.path}.${wayBack}`);
}

function restore(job: Job): void {
  const { path, version } = earlierVersion(job);
  restoreScript(path, version);
  tell(`Restored ${path}.`);
}

async function save({ name, flags, gateway, scripts }: Job): Promise<void> {
  if (!flags.run) throw usageError("Name the run to keep, with --run ID. `codemode runs` lists them.");
  await using stores = await Stores.open(flags);
  const [found] = await stores.find(({ jobs }) => jobs.script(flags.run!));
  if (!found) throw usageError(`There is no run ${flags.run}. \`codemode runs\` lists those that are kept.`);
  const { pool, settings, registry } = gateway.generation.of(flags.caller);
  const servers = [
    ...registry.bindings.flatMap((binding) => binding.global ?? []),
    ...Object.keys(settings.globals),
  ];
  const summary = flags.description ?? `Saved from run ${flags.run}.`;
  const text = await askPython(pool, settings, { wrap: found.item, summary, servers });
  tell(`Saved ${saveScript(scripts, name, text as string)}. To run it: codemode run ${name}`);
}

function fileOf({ scripts, name }: Job): ScriptFile {
  const file = scriptFiles(scripts.places).find((each) => each.name === name);
  if (file) return file;
  throw usageError(`There is no saved script "${name}". \`codemode scripts\` lists them.`);
}

/** Where the script belongs, and the file of the version that `--back` names. */
function earlierVersion({ scripts, name, flags }: Job): { path: string; version: string } {
  const file = `${name}.py`;
  const path = scripts.places
    .map((place) => (basename(place.path) === file ? place.path : join(place.path, file)))
    .find((each) => versionsOf(each).length > 0);
  const versions = path ? versionsOf(path) : [];
  const version = versions[Number(flags.back ?? 1) - 1];
  if (path && version) return { path, version };
  throw usageError(
    `"${name}" has ${count(versions.length, "earlier version")}. With --back, 1 is the latest.`,
  );
}

/** Writes a saved script as a folder in the Agent Skills format, and prints that folder. */
async function exportSkill(job: Job): Promise<void> {
  const tool = await savedTool(job.gateway.generation.of(job.flags.caller), job.name);
  const source = readScriptFile(fileOf({ ...job, name: tool.name })).text;
  // The format allows only these characters, and the folder must have the skill's name.
  const name =
    tool.name
      .toLowerCase()
      .match(/[a-z\d]+/g)
      ?.join("-")
      .slice(0, 64) ?? "script";
  const folder = join(job.flags.out, name);
  if (existsSync(folder)) throw usageError(`${folder} is there already. Remove it, or pass another --out.`);
  const file = `scripts/${tool.name}.py`;
  const parameters = parametersOf(tool).list;
  const flags = parameters.filter(({ required }) => required).map(({ key }) => ` --arg ${key}=...`);
  const notes = parameters.map((each) => {
    const { description } = each.schema;
    return `- \`${parameterText(each, 120)}\`${typeof description === "string" ? `: ${oneLine(description)}` : ""}`;
  });
  const lines = [
    "---",
    `name: ${name}`,
    `description: ${JSON.stringify(clip(oneLine(tool.description) || `Runs the script ${tool.name}.`, 1024))}`,
    "compatibility: Needs the codemode command, with the servers that the script calls in its config.",
    "---",
    "",
    `# ${summaryOf(tool) || tool.name}`,
    "",
    "Run this from the skill's folder. With `--dry-run` it prints its writes and sends none.",
    "",
    "```sh",
    `codemode run ${shellWord(file)} --main${flags.join("")}`,
    "```",
    ...(notes.length > 0
      ? ["", "Each argument is one `--arg key=value`. Give a list or a dict as JSON.", "", ...notes]
      : []),
  ];
  writeFileAtomic(join(folder, file), source, 0o644);
  writeFileAtomic(join(folder, "SKILL.md"), `${lines.join("\n")}\n`, 0o644);
  print(folder);
}
