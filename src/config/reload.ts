import type { Config, ConfigProblem } from "../core/config.ts";
import { CodemodeError } from "../core/errors.ts";
import { messageOf } from "../platform/errors.ts";
import { masker } from "../platform/mask.ts";
import { loadConfig, type LoadOptions } from "./load.ts";

/** Gives a function that reads the files again, and resolves to the config that a running gateway is to use then. */
export function reloader(options: LoadOptions, first: Config): () => Promise<Config> {
  let lastGood = first;
  let inUse = first;
  return async () => {
    let fault: ConfigProblem | undefined;
    try {
      const next = await loadConfig(options);
      fault = await faultIn(next, lastGood);
      if (!fault) return (inUse = lastGood = next);
    } catch (error) {
      fault = faultOf(error);
    }
    // What one faulty edit took away stays away until the repair, so the next one starts from the config in use.
    inUse = await import("./faulty-edit/narrow.ts")
      .then(({ narrowed }) => narrowed(inUse, lastGood, options))
      .catch((error: unknown) => ({ ...inUse, problems: [unreadEdit(error)] }));
    return { ...inUse, problems: [...lastGood.problems, refusal(fault, inUse), ...inUse.problems] };
  };
}

/** Why a config that has loaded must still not take the place of `lastGood`. */
async function faultIn(next: Config, lastGood: Config): Promise<ConfigProblem | undefined> {
  const { policies, readOnlySource } = lastGood.settings;
  const hadRules = (file: string | undefined): boolean =>
    file !== undefined && (file === readOnlySource || policies.some(({ source }) => source === file));
  const breakage = next.problems.find(({ file, dropsRules }) => {
    if (stateIn(next, file) === "broken") return stateIn(lastGood, file) === "loaded" || hadRules(file);
    return dropsRules && hadRules(file);
  });
  if (breakage || !lastGood.teamFiles) return breakage;
  return (await import("./faulty-edit/team-files.ts")).ignoredTeamFile(next, lastGood);
}

function faultOf(error: unknown): ConfigProblem {
  const forCallers = error instanceof CodemodeError ? error.details.forCallers : undefined;
  return { message: messageOf(error), ...(typeof forCallers === "string" && { forCallers }) };
}

function refusal({ message, forCallers = message, file }: ConfigProblem, kept: Config): ConfigProblem {
  const worded = (text: string): string =>
    `The last working config stays in use until this is fixed: ${masker(kept.secrets)(text)}`;
  return { message: worded(message), forCallers: forCallers && worded(forCallers), file, refusesEdit: true };
}

function unreadEdit(error: unknown): ConfigProblem {
  const message = `codemode cannot tell whether the edit takes access away, so every caller stays: ${messageOf(error)}`;
  return { message, refusesEdit: true, forCallers: false };
}

function stateIn(config: Config, path: string | undefined): string | undefined {
  return config.files.find((file) => file.path === path)?.state;
}
