// Who may approve a named caller's writes on a team gateway.
import type { HttpSettings } from "../../core/settings.ts";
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
  return Object.values(tokens).filter((token) => token === tokens[name]).length === 1;
}
