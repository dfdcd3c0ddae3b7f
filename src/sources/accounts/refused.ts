import type { Entry } from "../../core/caller-values.ts";
import type { Config } from "../../core/config.ts";
import type { Vault } from "../../core/store.ts";
import { AccountStore, allAccounts } from "../../state/accounts.ts";
import type { UsedAccount } from "./account-health.ts";

export interface RefusedAccount {
  server: string;
  /** Left out for the single user. */
  caller?: string;
  at: string;
}

/** The accounts whose last use was refused, on any replica. */
export async function refusedAccounts(config: Config, vault: Vault): Promise<RefusedAccount[]> {
  const { secretKeys } = config.settings.http;
  const entries: Entry[] = [...config.servers, ...(config.apis ?? [])].filter((entry) => entry.credentials);
  if (entries.length === 0 || !secretKeys?.length) return [];
  const refused: RefusedAccount[] = [];
  for (const { key, account } of await allAccounts(vault, secretKeys)) {
    const { lastUse } = account as UsedAccount;
    if (lastUse?.state !== "refused") continue;
    const { caller, at } = lastUse;
    // An account stays in the store when its entry is removed or pointed elsewhere.
    const entry = entries.find((each) => new AccountStore(vault, () => secretKeys, caller, each).key === key);
    if (entry) refused.push({ server: entry.name, caller, at: new Date(at).toISOString() });
  }
  return refused;
}
