/** A gateway that has not saved a run for this long has lost it. */
export const LEASE_MS = 10_000;
/** How often a gateway saves each run that it holds. */
export const RENEW_MS = LEASE_MS / 5;

/** "durably" survives a power cut. "soon" returns at once, and is written within a moment. */
export type Urgency = "durably" | "now" | "soon";

/** Texts by key, which all gateways of a store share: callers' sealed accounts, sign-ins, exceptions and pins. */
export interface Vault {
  read(key: string): Promise<string | undefined>;
  write(key: string, text: string, lifeMs?: number): Promise<void>;
  /** Removes the text and gives it. Of two who ask at once, one gets it. */
  take(key: string): Promise<string | undefined>;
  keys(prefix: string): Promise<string[]>;
  entries(prefix: string): Promise<[key: string, text: string][]>;
  /** Runs `work` while no other gateway does under this key. */
  exclusively<T>(key: string, work: () => Promise<T>): Promise<T>;
}

/** A session's variables as they were after one run. Only a sandbox can read the bytes. */
export interface Variables {
  run: string;
  bytes: Uint8Array;
}
