// What keeps a team's callers, approvers and admins from working as the `http` settings mean them to.
import { httpFaults, needsNames } from "../../core/http-faults.ts";
import { hasAuthentication, type HttpSettings, type Settings } from "../../core/settings.ts";
import { isTypoOf, nearest } from "../../validation/near.ts";
import { approversFor } from "../approvals/approvers.ts";
import { type Catalog, everAsks } from "./asking.ts";

/** Each says its next step. */
export function teamMistakes(settings: Settings, catalog: Catalog): string[] {
  const { http } = settings;
  const ruled = settings.policies.flatMap(({ caller }) => caller ?? []);
  const ofRules = strangers(ruled, "http.policies has rules for", http);
  if (!hasAuthentication(http)) {
    const ofAdmins = http.admins?.length ? [needsNames("http.admins")] : [];
    return [...httpFaults(http), ...ofAdmins, ...ofRules];
  }
  return [
    ...httpFaults(http),
    ...strangers(http.approvers, "http.approvers has", http),
    ...strangers(http.admins, "http.admins has", http),
    ...ofRules,
    ...approvalMistakes(settings, catalog),
  ];
}

/** An identity provider can send any name, so beside one only what looks like a typo of a token's name is reported. */
function strangers(written: string[] | undefined, where: string, { tokens, jwt }: HttpSettings): string[] {
  const names = Object.keys(tokens);
  return [...new Set(written)].flatMap((name) => {
    if (Object.hasOwn(tokens, name)) return [];
    const near = jwt ? names.find((each) => isSlipFor(name, each)) : nearest(name, names)[0];
    if (jwt && near === undefined) return [];
    const next = near === undefined ? "Correct it or remove it." : `Did you mean "${near}"?`;
    return `${where} "${name}", and no token has that name. ${next}`;
  });
}

/** "agent2" is no slip for "agent1". */
function isSlipFor(written: string, name: string): boolean {
  const digitsOf = (text: string): string => text.replaceAll(/\D/g, "");
  return digitsOf(written) === digitsOf(name) && (isTypoOf(written, name) || isTypoOf(name, written));
}

function approvalMistakes(settings: Settings, catalog: Catalog): string[] {
  const { http, policies } = settings;
  if (!http.approvers) return [];
  const [first, second] = approversFor(undefined, http);
  if (first === undefined)
    return ["http.approvers names nobody who can sign in. Name the callers who approve, or remove it."];

  // Callers with no rules of their own all have one policy, so it is judged once, under no name.
  const ruled = new Set(policies.map(({ caller }) => caller));
  const ofTokens = Object.keys(http.tokens).map((name) => (ruled.has(name) ? name : undefined));
  const callers = new Set(http.jwt ? [undefined, ...ruled] : ofTokens);
  if (![...callers].some((caller) => everAsks(caller, settings, catalog))) return [nothingAsks(settings)];
  if (second !== undefined || !everAsks(first, settings, catalog)) return [];
  return [
    `Nobody can approve the calls of "${first}", since http.approvers names no other caller. ` +
      `Add a second approver, or deny those calls in http.policies.${first}.`,
  ];
}

function nothingAsks({ policies, readOnly }: Settings): string {
  const start = "http.approvers is set, but a call waits for an approver only if its script asks for a plan";
  if (policies.every(({ ask }) => ask.length === 0))
    return `${start}. No policy has an "ask" rule. Add one, such as "policy": { "ask": ["@write"] }.`;
  const overruling = readOnly ? '"readOnly", "deny" or "allow"' : '"deny" or "allow"';
  return (
    `${start}. Each "ask" rule matches no tool or is overruled by ${overruling}. ` +
    "See which rule decides with `codemode policy TOOL`, and change it or remove http.approvers."
  );
}
