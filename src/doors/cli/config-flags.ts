import { statSync } from "node:fs";
import { type Command, InvalidArgumentError } from "commander";
import type { LoadOptions } from "../../config/load.ts";
import type { WrittenMount, WrittenSettings } from "../../config/settings/layer.ts";
import { absolutePath } from "../../config/variables.ts";
import { usageError } from "../../core/errors.ts";

type SameNamed = "readOnly" | "timeout" | "memoryLimit" | "outputDir" | "autoLoadPackages" | "typeCheck";

export interface ConfigFlags
  extends Pick<LoadOptions, "from" | "profile" | "strictTrust">, Pick<WrittenSettings, SameNamed> {
  config?: string[];
  project?: string;
  mount?: WrittenMount[];
  file?: string[];
  allowNet?: string[];
  package?: string[];
  /** No flag sets this. `run` does, for a file that it is to call as a saved script. */
  scripts?: string[];
}

/** Those, and the flags that mean the same in each command that has them. */
export interface CommonFlags extends ConfigFlags {
  json?: boolean;
  yes?: boolean;
  dryRun?: boolean;
  all?: boolean;
  caller?: string;
}

/** The flags that choose config files. */
export function addPlaceFlags(command: Command): Command {
  return command
    .optionsGroup("Config:")
    .option("--config <file>", "read just this file (repeatable)", collect)
    .option("--from <host>", "take the servers from a host's files, such as cursor or codex")
    .option("--profile <host>", "add the servers that `codemode init` moved out of a host")
    .option("--project <folder>", "look for project files from there, not from the working directory")
    .option("--strict-trust", "load project files only after `codemode trust`, tracked by git or not")
    .optionsGroup("Options:");
}

/** Those, and the flags that win over the files' settings. */
export function addConfigFlags(command: Command): Command {
  return addPlaceFlags(command)
    .optionsGroup("Settings:")
    .option("--read-only", "deny every write, to mounts too")
    .option("--timeout <seconds>", "how long a run may take", positiveNumber)
    .option("--memory-limit <MB>", "the memory of one sandbox", positiveNumber)
    .option("--output-dir <folder>", "the folder that scripts see as /workspace")
    .option(
      "--mount <[name=]folder[:mode]>",
      "a folder at /mnt/<name>; ro, rw or overlay (repeatable)",
      collectMount,
    )
    .option("--file <file>", "a file at /mnt/files (repeatable)", collect)
    .option("--allow-net <host[:port]>", "a host that scripts may reach (repeatable)", collect)
    .option("--package <name>", "a Python package to load (repeatable)", collect)
    .option("--auto-load-packages", "load well-known packages that a script imports")
    .option("--type-check", "type-check each script before it runs")
    .optionsGroup("Options:");
}

export function configOptions(flags: ConfigFlags): LoadOptions {
  return {
    cwd: projectFolder(flags.project),
    files: flags.config?.map(fromShell),
    from: flags.from,
    profile: flags.profile,
    strictTrust: flags.strictTrust,
    overrides: {
      readOnly: flags.readOnly,
      timeout: flags.timeout,
      memoryLimit: flags.memoryLimit,
      outputDir: flags.outputDir && fromShell(flags.outputDir),
      mounts: flags.mount,
      files: flags.file?.map(fromShell),
      allowNet: flags.allowNet?.flatMap((hosts) => hosts.split(",")),
      packages: flags.package,
      autoLoadPackages: flags.autoLoadPackages,
      typeCheck: flags.typeCheck,
      scripts: flags.scripts,
    },
  };
}

export function projectFolder(given = "."): string {
  const folder = fromShell(given);
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return folder;
  throw usageError(`There is no folder ${folder}. Check the path.`);
}

/** A host passes `~` on unexpanded. */
function fromShell(path: string): string {
  return absolutePath(path, process.cwd());
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function collectMount(value: string, earlier: WrittenMount[] = []): WrittenMount[] {
  const [, name, path = "", written] = /^(?:([^=\\/]+)=)?(.*?)(?::(ro|rw|overlay))?$/s.exec(value) ?? [];
  if (path === "") throw new InvalidArgumentError("It needs a folder, as in data=./data:rw.");
  const mode = written === "rw" || written === "overlay" ? written : "ro";
  return [...earlier, { name, path: fromShell(path), mode }];
}

function positiveNumber(value: string): number {
  if (Number(value) > 0) return Number(value);
  throw new InvalidArgumentError("It must be a positive number.");
}
