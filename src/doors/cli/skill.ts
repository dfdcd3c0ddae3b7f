import { existsSync } from "node:fs";
import { join } from "node:path";
import { parametersOf } from "../../catalog/parameters.ts";
import { parameterText, summaryOf } from "../../catalog/signature.ts";
import { oneLine } from "../../catalog/text.ts";
import { writeFileAtomic } from "../../platform/atomic-file.ts";
import { usageError } from "../../core/errors.ts";
import { shellWord } from "../../platform/shell.ts";
import type { Tool } from "../../core/source.ts";
import { clip } from "../../platform/text.ts";

/** Writes a saved script as a folder in the Agent Skills format, and gives that folder. */
export function exportSkill(tool: Tool, source: string, parent: string): string {
  // The format allows only these characters, and the folder must have the skill's name.
  const name =
    tool.name
      .toLowerCase()
      .match(/[a-z\d]+/g)
      ?.join("-")
      .slice(0, 64) ?? "script";
  const folder = join(parent, name);
  if (existsSync(folder)) throw usageError(`${folder} is there already. Remove it, or pass another --out.`);
  const file = `scripts/${tool.name}.py`;
  const { list } = parametersOf(tool);
  const flags = list.filter(({ required }) => required).map(({ key }) => ` --arg ${key}=...`);
  const notes = list.map((each) => {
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
  return folder;
}
