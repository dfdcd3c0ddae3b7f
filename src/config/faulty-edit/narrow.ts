// A gateway that refuses an edit goes on with the config that it has. But a slip must not keep someone in whom the same
// edit removed, so the edit still counts where it takes access away. It never gives any: all that is read here can only
// remove a grant from the config in use, or add a restriction to it.
import type { Config, ConfigProblem } from "../../core/config.ts";
import { masker } from "../../platform/mask.ts";
import { Findings } from "../findings.ts";
import type { LoadOptions } from "../load.ts";
import { readDrafts } from "./drafts.ts";
import { grantsIn, losses, sharedGrants } from "./grants.ts";
import { additions, withRestrictionsOf } from "./restrictions.ts";

/** `inUse`, less the access that the files no longer give. Its problems say how that differs from `lastGood`. */
export async function narrowed(inUse: Config, lastGood: Config, options: LoadOptions): Promise<Config> {
  const findings = new Findings();
  const drafts = await readDrafts(options, lastGood, findings);
  const { given, doubts } = grantsIn(drafts, inUse.settings.http, options.overrides?.http);
  const http = sharedGrants(inUse.settings.http, given);
  const settings = await withRestrictionsOf(drafts, { ...inUse.settings, http });

  const taken = [...losses(lastGood.settings.http, http), ...additions(lastGood.settings, settings)];
  const unsure = drafts.filter(({ isParsed, text }) => !isParsed && /\b(deny|ask|readOnly)\b/.test(text));
  const notes = [
    ...(taken.length > 0 ? [`In spite of the fault, this much of the edit holds: ${taken.join("; ")}.`] : []),
    ...doubts,
    ...unsure.map(
      ({ path }) => `A new rule in ${path} holds only where it can be read despite the syntax error.`,
    ),
  ];
  const found = findings.summary();
  const secrets = [...new Set([...inUse.secrets, ...found.secrets])];
  const problems = notes
    .map(masker(secrets))
    .map((message): ConfigProblem => ({ message, refusesEdit: true, forCallers: false }));
  return {
    ...inUse,
    settings,
    secrets,
    problems,
    heldNames: Object.keys(lastGood.settings.http.tokens).filter((name) => !Object.hasOwn(http.tokens, name)),
    secretFiles: [...new Set([...(inUse.secretFiles ?? []), ...(found.secretFiles ?? [])])],
    // The repair may be to create a token's file.
    watched: [...(lastGood.watched ?? []), ...found.files.map(({ path }) => path)],
  };
}
