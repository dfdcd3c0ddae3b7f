// A job in words. The console's page uses this file too, so it imports nothing of Node's.
import type { Route } from "../../core/questions.ts";
import { count } from "../../platform/text.ts";
import type { CallView, LineView } from "./views.ts";

export const ROUTES: Record<Route, string> = {
  host: "in the host",
  console: "in the console",
  approve: "with `codemode approve`",
  terminal: "at the terminal",
  flag: "with --yes",
  library: "through the library",
};

export function whatItDid({ summary, attempt }: Pick<LineView, "summary" | "attempt">): string {
  return attempt > 1 ? `${summary}, in ${count(attempt, "try", "tries")}` : summary;
}

/** Who decided on a call and how, and what else its row says beside its state, arguments and error. */
export function callFacts(call: Omit<CallView, "arguments">): string {
  const { state, decision, by, route, reason, ms, bytes, script, replaces } = call;
  const facts = [
    [decision, by && `by ${by}`, route && ROUTES[route]].filter(Boolean).join(" "),
    reason !== undefined && `reason ${JSON.stringify(reason)}`,
    replaces !== undefined && `in place of #${replaces}`,
    state === "unknown" && ms === undefined && "sent, with no end on record",
    ms !== undefined && `${ms} ms`,
    bytes !== undefined && count(bytes, "byte"),
    script && `script ${script.name} ${String(script.hash).slice(0, 12)}`,
  ];
  return facts.filter(Boolean).join(", ");
}
