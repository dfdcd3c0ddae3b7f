// What one file still grants after a faulty edit. A setting that can be read counts as it stands. For any other, each
// entry that the file had before the edit is looked for in its text.
import { CodemodeError } from "../../core/errors.ts";
import type { HttpSettings } from "../../core/settings.ts";
import { attempt } from "../../platform/errors.ts";
import { isObject, type Json, type JsonObject, listOf, objectOf, stringOf } from "../../platform/json.ts";
import { expand } from "../variables.ts";
import type { Draft } from "./drafts.ts";
import { TextSearch } from "./text-search.ts";

export const LISTS = ["admins", "approvers", "allowedOrigins", "allowedHosts"] as const;
const FIELDS = { jwt: ["issuer", "audience", "jwksUrl", "callerClaim"], oidc: ["clientId", "clientSecret"] };
export const PROVIDERS = ["jwt", "oidc"] as const;

export type Grants = Partial<HttpSettings>;

export class FileGrants {
  readonly #draft: Draft;
  readonly #inUse: HttpSettings;
  readonly #http: JsonObject;
  readonly #earlier: JsonObject;
  readonly #search: TextSearch;
  readonly #earlierSearch: TextSearch;
  readonly #unclear = new Set<string>();

  constructor(draft: Draft, inUse: HttpSettings) {
    this.#draft = draft;
    this.#inUse = inUse;
    this.#http = draft.isParsed ? objectOf(draft.settings.http) : {};
    this.#earlier = draft.earlier?.http ?? {};
    this.#search = new TextSearch(draft.text);
    this.#earlierSearch = new TextSearch(draft.earlier?.text ?? "");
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

  #tokens(earlierTokens: JsonObject): Record<string, string> {
    const isHere = ([name, written]: [string, Json]): boolean =>
      !this.#draft.isParsed && this.#search.hasPair(name, stringOf(written));
    const earlier = {
      ...Object.fromEntries(Object.entries(earlierTokens).filter(isHere)),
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
    const isNamed = (search: TextSearch): boolean => search.hasName(name);
    return this.#stays(label, (search) => search.hasPair(name, earlier), isNamed) ? earlier : undefined;
  }

  #list(key: (typeof LISTS)[number]): string[] | undefined {
    const written = this.#http[key];
    if (Array.isArray(written)) return written.map((item) => this.#expanded(item));
    if (this.#earlier[key] === undefined) return undefined;
    const hasKey = (search: TextSearch): boolean => search.spellingsOf(key).length > 0;
    const items = listOf(this.#earlier[key]).flatMap((item) => {
      const value = this.#expanded(item);
      if (!this.#inUse[key]?.includes(value)) return [];
      const isListed = (search: TextSearch): boolean => search.hasItem(key, stringOf(item));
      return this.#stays(`"${value}" in http.${key}`, isListed, hasKey) ? value : [];
    });
    return items.length > 0 || hasKey(this.#search) ? items : undefined;
  }

  #provider(key: (typeof PROVIDERS)[number]): object | undefined {
    const label = `http.${key}`;
    const earlier = objectOf(this.#earlier[key]);
    const hasKey = (search: TextSearch): boolean => search.spellingsOf(key).length > 0;
    const isSame = (search: TextSearch): boolean =>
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
   * Whether an earlier entry stays. `isThere` looks for the whole entry. It misses one that is written in an unusual way,
   * in the earlier text too. Such an entry counts as gone only if `hasTrace` does not even find its name.
   */
  #stays(
    label: string,
    isThere: (search: TextSearch) => boolean,
    hasTrace: (search: TextSearch) => boolean,
  ): boolean {
    const { isParsed, text, earlier } = this.#draft;
    // In a file that parses, the entry is looked for only because it is not in its place.
    if (!isParsed && isThere(this.#search.beforeOpenComment)) return true;
    const isCutOffOrUnrelated =
      !isParsed && (earlier?.text.startsWith(text.trimEnd()) || !/codemode|http/.test(text));
    const isUnclear =
      isCutOffOrUnrelated ||
      isThere(this.#search) ||
      (!isThere(this.#earlierSearch) && hasTrace(this.#search));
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
