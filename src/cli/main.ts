#!/usr/bin/env node
import { existsSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { CodemodeError, messageOf } from "../core/errors.ts";
import { version } from "../core/paths.ts";
import { tell } from "./terminal.ts";

const COMMANDS = [
  "serve",
  "run",
  "tools",
  "init",
  "doctor",
  "trust",
  "login",
  "logout",
  "approve",
  "log",
  "changes",
  "stubs",
  "check",
  "ask",
];

const program = new Command("codemode")
  .description("Your MCP servers as Python objects in a sandbox, behind one tool.")
  .version(version)
  .showHelpAfterError("Run with --help for the usage.")
  .exitOverride();

// Only the command that was asked for is loaded.
const asked = COMMANDS.filter((name) => name === process.argv[2]);
for (const name of asked.length > 0 ? asked : COMMANDS) {
  if (!existsSync(new URL(`./commands/${name}.js`, import.meta.url))) continue;
  const { define }: { define: (command: Command) => void } = await import(`./commands/${name}.js`);
  define(program.command(name));
}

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
