#!/usr/bin/env node
import module from "node:module";
import { join } from "node:path";
import { Command, CommanderError } from "commander";
import { CodemodeError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import { userFolders, version } from "../../platform/paths.ts";
import { COMMANDS } from "./commands.ts";
import { watchOutput } from "./standard-streams.ts";
import { tell } from "./terminal.ts";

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

// `serve` handles its own streams: a closed one means that the host has left.
if (process.argv[2] !== "serve") watchOutput();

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
