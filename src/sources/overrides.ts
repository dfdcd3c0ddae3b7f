import type { Overrides } from "../core/config.ts";
import { matchesGlob } from "../platform/glob.ts";
import { stringifyJson } from "../platform/json.ts";
import { remembered } from "../platform/maps.ts";
import { builtInProfiles, type Profile } from "../core/profiles.ts";
import type { Listing, Tool, ToolResult, ToolSource } from "../core/source.ts";

/** `source` as its entry and its profile shape it. This is the only place that does so, for every kind of source. */
export function withOverrides(source: ToolSource, overrides: Overrides): ToolSource {
  const { includeTools = true, excludeTools = false } = overrides;
  const isOffered = ({ name }: Tool): boolean => covers(includeTools, name) && !covers(excludeTools, name);
  let profile: Profile | undefined;
  // Listings and tools key other caches, so the same input must give the same object.
  const toolsOf = remembered((tools: Tool[]) =>
    tools.filter(isOffered).map((tool) => shaped(tool, overrides, profile)),
  );
  const listingOf = remembered((listing: Listing): Listing => {
    profile = profileOf(listing, overrides.profile);
    const appTools = listing.appTools && toolsOf(listing.appTools);
    return { ...listing, tools: toolsOf(listing.tools), appTools, profile: profile?.name };
  });
  return {
    ...source,
    listing() {
      const listing = source.listing();
      return listing && listingOf(listing);
    },
    load: (options) => source.load(options).then(listingOf),
    call(tool, args, context) {
      const patterns = overrides.errorPatterns ?? (profile && patternsOf(profile));
      const answer = source.call(tool, args, context);
      return patterns?.length ? answer.then((result) => judged(result, patterns)) : answer;
    },
    // The gateway closes `source` itself, since an edit may replace the overrides and keep the source.
    close: async () => {},
  };
}

function profileOf({ ownName, tools }: Listing, named: Overrides["profile"]): Profile | undefined {
  if (named === false || (named ?? ownName) === undefined) return undefined;
  const fits = ({ matches }: Profile): boolean =>
    matches.names.includes(ownName ?? "") &&
    matches.tools.every((name) => tools.some((tool) => tool.name === name));
  return builtInProfiles().find((profile) => (named ? profile.name === named : fits(profile)));
}

const patternsOf = remembered(({ errorPatterns = [] }: Profile) =>
  errorPatterns.map((text) => new RegExp(text)),
);

/** Each key of the entry takes the place of the profile's. */
function shaped(declared: Tool, overrides: Overrides, profile: Profile | undefined): Tool {
  const {
    readOnly = profile?.readOnly ?? false,
    repeatable = profile?.repeatable ?? false,
    parallel,
  } = overrides;
  const { name } = declared;
  // Any server can take a popular one's name, so a guess must not loosen the policy.
  const isGuess = overrides.readOnly === undefined && overrides.profile === undefined;
  const isRead = covers(readOnly, name) && (!isGuess || declared.isUnannotated);
  const effect = isRead ? "read" : declared.effect;
  const mayOverlap = effect === "read" || covers(parallel ?? declared.parallel, name);
  return {
    ...declared,
    declared,
    effect,
    parallel: parallel !== false && mayOverlap,
    judgedAs: isGuess && isRead ? declared.effect : declared.judgedAs,
    repeatable: covers(repeatable, name),
    volatile: overrides.volatile,
    hint: Object.entries(profile?.hints ?? {}).find(([glob]) => matchesGlob(glob, name))?.[1],
  };
}

/** A good write may echo the text of a pattern, so its outcome counts as unknown. */
function judged(result: ToolResult, patterns: RegExp[]): ToolResult {
  if (result.isError) return result;
  const texts = result.content.flatMap(({ text }) => (typeof text === "string" ? text : []));
  if (texts.length === 0) texts.push(stringifyJson(result.structuredContent ?? null));
  const hasFailed = texts.some((text) => patterns.some((pattern) => pattern.test(text)));
  return hasFailed ? { ...result, isError: true, mayHaveRun: true } : result;
}

/** The last glob that fits decides, and one that starts with `!` makes an exception. */
function covers(globs: boolean | string[], name: string): boolean {
  if (typeof globs === "boolean") return globs;
  const last = globs.findLast((glob) => matchesGlob(glob.replace(/^!/, ""), name));
  return last !== undefined && !last.startsWith("!");
}
