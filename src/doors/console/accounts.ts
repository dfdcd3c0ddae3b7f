import { healthAfter } from "../../core/health.ts";
import { type Desk, forShowing } from "./desk.ts";
import type { AccountView } from "./views.ts";

/** Adds to each of the viewer's accounts what its last use showed of the key. */
export function withKeyHealth(desk: Desk, accounts: AccountView[]): Promise<AccountView[]> {
  const { registry } = desk.gateway.generation.of(desk.viewer.name);
  return Promise.all(
    accounts.map(async (account) => {
      const { key, last } = (await registry.source(account.server)?.lastUses?.()) ?? {};
      const isServerDown = last?.state === "failed" || last?.state === "unreachable";
      const uses = {
        ...(key && { key: { ...healthAfter(key), isToolError: key.isToolError } }),
        ...(isServerDown && { outage: healthAfter(last) }),
      };
      return { ...account, ...forShowing(desk, uses) };
    }),
  );
}
