import type { Overrides } from "../../core/config.ts";
import { causedBy, CodemodeError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import { builtInProfiles } from "../../core/profiles.ts";
import { Fields } from "./fields.ts";

/** What an entry says of its tools. Servers and APIs take the same keys. */
export function overridesOf(fields: Fields): Overrides {
  // In a regular expression, "${" starts no variable.
  const literal = new Fields(fields.entry, { ...fields.scope, syntax: "none" });
  return {
    includeTools: fields.list("includeTools", "enabled_tools"),
    excludeTools: fields.list("excludeTools", "disabledTools", "disabled_tools"),
    parallel: fields.flagOrList("parallel"),
    readOnly: fields.flagOrList("readOnly"),
    repeatable: fields.flagOrList("repeatable"),
    errorPatterns: literal.list("errorPatterns")?.map(patternOf),
    profile: profileOf(fields),
  };
}

/** Flags may lead the pattern, as in `(?i)error`. */
function patternOf(text: string, index: number): RegExp {
  const [lead = "", flags = ""] = /^\(\?([ims]+)\)/.exec(text) ?? [];
  try {
    return new RegExp(text.slice(lead.length), flags);
  } catch (error) {
    throw causedBy(
      error,
      "config",
      `"errorPatterns[${index}]" cannot be read (${messageOf(error)}). Correct it.`,
    );
  }
}

function profileOf(fields: Fields): Overrides["profile"] {
  const name = fields.text("profile");
  if (name === undefined || name === "false") return name && false;
  const known = builtInProfiles().map((profile) => profile.name);
  if (known.includes(name)) return name;
  throw new CodemodeError(
    "config",
    `there is no profile "${name}". Choose from ${known.join(", ")}, or false.`,
  );
}
