#!/usr/bin/env node
import module from "node:module";
import { join } from "node:path";
import { Command, CommanderError } from "commander";
import { CodemodeError, messageOf } from "../core/errors.ts";
import { userFolders, version } from "../core/paths.ts";
import { tell } from "./terminal.ts";

const COMMANDS: Record<string, () => Promise<{ define(command: Command): void }>> = {
  serve: () => import("./commands/serve.ts"),
  run: () => import("./commands/run.ts"),
  tools: () => import("./commands/tools.ts"),
  init: () => import("./commands/init.ts"),
  doctor: () => import("./commands/doctor.ts"),
  trust: () => import("./commands/trust.ts"),
  login: () => import("./commands/login.ts"),
  logout: () => import("./commands/logout.ts"),
  approve: () => import("./commands/approve.ts"),
  log: () => import("./commands/log.ts"),
  changes: () => import("./commands/changes.ts"),
  stubs: () => import("./commands/stubs.ts"),
  check: () => import("./commands/check.ts"),
  ask: () => import("./commands/ask.ts"),
};

// From version 22 on, Node can keep the commands compiled.
const { enableCompileCache } = module as { enableCompileCache?(folder: string): unknown };
enableCompileCache?.(join(userFolders().cache, "compiled"));

const program = new Command("codemode")
  .description("Your MCP servers as Python objects in a sandbox, behind one tool.")
  .version(version)
  .showHelpAfterError("Run with --help for the usage.")
  .exitOverride();

// Only the command that was asked for is loaded.
const commands = Object.entries(COMMANDS);
const asked = commands.filter(([name]) => name === process.argv[2]);
for (const [name, load] of asked.length > 0 ? asked : commands) (await load()).define(program.command(name));

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    tell(`codemode: ${messageOf(error)}`);
    process.exitCode = error instanceof CodemodeError && ["usage", "config"].includes(error.code) ? 2 : 1;
  }
}
