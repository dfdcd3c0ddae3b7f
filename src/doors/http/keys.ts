import { messageOf } from "../../platform/errors.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { required, resealAccounts } from "../../state/accounts.ts";

/** Keeps the stored accounts sealed with the first of `http.secretKeys`, until the result is called. */
export function followKeys(gateway: Gateway): () => void {
  let known: string | undefined;
  const reseal = async (): Promise<void> => {
    const { config, settings, store, log } = gateway;
    const { secretKeys } = settings.http;
    const isUsed = [...config.servers, ...(config.apis ?? [])].some(({ credentials }) => credentials);
    if (!(isUsed || secretKeys) || known === String(secretKeys)) return;
    known = String(secretKeys);
    log("info", "keys", await resealAccounts(store.vault, required(secretKeys)));
  };
  const look = (): void => void reseal().catch((error: unknown) => gateway.log("error", messageOf(error)));
  gateway.listeners.add(look);
  look();
  return () => gateway.listeners.delete(look);
}
