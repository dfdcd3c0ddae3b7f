// The keywords by which a script says more than an operation's description does.
import type { Json, JsonObject } from "../../platform/json.ts";
import type { Endpoint } from "./model.ts";

export const OPTIONS = ["content_type", "accept", "extra_query", "extra_files", "skip_validation"] as const;
export type Option = (typeof OPTIONS)[number];

/** Where the operation has an argument of that name, the option gets "request_" in front. */
export function keyOf(option: Option, { shadowed }: Pick<Endpoint, "shadowed">): string {
  return shadowed?.includes(option) ? `request_${option}` : option;
}

/** The options whose names these arguments have, in any spelling. */
export function shadowedBy(keys: string[]): Option[] | undefined {
  const letters = (name: string): string => name.toLowerCase().replaceAll(/[^a-z\d]/g, "");
  const own = new Set(keys.map(letters));
  const shadowed = OPTIONS.filter((option) => own.has(letters(option)));
  return shadowed.length > 0 ? shadowed : undefined;
}

/** What a call gives for an option. `None` counts as not given. */
export function optionIn(args: JsonObject, option: Option, endpoint: Endpoint): Json | undefined {
  return args[keyOf(option, endpoint)] ?? undefined;
}
