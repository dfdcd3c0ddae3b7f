// The store's record that access was taken away, which every team gateway on that store obeys. It holds digests, and
// never a token or a name. All its times are by the store's clock, so of two words on one credential the newer wins.
import { setTimeout as sleep } from "node:timers/promises";
import { CodemodeError } from "../core/errors.ts";
import { LEASE_MS } from "../core/store.ts";
import { sha256 } from "../platform/digest.ts";
import type { RunStore } from "./store.ts";

const FORMAT_VERSION = 1;
/** A gateway remembers what it has heard, so a word need only outlast the time that one is cut off from the store. */
const CREDENTIAL_LIFE_MS = 30 * 24 * 3_600_000;
const POLL_MS = 25;
/** A gateway that has died stops counting after one lease. One that lives obeys well within two. */
const OBEY_MS = 2 * LEASE_MS;

/** An edit to some gateway's config took a credential away, or put it back. */
export interface CredentialWord {
  at: number;
  isRemoved: boolean;
}

/** `codemode callers remove` named a caller. This never expires, since a JWT from before it may last any time. */
export interface NameWord {
  at: number;
  /** Set while their data is being deleted. No gateway lets them in meanwhile. */
  isErasing: boolean;
}

export interface Removals {
  credentials: Record<string, CredentialWord>;
  /** By `nameKey`. */
  names: Record<string, NameWord>;
}

export function nameKey(name: string): string {
  return sha256(JSON.stringify(["name", name]));
}

export function removalsIn(text: string): Removals {
  const { credentials = {}, names = {} }: Partial<Removals> = JSON.parse(text || "{}");
  return { credentials, names };
}

/** Has `edit` change the record, at the store's time `now`. Gives the record as it then is. */
export async function editRemovals(
  store: RunStore,
  edit: (removals: Removals, now: number) => void,
): Promise<Removals> {
  const { text } = await store.removals.change(({ text: before, now }) => {
    const removals = removalsIn(before);
    edit(removals, now);
    for (const [key, { at }] of Object.entries(removals.credentials))
      if (at < now - CREDENTIAL_LIFE_MS) delete removals.credentials[key];
    return JSON.stringify({ version: FORMAT_VERSION, ...removals });
  });
  return removalsIn(text);
}

/** The time of the last word on any name. */
export function lastNamedAt({ names }: Removals): number {
  return Object.values(names).reduce((last, { at }) => Math.max(last, at), 0);
}

/**
 * Has every gateway on the store stop this caller's runs, forget their sessions, and refuse the JWTs that they have
 * now. `erase` is called once all have done so, and none lets the caller in until it has ended. So nothing that it
 * deletes is saved again.
 */
export async function removeCaller<T>(store: RunStore, name: string, erase: () => Promise<T>): Promise<T> {
  try {
    await tellGateways(store, name, true);
    return await erase();
  } finally {
    await tellGateways(store, name, false);
  }
}

/** A JWT tells its time of issue in whole seconds, so one from the second of a removal is refused. This waits that out. */
export async function untilNewJwtsCount(store: RunStore, name: string): Promise<void> {
  const { text, now } = await store.removals.read();
  const at = removalsIn(text).names[nameKey(name)]?.at ?? 0;
  const nextSecond = (Math.floor(at / 1000) + 1) * 1000;
  // A timer may fire a little early, and the store's clock may have been set back.
  if (now < nextSecond) await sleep(Math.min(nextSecond - now, 1000) + POLL_MS);
}

async function tellGateways(store: RunStore, name: string, isErasing: boolean): Promise<void> {
  const recorded = await editRemovals(store, (removals, now) => {
    // Gateways confirm by this time, so it must rise even if the clock does not.
    removals.names[nameKey(name)] = { at: Math.max(Math.ceil(now), lastNamedAt(removals) + 1), isErasing };
  });
  const at = lastNamedAt(recorded);
  const endMs = performance.now() + OBEY_MS;
  while ((await store.removals.confirmed()).some((confirmed) => confirmed < at)) {
    if (performance.now() > endMs) {
      const message = "A gateway has not confirmed that it let go of this caller.";
      throw new CodemodeError("store", `${message} See its log, and then run this again.`);
    }
    await sleep(POLL_MS);
  }
}
