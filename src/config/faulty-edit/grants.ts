// The `http` settings that let someone in, and which of them the files still give.
import { isDeepStrictEqual } from "node:util";
import type { HttpSettings } from "../../core/settings.ts";
import { mergeLayers } from "../settings/merge.ts";
import { type Draft, hasSay } from "./drafts.ts";
import { FileGrants, type Grants, LISTS, PROVIDERS } from "./file-grants.ts";

/** What the files give together. Each of the `doubts` names what is taken as given because a file does not tell. */
export function grantsIn(
  drafts: Draft[],
  inUse: HttpSettings,
  overrides: Grants = {},
): { given: HttpSettings; doubts: string[] } {
  const files = drafts.filter(hasSay).map((each) => new FileGrants(each, inUse));
  const earlierTokens = Object.assign({}, ...drafts.toReversed().map(({ earlier }) => earlier?.http.tokens));
  const layers = [overrides, ...files.map((file) => file.grants(earlierTokens))];
  const { http } = mergeLayers(layers.map((each) => ({ layer: { http: each }, isProject: false })));
  return { given: http, doubts: files.flatMap((file) => file.doubt() ?? []) };
}

/** The grants that both have. A list of approvers may become empty, but it stays, so a second person is still needed. */
export function sharedGrants(inUse: HttpSettings, given: HttpSettings): HttpSettings {
  const tokens = Object.entries(inUse.tokens).filter(([name, token]) => given.tokens[name] === token);
  const shared = { ...inUse, tokens: Object.fromEntries(tokens) };
  for (const key of LISTS) shared[key] &&= shared[key].filter((item) => given[key]?.includes(item));
  for (const key of PROVIDERS) if (!isDeepStrictEqual(inUse[key], given[key])) delete shared[key];
  return shared;
}

/** What `before` grants and `after` does not, in words. */
export function losses(before: HttpSettings, after: HttpSettings): string[] {
  const names = Object.keys(before.tokens).filter((name) => !Object.hasOwn(after.tokens, name));
  return [
    ...names.map((name) => `the token of "${name}" no longer works`),
    ...PROVIDERS.filter((key) => before[key] && !after[key]).map((key) => `http.${key} lets nobody in`),
    ...LISTS.flatMap((key) =>
      (before[key] ?? [])
        .filter((item) => !after[key]?.includes(item))
        .map((item) => `"${item}" is out of http.${key}`),
    ),
  ];
}
