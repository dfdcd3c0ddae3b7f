// Deletes what a name has stored. Every gateway has let go of the name by then, so nothing is saved back.
import { disownEarlierShapes } from "../../catalog/discovery/shape-store.ts";
import type { Config } from "../../core/config.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { nameKey } from "../../ledger/removals/record.ts";
import { removeCaller } from "../../ledger/removals/remove-caller.ts";
import type { RunStore } from "../../ledger/store.ts";
import { messageOf } from "../../platform/errors.ts";
import { disownUnlabelled } from "../../state/accounts.ts";
import { type Counts, countsOf, type Held, type KnownCaller, takeInventory } from "./inventory.ts";
import { Roster } from "./roster.ts";

export interface Erased {
  deleted: Counts;
  /** Why some things are still there. */
  failures: string[];
}

/** Stops the caller on every gateway, and deletes all that this process can reach. */
export function eraseCaller(config: Config, store: RunStore, listed: KnownCaller): Promise<Erased> {
  const { name } = listed;
  return removeCaller(store, name, async () => {
    await disownUnlabelled(store.vault, name);
    disownEarlierShapes(name);
    // Their runs may have stored more while they were stopped.
    const { callers } = await takeInventory(config, store, name);
    const { holdings = [], notes = [] } = callers.find((caller) => caller.name === name) ?? {};
    const failures = await removeAll(holdings);
    // After a failure the notes stay, since the next try needs them to find a workspace.
    if (failures.size === 0) for (const note of notes) await new Roster(config, store).drop(note);

    // A gateway on this machine may have been first to delete some of what was listed.
    const gone = listed.holdings.filter(({ kind }) => !holdings.some((held) => held.kind === kind));
    const deleted = countsOf([...gone, ...holdings.filter((held) => !failures.has(held))]);
    return { deleted, failures: [...failures.values()] };
  });
}

/** A gateway's share of a removal, which the command cannot reach: a replica's own disk, or a store in memory. */
export async function eraseHere({ config, store, log }: Gateway, key: string): Promise<void> {
  if (store.kind === "file") return;
  const isOurs = ({ kind }: Held): boolean =>
    store.kind === "remote" ? kind.isOnDisk === true : kind.id !== "workspaces";
  try {
    const { callers } = await takeInventory(config, store);
    const caller = callers.find(({ name }) => nameKey(name) === key);
    if (!caller) return;
    disownEarlierShapes(caller.name);
    for (const failure of (await removeAll(caller.holdings.filter(isOurs))).values())
      log("error", `Some of a removed caller's data is still here: ${failure}`);
  } catch (error) {
    log("error", `A removed caller's data could not be deleted here: ${messageOf(error)}`);
  }
}

/** Goes on past what cannot be deleted, and gives each of those with its cause. */
async function removeAll(holdings: Held[]): Promise<Map<Held, string>> {
  const failures = new Map<Held, string>();
  // The kinds that record the caller's name go last, so that a command that is killed midway can be run again.
  for (const held of holdings.toReversed())
    await held.remove().catch((error: unknown) => failures.set(held, messageOf(error)));
  return failures;
}
