import { isDeepStrictEqual } from "node:util";
import { fullName } from "../../core/source.ts";
import { type JsonObject, withShortestNumbers } from "../../platform/json.ts";
import type { Placeholders } from "../plans/placeholders/placeholders.ts";
import type { Call, CallScope } from "./call.ts";
import { checkFiles, notSent, prepared, toolOf } from "./checks.ts";

/** A planned write with its placeholders filled in. Rejects unless it is still the write that the plan showed. */
export async function filledIn(
  planned: Call,
  signal: AbortSignal,
  scope: CallScope,
  placeholders: Placeholders,
): Promise<Call> {
  const tool = await toolOf(planned.written, scope.run);
  const call = await prepared({ written: planned.written, signal, tool }, scope, placeholders);
  if (fullName(tool) !== fullName(planned.tool))
    throw notSent(tool, `the plan showed ${fullName(planned.tool)}. Call it by its exact name`);
  // A filled-in dict could be taken for all the arguments.
  if (call.isOpen || !isDeepStrictEqual(givenOf(call.args), givenOf(placeholders.fill(planned.args))))
    throw notSent(tool, "its arguments are not those that the plan showed. Pass them by keyword");
  checkFiles(planned, call.files);
  return call;
}

/** None may be left out, as in any call, and a result's 3.0 may have become an integer. */
function givenOf(args: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(withShortestNumbers(args)).filter(([, value]) => value !== null));
}
