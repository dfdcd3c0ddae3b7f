import { basename, resolve } from "node:path";
import type { Command } from "commander";
import { statsOf } from "../../../platform/disk.ts";
import { usageError } from "../../../core/errors.ts";
import { terminalAsker } from "../ask-user.ts";
import { addConfigFlags, collect, type CommonFlags } from "../config-flags.ts";
import { ExecutionPrinter, jsonOf } from "../execution-printer.ts";
import { interruption, openCodeMode } from "../open.ts";
import { readScript } from "../script-source.ts";
import { print, printJson, tell } from "../terminal.ts";

interface Flags extends CommonFlags {
  code?: string;
  arg?: string[];
  main?: boolean;
  resume?: string;
  plan?: boolean;
}

export function define(command: Command): void {
  addConfigFlags(command)
    .description("Run one Python script, or a saved one, against your servers.")
    .argument("[file]", "the script, a saved script's name, or - for standard input")
    .option("--arg <key=value>", "an argument of the script's main (repeatable)", collect)
    .option("--main", "call the file's main, as --arg also does")
    .option("-c, --code <code>", "the script itself")
    .option(
      "--resume <run>",
      "retry a run without repeating its finished calls; by default with its own script",
    )
    .option("--plan", "collect the writes, and ask about them together")
    .option("--dry-run", "print the writes that the script would make, or say why more may follow; send none")
    .option("--json", "print the outcome as JSON")
    .option("-y, --yes", "approve every call that the policy asks about")
    .action(run);
}

async function run(file: string | undefined, flags: Flags): Promise<void> {
  const { resume } = flags;
  const isFile = file !== undefined && statsOf(file)?.isDirectory() === false;
  const isName = file !== undefined && !isFile && flags.code === undefined && /^[^-./\\][^./\\]*$/.test(file);
  const callsFile = isFile && flags.code === undefined && (flags.main || flags.arg !== undefined);
  const called = isName ? file : callsFile ? basename(file, ".py") : undefined;
  if (flags.arg && called === undefined)
    throw usageError("--arg is for a saved script, or for a file that has a function named main.");
  const isResumed = resume && (file ?? flags.code) === undefined;
  let code = isResumed || called !== undefined ? "" : await readScript(file, flags.code);
  const printer = new ExecutionPrinter(flags.json);
  await using codemode = openCodeMode({ ...flags, scripts: callsFile ? [resolve(file)] : undefined });
  if (called !== undefined)
    code = await (
      await import("../saved-call.ts")
    ).savedCall(await codemode.gateway, called, flags.arg ?? []);
  const execution = await codemode.execute(code, {
    ...printer.listeners,
    resume,
    signal: interruption(),
    plan: flags.plan,
    dryRun: flags.dryRun,
    ask: terminalAsker(flags.yes),
  });
  const { plan, more } = execution;
  process.exitCode = execution.error ? (execution.error.code === "usage" ? 2 : 1) : 0;
  if (flags.json) printJson({ ...jsonOf(execution), ...(flags.dryRun && { plan: plan ?? [], more }) });
  else printer.show(execution);
  if (flags.dryRun && !flags.json && plan) {
    const { planText } = await import("../../../runs/plans/text/plan-text.ts");
    print(planText(plan, { more }));
  }
  if (flags.dryRun) return tell("[This was a dry run, so no write was sent.]");
  const isStored = (await codemode.gateway).store.kind !== "memory";
  if (isStored && execution.error && execution.isRetryable)
    tell(`[To go on without repeating its calls: codemode run --resume ${execution.id}]`);
}
