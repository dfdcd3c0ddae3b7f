import { isDeepStrictEqual } from "node:util";
import type { Config, ConfigProblem } from "../core/config.ts";
import { CodemodeError } from "../core/errors.ts";
import { attempt, messageOf } from "../platform/errors.ts";
import { isObject, type Json, objectOf } from "../platform/json.ts";
import { masker } from "../platform/mask.ts";
import { readTextFile } from "./document.ts";
import { loadConfig, type LoadOptions } from "./load.ts";
import { parseDocument } from "./parse.ts";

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
    inUse = await import("./refused/keep.ts")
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
  return breakage ?? unreadTeam(next, lastGood);
}

/**
 * A file still names the team, but no longer counts. To go on without it would stop everyone's runs, and could drop its
 * approvers. A file that was deleted or emptied is no fault, since that is a way to take access away.
 */
async function unreadTeam(next: Config, lastGood: Config): Promise<ConfigProblem | undefined> {
  for (const [file, earlier] of Object.entries(lastGood.teamFiles ?? {})) {
    if (next.teamFiles?.[file]) continue;
    const text = attempt(() => readTextFile(file)?.text);
    if (stateIn(next, file) === "untrusted") {
      // Trust that was revoked, with no edit, is meant to unload the file.
      if (text === earlier.text) continue;
      return next.problems.find((problem) => problem.file === file);
    }
    if (text === undefined || hasSameTeam(next, lastGood) || !(await hasStrayHttp(file, text))) continue;
    return { message: `${file}: "http" is not read there. Settings stand under the key "codemode".`, file };
  }
  return undefined;
}

/** A misplaced brace or a misspelt "codemode" leaves a valid file, in which the team stands where nothing reads it. */
async function hasStrayHttp(file: string, text: string): Promise<boolean> {
  const hasTeam = (value: Json): boolean => {
    if (!isObject(value)) return false;
    const { tokens, jwt, approvers, policies } = objectOf(value.http);
    return Boolean(tokens ?? jwt ?? approvers ?? policies) || Object.values(value).some(hasTeam);
  };
  return hasTeam(await parseDocument(file, text));
}

/** As where another file gives the same settings. */
function hasSameTeam(one: Config, other: Config): boolean {
  const [first, second] = [one, other].map(({ settings: { http, policies } }) => ({
    http,
    policies: policies.map((layer) => ({ ...layer, source: undefined })),
  }));
  return isDeepStrictEqual(first, second);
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
