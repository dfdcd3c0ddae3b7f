// The command's side of a removal: it writes the name into the record, and waits until every gateway has enforced that.
import { setTimeout as sleep } from "node:timers/promises";
import { CodemodeError } from "../../core/errors.ts";
import { LEASE_MS } from "../../core/store.ts";
import type { RunStore } from "../store.ts";
import { editRemovals, lastNameRemovalAt, nameKey, parseRemovals } from "./record.ts";

const POLL_MS = 25;
/** A gateway that has died stops counting after one lease. One that lives confirms well within two. */
const CONFIRM_TIMEOUT_MS = 2 * LEASE_MS;

/**
 * Has every gateway on the store stop this caller's runs, forget their sessions, and refuse the JWTs that they have
 * now. `erase` is called once all have done so, and none lets the caller in until it has ended. So nothing that it
 * deletes is saved again.
 */
export async function removeCaller<T>(store: RunStore, name: string, erase: () => Promise<T>): Promise<T> {
  try {
    await tellGateways(store, name, { isErasing: true });
    return await erase();
  } finally {
    await tellGateways(store, name, { isErasing: false });
  }
}

/** A JWT tells its time of issue in whole seconds, so one from the second of a removal is refused. This waits that out. */
export async function untilNewJwtsCount(store: RunStore, name: string): Promise<void> {
  const { text, now } = await store.removals.read();
  const at = parseRemovals(text).names[nameKey(name)]?.at ?? 0;
  const nextSecond = (Math.floor(at / 1000) + 1) * 1000;
  // A timer may fire a little early, and the store's clock may have been set back.
  if (now < nextSecond) await sleep(Math.min(nextSecond - now, 1000) + POLL_MS);
}

async function tellGateways(
  store: RunStore,
  name: string,
  { isErasing }: { isErasing: boolean },
): Promise<void> {
  const recorded = await editRemovals(store, (removals, now) => {
    // Gateways confirm by this time, so it must rise even if the clock does not.
    const at = Math.max(Math.ceil(now), lastNameRemovalAt(removals) + 1);
    removals.names[nameKey(name)] = { at, isErasing };
  });
  await untilConfirmed(store, lastNameRemovalAt(recorded));
}

async function untilConfirmed(store: RunStore, at: number): Promise<void> {
  const endMs = performance.now() + CONFIRM_TIMEOUT_MS;
  while ((await store.removals.confirmed()).some((confirmed) => confirmed < at)) {
    if (performance.now() > endMs) {
      const message = "A gateway has not confirmed that it let go of this caller.";
      throw new CodemodeError("store", `${message} See its log, and then run this again.`);
    }
    await sleep(POLL_MS);
  }
}
