// Who may approve a named caller's writes on a team gateway.
import { type HttpSettings, isSendable } from "../../core/settings.ts";
import type { Outcome } from "../lifecycle/outcome.ts";
import type { Generation } from "../runtime.ts";

/** An edit can take a run's approvals away from its own caller, and cannot give them back. */
export function needsApprover(caller: string | undefined, ...generations: Generation[]): boolean {
  return caller !== undefined && generations.some(({ settings }) => settings.http.approvers);
}

/** Those of `http.approvers` who can sign in, apart from `caller`. */
export function approversFor(caller: string | undefined, http: HttpSettings): string[] {
  return [...new Set(http.approvers)].filter((name) => name !== caller && canSignIn(name, http));
}

/** An identity provider can send any name. A token that two names share lets neither in. */
function canSignIn(name: string, { tokens, jwt }: HttpSettings): boolean {
  if (!Object.hasOwn(tokens, name)) return jwt !== undefined;
  const own = tokens[name]!;
  return isSendable(own) && Object.values(tokens).filter((token) => token === own).length === 1;
}

/** What a parked run's reply needs in order to say where its question is answered, and whether anyone can. */
export function waysToAnswer(
  run: { id: string; caller?: string },
  consoleUrl: string | undefined,
  http: HttpSettings,
): Pick<Outcome, "page" | "lacksApprover"> {
  return {
    page: consoleUrl && `${consoleUrl}#/approvals/${run.id}`,
    lacksApprover: approversFor(run.caller, http).length === 0,
  };
}
