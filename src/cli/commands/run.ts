import type { Command } from "commander";
import { printable } from "../../core/text.ts";
import type { Execution } from "../../library/execution.ts";
import { terminalAsker } from "../ask-user.ts";
import { addConfigFlags, type ConfigFlags } from "../config-flags.ts";
import { interruption, openCodeMode } from "../open.ts";
import { readScript } from "../script-source.ts";
import { printJson, tell } from "../terminal.ts";

interface Flags extends ConfigFlags {
  code?: string;
  json?: boolean;
  yes?: boolean;
}

export function define(command: Command): void {
  addConfigFlags(command)
    .description("Run one Python script against your servers.")
    .argument("[file]", "the script, or - for standard input")
    .option("-c, --code <code>", "the script itself")
    .option("--json", "print the outcome as JSON")
    .option("-y, --yes", "approve every call that the policy asks about")
    .action(run);
}

async function run(file: string | undefined, flags: Flags): Promise<void> {
  const code = await readScript(file, flags.code);
  let isMidLine = false;
  const write = (text: string): void => {
    // A pipe gets the script's exact output. A terminal must not obey it.
    process.stdout.write(process.stdout.isTTY ? printable(text.replaceAll("\r\n", "\n")) : text);
    isMidLine = !text.endsWith("\n");
  };

  await using codemode = openCodeMode(flags);
  const execution = await codemode.execute(code, {
    signal: interruption(),
    data: flags.json === true,
    ask: terminalAsker(flags.yes),
    log: (level, text, origin) => origin === "log" && tell(`[${level}] ${text}`),
    onOutput(text, stream) {
      if (flags.json) return;
      if (stream === "stdout") write(text);
      else process.stderr.write(printable(text));
    },
  });
  process.exitCode = execution.error ? (execution.error.code === "usage" ? 2 : 1) : 0;
  if (flags.json) return printJson(jsonOf(execution));

  const { outputText, error, notes, images } = execution;
  if (outputText) write(`${isMidLine ? "\n" : ""}${outputText}\n`);
  if (error) tell(error.traceback.trimEnd());
  for (const note of notes) tell(`[${note}]`);
  if (images.length > 0) tell("[Images are not shown on a terminal; --json gives them.]");
}

function jsonOf({ id, output, stdout, stderr, files, images, error, notes }: Execution): object {
  return {
    id,
    output,
    stdout,
    stderr,
    files,
    images: images.map(({ mimeType, data }) => ({ mimeType, data: Buffer.from(data).toString("base64") })),
    error: error
      ? { code: error.code, type: error.type, message: error.message, traceback: error.traceback }
      : null,
    notes,
  };
}
