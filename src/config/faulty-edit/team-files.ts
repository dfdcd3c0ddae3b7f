import { isDeepStrictEqual } from "node:util";
import type { Config, ConfigProblem } from "../../core/config.ts";
import { attempt } from "../../platform/errors.ts";
import { isObject, type Json, objectOf } from "../../platform/json.ts";
import { readTextFile } from "../document.ts";
import { parseDocument } from "../parse.ts";

/**
 * A file still names the team, but no longer counts. To go on without it would stop everyone's runs, and could drop its
 * approvers. A file that was deleted or emptied is no fault, since that is a way to take access away.
 */
export async function ignoredTeamFile(next: Config, lastGood: Config): Promise<ConfigProblem | undefined> {
  for (const [file, earlier] of Object.entries(lastGood.teamFiles ?? {})) {
    if (next.teamFiles?.[file]) continue;
    const text = attempt(() => readTextFile(file)?.text);
    if (next.files.some(({ path, state }) => path === file && state === "untrusted")) {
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

/** They are the same where, for example, another file now gives those settings. */
function hasSameTeam(one: Config, other: Config): boolean {
  const [first, second] = [one, other].map(({ settings: { http, policies } }) => ({
    http,
    policies: policies.map((layer) => ({ ...layer, source: undefined })),
  }));
  return isDeepStrictEqual(first, second);
}
