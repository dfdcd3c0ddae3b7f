import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { AccountView } from "../views.ts";
import { api, useAction, useLive } from "./api.ts";
import { Badge, Empty, Form, Problem, Time } from "./parts.tsx";

/** The account at `wanted` comes first. */
export function Accounts({ wanted }: { wanted?: string }): JSX.Element {
  const { data, error, reload } = useLive<AccountView[]>("accounts");
  const accounts = data?.toSorted((a, b) => Number(b.server === wanted) - Number(a.server === wanted));
  return (
    <>
      <h1>Accounts</h1>
      <Problem error={error} />
      {accounts?.map((account) => (
        <Account key={account.server} account={account} onChange={reload} />
      ))}
      {accounts?.length === 0 && (
        <Empty title="No server needs your own account">
          A server or API appears here when its entry has <code>"credentials": "caller"</code>.
        </Empty>
      )}
    </>
  );
}

function Account({ account, onChange }: { account: AccountView; onChange(): void }): JSX.Element {
  const { server, fields, isConnected, connectedAt } = account;
  const action = useAction();
  // A new key empties the fields, so that a secret does not stay on the page.
  const [saves, setSaves] = useState(0);
  const connect = (data: FormData): void =>
    action.run(async () => {
      if (fields.length === 0) return location.assign(await api<string>("accounts/begin", { server }));
      await api("accounts/values", { server, values: Object.fromEntries(data) });
      setSaves(saves + 1);
      onChange();
    });
  const disconnect = (): void => action.run(() => api("accounts/disconnect", { server }).then(onChange));
  return (
    <section class="card" aria-label={server} data-stop tabIndex={-1}>
      <header>
        <h2>
          {server}{" "}
          <span role="status">
            <Badge word={isConnected ? "connected" : "not connected"} />
          </span>
        </h2>
        {isConnected && connectedAt && (
          <p class="quiet">
            Connected <Time at={connectedAt} />
          </p>
        )}
      </header>
      <p class="quiet">
        Your scripts act as you at {server}. What you give here is stored encrypted, and sent only there.
      </p>
      <Problem error={action.error} />
      <fieldset disabled={action.isBusy}>
        <Form key={saves} onSend={connect}>
          {fields.map((name) => (
            <label>
              <span>{name}</span>
              <input type="password" name={name} required autocomplete="off" />
            </label>
          ))}
          <div class="buttons">
            <button class={isConnected ? undefined : "primary"}>
              {isConnected ? "Connect again" : "Connect"}
            </button>
            {isConnected && (
              <button type="button" onClick={disconnect}>
                Disconnect
              </button>
            )}
          </div>
        </Form>
      </fieldset>
    </section>
  );
}
