import { messageOf } from "../../platform/errors.ts";
import type { Remote } from "../../core/remote.ts";
import type { LoginKeeper, Tokens } from "../../core/login.ts";
import { DeliveryError } from "../delivery-error.ts";

/** The token of the server's login, refreshed first if it has expired or is the one that was `refused`. */
export async function accessToken(
  remote: Remote,
  store: LoginKeeper,
  refused?: string,
): Promise<string | undefined> {
  const needsRefresh = (stored: Tokens | undefined): boolean =>
    stored?.tokens.refresh_token !== undefined &&
    (stored.tokens.access_token === refused || (stored.expiresAt ?? Infinity) <= Date.now());
  try {
    const stored = (await store.read()).grant;
    if (!needsRefresh(stored)) return stored?.tokens.access_token;
    const { refreshed } = await import("./refresh.ts");
    // A refresh token may work only once, so check again under the lock: another process may have used it.
    await store.update(async (login) =>
      login.grant && needsRefresh(login.grant)
        ? { ...login, grant: await refreshed(login.grant, remote) }
        : undefined,
    );
    return (await store.read()).grant?.tokens.access_token;
  } catch (error) {
    throw new DeliveryError(
      `could not use its login: ${messageOf(error)}`,
      { mayHaveRun: false },
      { cause: error },
    );
  }
}
