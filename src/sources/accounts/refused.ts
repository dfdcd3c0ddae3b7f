import { personalEntries } from "../../core/caller-values.ts";
import type { Config } from "../../core/config.ts";
import type { Vault } from "../../core/store.ts";
import { ACCOUNT_PREFIX, accountKey, labelOf, unseal } from "../../state/accounts.ts";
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
  const entries = personalEntries(config);
  if (entries.length === 0 || !secretKeys?.length) return [];
  return (await vault.entries(ACCOUNT_PREFIX)).flatMap(([key, text]) => {
    const { lastUse } = unseal<UsedAccount>(text, key, secretKeys) ?? {};
    if (lastUse?.state !== "refused") return [];
    const caller = labelOf(text)?.caller;
    // An account stays in the store when its entry is removed or pointed elsewhere.
    const entry = entries.find((each) => accountKey(caller, each) === key);
    return entry ? { server: entry.name, caller, at: new Date(lastUse.at).toISOString() } : [];
  });
}
