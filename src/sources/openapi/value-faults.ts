// What a URL cannot carry, whether the description lists the parameter or not.
import type { Json, JsonObject } from "../../platform/json.ts";
import type { Endpoint } from "./model.ts";
import { keyOf, optionIn } from "./options.ts";

export function halfCharacterFault(value: Json): string | undefined {
  const hasHalf = (item: Json): boolean =>
    typeof item === "object" && item !== null
      ? Object.entries(item).flat().some(hasHalf)
      : typeof item === "string" && /\p{Surrogate}/u.test(item);
  return hasHalf(value) ? "holds half of a character. Pass whole text" : undefined;
}

/** A filter that matches nothing must not turn into no filter, which matches everything. */
export function emptinessFault(
  pairs: string[],
  endpoint: Endpoint,
  args: JsonObject,
  isEmptyList = false,
): string | undefined {
  if (pairs.length === 0)
    return (
      "is empty, so the request would not have it at all, and the API would not filter by it. " +
      "Skip the call if nothing is to match, or else leave the argument out"
    );
  const isRisky = isEmptyList || endpoint.method === "DELETE";
  const isBlank = pairs.some((pair) => pair.indexOf("=") === pair.length - 1);
  if (!isBlank || !isRisky || optionIn(args, "skip_validation", endpoint)) return undefined;
  const skip = keyOf("skip_validation", endpoint);
  return `is empty, which many APIs take for no filter. To send it all the same, add ${skip}=True`;
}
