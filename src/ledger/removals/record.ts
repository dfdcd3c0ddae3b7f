// The store's record that access was taken away, which every team gateway on that store enforces. It holds digests, and
// never a token or a name. All its times are by the store's clock, so of two changes to one credential the newer wins.
import { sha256 } from "../../platform/digest.ts";
import type { RunStore } from "../store.ts";

const FORMAT_VERSION = 1;
/** A gateway remembers what it has read, so a change need only outlast the time that one is cut off from the store. */
const CREDENTIAL_LIFE_MS = 30 * 24 * 3_600_000;

/** An edit to some gateway's config took a credential away, or put it back. */
export interface CredentialChange {
  at: number;
  isRemoved: boolean;
}

/** `codemode callers remove` named a caller. This never expires, since a JWT from before it may last any time. */
export interface NameRemoval {
  at: number;
  /** Set while their data is being deleted. No gateway lets them in meanwhile. */
  isErasing: boolean;
}

export interface Removals {
  credentials: Record<string, CredentialChange>;
  /** By `nameKey`. */
  names: Record<string, NameRemoval>;
}

export function nameKey(name: string): string {
  return sha256(JSON.stringify(["name", name]));
}

export function parseRemovals(text: string): Removals {
  const { credentials = {}, names = {} }: Partial<Removals> = JSON.parse(text || "{}");
  return { credentials, names };
}

/** Has `edit` change the record, at the store's time `now`. Gives the record as it then is. */
export async function editRemovals(
  store: RunStore,
  edit: (removals: Removals, now: number) => void,
): Promise<Removals> {
  const { text } = await store.removals.change(({ text: before, now }) => {
    const removals = parseRemovals(before);
    edit(removals, now);
    for (const [key, { at }] of Object.entries(removals.credentials))
      if (at < now - CREDENTIAL_LIFE_MS) delete removals.credentials[key];
    return JSON.stringify({ version: FORMAT_VERSION, ...removals });
  });
  return parseRemovals(text);
}

/** The time of the newest removal of any name, or 0. */
export function lastNameRemovalAt({ names }: Removals): number {
  return Object.values(names).reduce((last, { at }) => Math.max(last, at), 0);
}
