import { isDeepStrictEqual } from "node:util";
import type { PolicyRules, Settings } from "../../core/settings.ts";
import { type Json, listOf, objectOf, stringifyJson } from "../../platform/json.ts";
import { layerOf } from "../settings/layer.ts";
import { type Draft, hasSay, settingIn } from "./drafts.ts";

const ACTIONS = ["deny", "ask", "allow"] as const;

/** `settings`, with each file's restrictions on top. The strictest layer wins, so none can loosen anything. */
export async function withRestrictionsOf(drafts: Draft[], settings: Settings): Promise<Settings> {
  const policies = [...settings.policies];
  for (const draft of drafts) {
    const written: [caller: string | undefined, policy: Json | undefined][] = [
      [undefined, settingIn(draft, ["policy"])],
      ...Object.entries(objectOf(settingIn(draft, ["http", "policies"]))),
    ];
    for (const [caller, policy] of written) {
      const known = policies.filter((each) => each.source === draft.path && each.caller === caller);
      const added = policy === undefined ? undefined : await newRulesIn(policy, known, draft);
      if (added) policies.push({ ...added, caller });
    }
  }
  const readOnlySource = drafts.find((draft) => settingIn(draft, ["readOnly"]) === true)?.path;
  const becomesReadOnly = !settings.readOnly && readOnlySource !== undefined;
  // A first list of approvers makes a second person needed. To be one is access, so its names wait for the repair.
  const getsApprovers = !settings.http.approvers && drafts.some(namesApprovers);
  const http = getsApprovers ? { ...settings.http, approvers: [] } : settings.http;
  return { ...settings, http, policies, ...(becomesReadOnly && { readOnly: true, readOnlySource }) };
}

/** What `after` restricts beyond `before`, in words. Its layers start with those of `before`. */
export function additions(before: Settings, after: Settings): string[] {
  const ofLayers = after.policies.slice(before.policies.length).map((layer) => {
    const rules = ACTIONS.filter((action) => layer[action].length > 0).map(
      (action) => `${action} ${stringifyJson(layer[action])}`,
    );
    return `the rules ${rules.join(", ")} bind ${layer.caller === undefined ? "everyone" : `"${layer.caller}"`}`;
  });
  const readOnly = after.readOnly && !before.readOnly ? ["the gateway is read-only"] : [];
  const approvers =
    after.http.approvers && !before.http.approvers
      ? ["no caller may approve their own calls, and those in http.approvers count only after the repair"]
      : [];
  return [...readOnly, ...approvers, ...ofLayers];
}

function namesApprovers(draft: Draft): boolean {
  return hasSay(draft) && Boolean(settingIn(draft, ["http", "approvers"]));
}

async function newRulesIn(
  policy: Json,
  known: PolicyRules[],
  draft: Draft,
): Promise<PolicyRules | undefined> {
  // A whole policy also holds where it is stricter by a shorter "allow". A broken file may show only part of that list.
  const whole = draft.isParsed ? await checked(policy, draft) : undefined;
  if (whole) {
    const isKnown = known.some((each) => ACTIONS.every((key) => isDeepStrictEqual(each[key], whole[key])));
    return isKnown || ACTIONS.every((key) => whole[key].length === 0) ? undefined : whole;
  }
  const valid = async (action: (typeof ACTIONS)[number]): Promise<PolicyRules["deny"]> => {
    const layers = listOf(objectOf(policy)[action]).map((rule) => checked({ [action]: [rule] }, draft));
    return (await Promise.all(layers)).flatMap((layer) => layer?.[action] ?? []);
  };
  const added = async (action: "deny" | "ask"): Promise<PolicyRules["deny"]> =>
    (await valid(action)).filter(
      (rule) => !known.some((layer) => layer[action].some((each) => isDeepStrictEqual(each, rule))),
    );
  const [deny, ask] = [await added("deny"), await added("ask")];
  if (deny.length + ask.length === 0) return undefined;
  // With no "ask" beside it, "allow" would deny all other tools.
  return { deny, ask, allow: ask.length > 0 ? await valid("allow") : [], source: draft.path };
}

async function checked(policy: Json, { path, scope, isTrusted }: Draft): Promise<PolicyRules | undefined> {
  // Rules are shown, so an untrusted file must not be able to put a variable's value in one.
  const syntax = isTrusted ? scope.syntax : "none";
  const layer = await layerOf({ policy }, path, { ...scope, syntax }).catch(() => undefined);
  return layer?.policies?.[0];
}
