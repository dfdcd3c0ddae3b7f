import type { Command } from "commander";
import { diffLines } from "diff";
import { isFromProject, placesFor } from "../../../config/places.ts";
import { type Content, readPlace } from "../../../config/content.ts";
import { fingerprintOf, isSubjectToTrust, isTrusted, review } from "../../../config/trust.ts";
import { messageOf } from "../../../platform/errors.ts";
import { count } from "../../../platform/text.ts";
import { revokeTrust, saveTrust, trustedFingerprint } from "../../../state/trust.ts";
import { type CommonFlags, projectFolder } from "../config-flags.ts";
import { confirm, print, tell } from "../terminal.ts";
import { loadConfig, type LoadOptions } from "../../../config/load.ts";
import { type ScriptFile, scriptFiles } from "../../../sources/scripts/files.ts";
import { readScriptFile } from "../../../sources/scripts/library.ts";
import { comparePins } from "../../../catalog/discovery/loading.ts";
import type { ToolChange } from "../../../core/source.ts";
import { openCodeMode } from "../open.ts";

interface Flags extends CommonFlags {
  revoke?: boolean;
}

/** Something that waits for the user's yes. */
interface Waiting {
  shown: string;
  /** It covers the text that was shown, even if that has changed since. */
  accept(): void | Promise<void>;
}

export function define(command: Command): void {
  command
    .description(
      "Show what a project's config would run and how servers' tools have changed, and accept that.",
    )
    .argument("[folder]", "the project", ".")
    .option("--from <host>", "include the host's project files, such as .cursor/mcp.json")
    .option("--profile <host>", "include the tools of the servers that `codemode init` moved out of a host")
    .option("--config <file...>", "review the tools of these files' servers")
    .option("--revoke", "forget that the project's files were trusted")
    .option("-y, --yes", "agree without being asked")
    .action(trust);
}

async function trust(folder: string, flags: Flags): Promise<void> {
  const search = { cwd: projectFolder(folder), from: flags.from };
  const places = (await placesFor(search))
    .filter(isFromProject)
    // `--from` loads only the settings of the other files, but trust covers a whole file.
    .map((place) => (place.path.endsWith("package.json") ? place : { ...place, holds: "both" as const }));
  if (flags.revoke) {
    const paths = [...(await projectScripts(search)), ...places].map(({ path }) => path);
    return tell(`No longer trusted: ${paths.filter(revokeTrust).join(", ") || "nothing was"}.`);
  }
  const contents = await Promise.all(places.map((place) => readPlace(place).catch(reportBroken)));
  const subjects = contents.filter((content) => content !== undefined).filter(isSubjectToTrust);
  if (!flags.config) await reviewFiles(subjects, search.cwd, flags);
  if (!flags.config && !process.exitCode) await reviewScripts(search, flags);
  // No server of a file that the user has just refused may be started.
  if (!process.exitCode) await reviewTools({ ...flags, project: search.cwd });
}

async function reviewFiles(contents: Content[], cwd: string, { yes }: Flags): Promise<void> {
  if (contents.length === 0) return tell(`There is no config to trust in ${cwd}.`);
  const untrusted = contents.filter((content) => !isTrusted(content));
  if (untrusted.length === 0) return tell("This project's config is trusted already.");
  const waiting = untrusted.map((content) => ({
    shown: review(content).join("\n"),
    accept: () => saveTrust(content.place.path, fingerprintOf(content)),
  }));
  const files = count(waiting.length, "file");
  const question = `Trust ${files}? Servers and tools run as you, with your files and variables.`;
  const isAgreed = await offer(waiting, question, yes);
  tell(isAgreed ? `Trusted ${files}. An edit will ask again.` : "Nothing was trusted.");
}

async function reviewScripts(search: LoadOptions, { yes }: Flags): Promise<void> {
  const waiting = (await projectScripts(search)).flatMap((file) => {
    try {
      const { text, hash } = readScriptFile(file);
      const shown = [file.path, ...text.trimEnd().split(/\r?\n/)].join("\n  | ");
      return trustedFingerprint(file.path) === hash
        ? []
        : { shown, accept: () => saveTrust(file.path, hash) };
    } catch (error) {
      tell(`codemode: ${file.path} cannot be used: ${messageOf(error)}.`);
      return [];
    }
  });
  if (waiting.length === 0) return;
  const scripts = count(waiting.length, "saved script");
  const isAgreed = await offer(waiting, `Trust ${scripts}? Each can call whatever your policy allows.`, yes);
  tell(isAgreed ? `Trusted ${scripts}. An edit will ask again.` : "No script was trusted.");
}

async function reviewTools(flags: Flags): Promise<void> {
  await using codemode = openCodeMode(flags, { gatewayLog: undefined });
  // `doctor` reports a config that does not load.
  const gateway = await codemode.gateway.catch(() => undefined);
  if (!gateway) return;
  const { sources, settings } = gateway;
  if (settings.pinTools)
    await Promise.all(
      sources.map((source) => source.load().catch((error: unknown) => tell(messageOf(error)))),
    );
  await comparePins(sources);
  const waiting = sources.flatMap((source) =>
    (source.listing()?.changes ?? []).map((change) => ({ ...change, shown: diffOf(source.name, change) })),
  );
  if (waiting.length === 0) return;
  const tools = count(waiting.length, "new or changed tool");
  const isAgreed = await offer(waiting, `Accept ${tools}?`, flags.yes);
  tell(isAgreed ? `Accepted ${tools}.` : "No change was accepted.");
}

/** Shows them all, and accepts them on a yes. */
async function offer(waiting: Waiting[], question: string, yes: boolean | undefined): Promise<boolean> {
  for (const { shown } of waiting) print(shown);
  const isAgreed = await confirm(question, yes);
  if (isAgreed) for (const each of waiting) await each.accept();
  else process.exitCode = 1;
  return isAgreed;
}

async function projectScripts(search: LoadOptions): Promise<ScriptFile[]> {
  const { scripts } = await loadConfig(search).catch(() => ({ scripts: undefined }));
  return scriptFiles(scripts?.places.filter(({ needsTrust }) => needsTrust !== "never") ?? []);
}

function diffOf(server: string, { tool, before, after }: ToolChange): string {
  const lines = diffLines(before && `${before}\n`, `${after}\n`).flatMap(({ added, removed, value }) => {
    const mark = added ? "+" : removed ? "-" : " ";
    return value
      .trimEnd()
      .split("\n")
      .map((line) => `${mark} ${line}`);
  });
  return [JSON.stringify(`${server}.${tool}`), ...lines].join("\n");
}

function reportBroken(error: unknown): undefined {
  tell(`codemode: ${messageOf(error)}`);
  process.exitCode = 2;
}
