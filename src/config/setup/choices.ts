// The settings that `init` writes beside the servers that it moves.
import { isDeepStrictEqual } from "node:util";
import { configError } from "../../core/errors.ts";
import { type Json, type JsonObject, listOf, stringifyJson } from "../../platform/json.ts";
import { objectAt } from "../document.ts";
import { hostNameOf } from "../hosts/table.ts";
import { parseDocument } from "../parse.ts";
import { cannotAsk, usersOpenApprovals } from "./browser.ts";
import { withoutProperty, withProperty } from "./json-edit.ts";
import { changesFile, type Move } from "./plan.ts";

export interface Choices {
  /** Unless it is false, calls that may destroy something wait for a plan, except where the host had approved them. */
  ask?: boolean;
  /** Such calls wait for a plan even where the host had approved them. */
  askDestructive?: boolean;
  autoLoadPackages?: boolean;
}

/** One without a value is removed. */
type Setting = [keys: string[], value?: Json];

/** The text of the file of moved servers, with its settings. */
export async function withChoices(move: Move, choices: Choices): Promise<string> {
  const settings = await settingsFor(move, choices);
  return settings.reduce(
    (text, [keys, value]) =>
      value === undefined
        ? withoutProperty(text, ["codemode", ...keys])
        : withProperty(text, ["codemode", ...keys], stringifyJson(value)),
    move.target.text,
  );
}

/** Whether the policy asks just as `init` has it by default. Without "ask", an "allow" list would change its meaning. */
export function isAsInitWrote({ ask, allow, hostApprovals }: JsonObject): boolean {
  return isDeepStrictEqual(ask, ["@destructive"]) && hostApprovals === true && listOf(allow).length === 0;
}

/** A setting that the user has written stays, unless a flag asks for the change. */
async function settingsFor(move: Move, choices: Choices): Promise<Setting[]> {
  const written = objectAt(await parseDocument(move.target.path, move.target.text), ["codemode"]);
  const settings = settingsForPlans(move, choices, written);
  if (mustAskForHost(move, objectAt(written, ["policy"]))) settings.push([["policy", "askForHost"], true]);
  if (choices.autoLoadPackages) settings.push([["autoLoadPackages"], true]);
  const needsBrowser = cannotAsk(hostNameOf(move.place.host)) && !("openApprovals" in written);
  if (needsBrowser && (await usersOpenApprovals()) === undefined) settings.push([["openApprovals"], true]);
  return settings;
}

/** The settings that hold destructive calls for a plan. */
function settingsForPlans({ target, moving }: Move, choices: Choices, written: JsonObject): Setting[] {
  const policy = objectAt(written, ["policy"]);
  const ask = listOf(policy.ask);
  const isAllowList = ask.length === 0 && listOf(policy.allow).length > 0;
  if (choices.askDestructive && isAllowList) {
    const problem = `An "ask" would turn the "allow" list of ${target.path} into exceptions.`;
    throw configError(`${problem} Add "ask" there yourself, if you mean that.`);
  }

  const isNew = moving.length > 0 || !target.exists;
  const wantsPlans = choices.askDestructive || (isNew && choices.ask !== false);
  const asksAlready = ask.includes("@destructive") || ask.includes("@write");
  const settings: Setting[] = [];
  if (wantsPlans && !asksAlready && !isAllowList) {
    settings.push([
      ["policy", "ask"],
      [...ask, "@destructive"],
    ]);
    if (!("approve" in written)) settings.push([["approve"], "plan"]);
    if (!choices.askDestructive) settings.push([["policy", "hostApprovals"], true]);
  }
  if (choices.askDestructive && policy.hostApprovals) settings.push([["policy", "hostApprovals"], false]);
  if (choices.ask === false && isAsInitWrote(policy)) {
    settings.push([["policy", "ask"]], [["policy", "hostApprovals"]]);
    if (written.approve === "plan") settings.push([["approve"]]);
  }
  return settings;
}

/** A host that approves `execute_code` no longer asks its usual question, so the gateway must ask in its place. */
function mustAskForHost(move: Move, policy: JsonObject): boolean {
  const { moving, asking, additions } = move;
  if (asking.gateway === "allow" && asking.prompted.some((name) => moving.includes(name))) return true;
  const isApprovedNow = asking.approval !== undefined && (changesFile(move) || additions.length > 0);
  return isApprovedNow && !("askForHost" in policy);
}
