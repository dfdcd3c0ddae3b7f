// Whoever is next given a name gets all that is stored under it. So the log and `doctor` tell of what a removed one has.
import type { Config } from "../../core/config.ts";
import type { RunStore } from "../../ledger/store.ts";
import { countsOf, hasAnything, type KnownCaller, takeInventory } from "./inventory.ts";
import { Roster } from "./roster.ts";
import { countsText, nameText, removeCommand, sharingText } from "./wording.ts";

/** By name. */
export async function leftoverWarnings(config: Config, store: RunStore): Promise<Map<string, string>> {
  if (!(await new Roster(config, store).mayHaveRemoved())) return new Map();
  const { callers } = await takeInventory(config, store);
  const removed = callers.filter((caller) => caller.access === "removed" && hasAnything(caller));
  return new Map(removed.map((caller) => [caller.name, warningOf(caller)]));
}

function warningOf({ name, holdings, isNoted, otherGateways }: KnownCaller): string {
  const stored = countsText(countsOf(holdings));
  return [
    `The caller ${nameText(name)} cannot get in, and still has ${stored}. The next holder of that name would get them.`,
    ...(otherGateways.length > 0 ? [sharingText(otherGateways)] : []),
    ...(isNoted
      ? []
      : ["codemode cannot tell whether this is a caller of another gateway that uses this store."]),
    `To delete them, run this with the gateway's config: ${removeCommand(name)}`,
  ].join(" ");
}
