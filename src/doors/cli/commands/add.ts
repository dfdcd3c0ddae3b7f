import { buffer } from "node:stream/consumers";
import type { Command } from "commander";
import { configFrom } from "../../../config/load.ts";
import { placesFor } from "../../../config/places.ts";
import { EntryFile } from "../../../config/setup/entries.ts";
import { decode } from "../../../platform/decode.ts";
import { statsOf } from "../../../platform/disk.ts";
import { CodemodeError, usageError } from "../../../core/errors.ts";
import type { UseOutcome } from "../../../core/health.ts";
import { messageOf } from "../../../platform/errors.ts";
import type { JsonObject } from "../../../platform/json.ts";
import { shellWord } from "../../../platform/shell.ts";
import { count } from "../../../platform/text.ts";
import { withEntry } from "../../../sources/login.ts";
import { collect } from "../config-flags.ts";
import { entriesOf, type EntryFlags } from "../pasted-entries.ts";
import { tell } from "../terminal.ts";

interface Flags extends EntryFlags {
  config?: string;
  check: boolean;
  force?: boolean;
}

const NOT_CONTACTED: UseOutcome = {
  state: "not contacted",
  reason: "Check that address, and then try it with `codemode doctor`.",
};

export function define(command: Command): void {
  command
    .description("Try a server or an API, and add it to the config.")
    .argument("[name]", "the name that scripts call it by")
    .argument("[target...]", "a URL, or a command after --")
    .option("--from-json <text>", "a snippet from a README, or - for standard input")
    .option("--openapi <spec>", "the file or URL of an OpenAPI description")
    .option("--base-url <url>", "with --openapi: where calls go")
    .option("--graphql <url>", "a GraphQL endpoint")
    .option("--schema <file>", "with --graphql: its schema, in place of introspection")
    .option("-e, --env <name=value>", "a variable for the command (repeatable)", collect)
    .option("-H, --header <header>", "a header for the URL (repeatable)", collect)
    .option("--config <file>", "edit this file, in place of your own config")
    .option("--no-check", "add it without trying it")
    .option("--force", "replace an entry of that name")
    .action(add);
}

async function add(given: string | undefined, words: string[], flags: Flags): Promise<void> {
  const fromJson = flags.fromJson === "-" ? decode(await buffer(process.stdin)).text : flags.fromJson;
  const entries = await entriesOf(given, words, { ...flags, fromJson });
  const requireFree = (file: EntryFile): void => {
    const [taken] = entries.find(([name]) => file.find(name)) ?? [];
    if (taken !== undefined && !flags.force)
      throw usageError(`${file.path} has "${taken}" already. Choose another name, or pass --force.`);
  };
  const before = await EntryFile.open(flags.config);
  requireFree(before);
  const said: string[] = [];
  for (const [name, entry] of entries) {
    const outcome = flags.check ? await tried(name, entry, before, flags) : "";
    said.push(`Added "${name}" to ${before.path}. ${outcome}`.trim());
  }
  // Trying a server can take a minute, so the file is read again.
  await EntryFile.edit(flags.config, (file) => {
    requireFree(file);
    for (const [name, entry] of entries) file.add(name, entry);
  });
  said.forEach(tell);
}

/** Says what the entry offers. An API's `baseUrl` is filled in, so that the user sees where credentials will go. */
async function tried(name: string, entry: JsonObject, file: EntryFile, flags: Flags): Promise<string> {
  const { section } = file.placeFor(entry);
  const { folder } = (await placesFor({ cwd: process.cwd(), files: [file.path] })).at(-1)!;
  // The section decides how an entry is read: under Codex's, for one, no variable is expanded.
  const load = (value: JsonObject): ReturnType<typeof configFrom> =>
    configFrom(
      [...(section.length > 0 ? section : ["mcpServers"]), name].reduceRight(
        (inner, key) => ({ [key]: inner }),
        value,
      ),
      statsOf(folder) ? folder : process.cwd(),
    );
  const login = `codemode login ${shellWord(name)}${flags.config ? ` --config ${shellWord(flags.config)}` : ""}`;
  try {
    const { problems } = await load(entry);
    const problem = problems.find(({ server }) => server);
    if (problem)
      throw new Error(problem.message.replace(/^.*? is not loaded: /s, `"${name}" cannot be used: `));
    for (const { message } of problems) tell(`codemode: ${message.replace(/ in .*?<config>/s, "")}`);
    let mayProbe = true;
    if (entry.openapi && !entry.baseUrl) {
      const { baseUrlOf } = await import("../../../sources/openapi/compile.ts");
      const described = await load({ openapi: entry.openapi });
      entry.baseUrl = await baseUrlOf(described);
      // No credential goes to an address that only the description names, until the user has seen it.
      mayProbe = new URL(entry.baseUrl).origin === new URL(described.apis![0]!.description!).origin;
    }
    return await withEntry(await load(entry), name, async (source) => {
      const { tools, notices = [] } = await source.load();
      const contact = mayProbe ? await source.probe?.() : NOT_CONTACTED;
      const address = typeof entry.baseUrl === "string" ? ` Its calls go to ${entry.baseUrl}` : "";
      const state = contact?.reason ? `Its state is "${contact.state}". ${contact.reason}` : [];
      const lines = [`It offers ${count(tools.length, "tool")}.${address}`, state, notices].flat();
      return lines.join("\n").replace(/Run:? `?codemode login.*/, () => `Run: ${login}`);
    });
  } catch (error) {
    if (messageOf(error).includes("codemode login")) return `It needs a login. Run: ${login}`;
    throw new CodemodeError(
      "upstream",
      `${messageOf(error)}\nNothing was added. To add it anyway, pass --no-check.`,
    );
  }
}
