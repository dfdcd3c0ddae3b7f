// The `http` settings that let someone in, and which of them the files still give.
import { isDeepStrictEqual } from "node:util";
import { CodemodeError } from "../../core/errors.ts";
import type { HttpSettings } from "../../core/settings.ts";
import { attempt } from "../../platform/errors.ts";
import { isObject, type Json, type JsonObject, listOf, objectOf, stringOf } from "../../platform/json.ts";
import { mergeLayers } from "../settings/merge.ts";
import { expand } from "../variables.ts";
import type { Draft } from "./drafts.ts";
import { Search } from "./search.ts";

const LISTS = ["admins", "approvers", "allowedOrigins", "allowedHosts"] as const;
const FIELDS = { jwt: ["issuer", "audience", "jwksUrl", "callerClaim"], oidc: ["clientId", "clientSecret"] };
const PROVIDERS = ["jwt", "oidc"] as const;

type Grants = Partial<HttpSettings>;

/** What the files give together. Each of the `doubts` names what is taken as given because a file does not tell. */
export function grantsIn(
  drafts: Draft[],
  inUse: HttpSettings,
  overrides: Grants = {},
): { given: HttpSettings; doubts: string[] } {
  // A file that nobody has trusted has no say in who gets in.
  const readings = drafts
    .filter((each) => each.isTrusted || each.earlier)
    .map((each) => new Reading(each, inUse));
  const earlierTokens = Object.assign({}, ...drafts.toReversed().map(({ earlier }) => earlier?.http.tokens));
  const layers = [overrides, ...readings.map((reading) => reading.grants(earlierTokens))];
  const { http } = mergeLayers(layers.map((each) => ({ layer: { http: each }, isProject: false })));
  return { given: http, doubts: readings.flatMap((reading) => reading.doubt() ?? []) };
}

/** What both have. A list of approvers may become empty, and never goes, so a second person is still needed. */
export function sharedGrants(inUse: HttpSettings, given: HttpSettings): HttpSettings {
  const tokens = Object.entries(inUse.tokens).filter(([name, token]) => given.tokens[name] === token);
  const shared = { ...inUse, tokens: Object.fromEntries(tokens) };
  for (const key of LISTS) shared[key] &&= shared[key].filter((item) => given[key]?.includes(item));
  for (const key of PROVIDERS) if (!isDeepStrictEqual(inUse[key], given[key])) delete shared[key];
  return shared;
}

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

/** One file's grants. A setting that can be read counts as it stands. Of any other, the earlier entries are looked for. */
class Reading {
  readonly #draft: Draft;
  readonly #inUse: HttpSettings;
  readonly #http: JsonObject;
  readonly #earlier: JsonObject;
  readonly #search: Search;
  readonly #earlierSearch: Search;
  readonly #unclear = new Set<string>();

  constructor(draft: Draft, inUse: HttpSettings) {
    this.#draft = draft;
    this.#inUse = inUse;
    this.#http = draft.isParsed ? objectOf(draft.settings.http) : {};
    this.#earlier = draft.earlier?.http ?? {};
    this.#search = new Search(draft.text);
    this.#earlierSearch = new Search(draft.earlier?.text ?? "");
  }

  /** `earlierTokens` are those of all files, since the edit may have moved an entry here. */
  grants(earlierTokens: JsonObject): Grants {
    const others = [
      ...LISTS.map((key) => [key, this.#list(key)]),
      ...PROVIDERS.map((key) => [key, this.#provider(key)]),
    ];
    return {
      tokens: this.#tokens(earlierTokens),
      ...Object.fromEntries(others.filter(([, value]) => value)),
    };
  }

  doubt(): string | undefined {
    if (this.#unclear.size === 0) return undefined;
    const kept = [...this.#unclear].join(", ");
    return `codemode cannot tell from ${this.#draft.path} whether these are meant to stay, so they do: ${kept}.`;
  }

  #tokens(ofAllFiles: JsonObject): Record<string, string> {
    const isHere = ([name, written]: [string, Json]): boolean =>
      !this.#draft.isParsed && this.#search.hasPair(name, stringOf(written));
    const earlier = {
      ...Object.fromEntries(Object.entries(ofAllFiles).filter(isHere)),
      ...objectOf(this.#earlier.tokens),
    };
    const tokens = Object.entries(this.#inUse.tokens).flatMap(([name, token]) => {
      const label = `the token of "${name}"`;
      const written = this.#writtenToken(name, earlier[name], label);
      if (written === undefined) return [];
      return [[name, this.#valueOf(written, earlier[name], token, label)]];
    });
    // A new token gives nothing yet, but must be masked, and its file watched.
    for (const written of Object.values(objectOf(objectOf(this.#draft.settings.http).tokens)))
      this.#draft.scope.findings.secret("token", this.#draft.isTrusted ? this.#expanded(written) : "");
    return Object.fromEntries(tokens);
  }

  #writtenToken(name: string, earlier: Json | undefined, label: string): Json | undefined {
    const { tokens, [name]: beside } = this.#http;
    if (isObject(tokens) && Object.hasOwn(tokens, name)) return tokens[name];
    if (typeof earlier !== "string") return undefined;
    // A wrong indent or brace puts an entry beside "tokens". If it stands anywhere else, it has been moved out.
    if (isObject(tokens) && beside !== earlier) return undefined;
    const isNamed = (search: Search): boolean => search.hasName(name);
    return this.#stays(label, (search) => search.hasPair(name, earlier), isNamed) ? earlier : undefined;
  }

  #list(key: (typeof LISTS)[number]): string[] | undefined {
    const written = this.#http[key];
    if (Array.isArray(written)) return written.map((item) => this.#expanded(item));
    if (this.#earlier[key] === undefined) return undefined;
    const hasKey = (search: Search): boolean => search.spellingsOf(key).length > 0;
    const items = listOf(this.#earlier[key]).flatMap((item) => {
      const value = this.#expanded(item);
      if (!this.#inUse[key]?.includes(value)) return [];
      const isListed = (search: Search): boolean => search.hasItem(key, stringOf(item));
      return this.#stays(`"${value}" in http.${key}`, isListed, hasKey) ? value : [];
    });
    return items.length > 0 || hasKey(this.#search) ? items : undefined;
  }

  #provider(key: (typeof PROVIDERS)[number]): object | undefined {
    const label = `http.${key}`;
    const earlier = objectOf(this.#earlier[key]);
    const hasKey = (search: Search): boolean => search.spellingsOf(key).length > 0;
    const isSame = (search: Search): boolean =>
      hasKey(search) &&
      FIELDS[key].every((field) => {
        const value = earlier[field];
        if (typeof value !== "string") return search.hasName(field) === this.#earlierSearch.hasName(field);
        return search.spellingsOf(field).some((spelling) => search.hasPair(spelling, value));
      });
    let written = this.#http[key];
    if (!isObject(written) || Object.keys(written).some((field) => !FIELDS[key].includes(field))) {
      if (!this.#earlier[key] || !this.#inUse[key] || !this.#stays(label, isSame, hasKey)) return undefined;
      written = earlier;
    }
    const inUse: Record<string, string | undefined> = { ...this.#inUse[key] };
    const fields = Object.entries(written);
    return Object.fromEntries(
      fields.map(([field, value]) => [field, this.#valueOf(value, earlier[field], inUse[field], label)]),
    );
  }

  /**
   * Whether an earlier entry stays. `isThere` looks for all of it. That can miss what is written in an unusual way, and
   * then it misses it in the earlier text too: only `hasTrace` can show that such an entry is gone.
   */
  #stays(
    label: string,
    isThere: (search: Search) => boolean,
    hasTrace: (search: Search) => boolean,
  ): boolean {
    const { isParsed, text, earlier } = this.#draft;
    // In a file that parses, the entry is looked for only because it is not in its place.
    if (!isParsed && isThere(this.#search.beforeOpenComment)) return true;
    const isCutOffOrOther =
      !isParsed && (earlier?.text.startsWith(text.trimEnd()) || !/codemode|http/.test(text));
    const isUnclear =
      isCutOffOrOther || isThere(this.#search) || (!isThere(this.#earlierSearch) && hasTrace(this.#search));
    if (isUnclear) this.#unclear.add(label);
    return isUnclear;
  }

  /** To delete or empty a `${file:...}` takes its value away. One that cannot be read says nothing, so the value stays. */
  #valueOf(written: Json, earlier: Json | undefined, inUse: string | undefined, label: string): string {
    try {
      return typeof written === "string" ? expand(written, "token", this.#draft.scope) : "";
    } catch (error) {
      const isUnreadable = error instanceof CodemodeError && error.details.isUnreadable === true;
      if (!isUnreadable || written !== earlier || inUse === undefined) return "";
      this.#unclear.add(label);
      return inUse;
    }
  }

  /** Empty where it is no text, or its variable has no value. */
  #expanded(written: Json): string {
    return (typeof written === "string" && attempt(() => expand(written, "token", this.#draft.scope))) || "";
  }
}
