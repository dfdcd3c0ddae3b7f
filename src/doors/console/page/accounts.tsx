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
  const { server, fields, isConnected, connectedAt, fault, key, outage } = account;
  const isRefused = key?.state === "refused";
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
            <Badge word={wordFor(account)} />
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
      {(isConnected || isRefused) && <KeyState use={key} />}
      {fault && <p class="notice">The stored {fault}.</p>}
      {outage?.at && (
        <p class="problem">
          The server was {outage.state === "failed" ? "down" : "unreachable"} <Time at={outage.at} />.{" "}
          <a href="#/tools">Tools</a> has the cause.
        </p>
      )}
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
            <button class={isConnected && !isRefused ? undefined : "primary"}>
              {isConnected || isRefused ? "Connect again" : "Connect"}
            </button>
            {(isConnected || isRefused || fault) && (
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

function wordFor({ isConnected, key }: AccountView): string {
  if (key?.state === "refused") return "refused";
  if (!isConnected) return "not connected";
  return key?.state === "ready" && !key.isToolError ? "answered" : "connected";
}

/** A server may report a wrong key as an error of the tool's, or even as a result. So no sentence says that it works. */
function KeyState({ use }: { use: AccountView["key"] }): JSX.Element {
  if (!use?.at)
    return <p>No call has used this account yet, so it is not known whether the server takes it.</p>;
  const time = <Time at={use.at} />;
  if (use.state === "refused")
    return (
      <>
        <p>This account was refused {time}.</p>
        <pre class="problem">{use.reason}</pre>
      </>
    );
  if (use.isToolError)
    return (
      <p>
        Your last call, {time}, ended in an error, which <a href="#/runs">its run</a> shows. If that error is
        about your key, connect again.
      </p>
    );
  return (
    <p>
      The server answered your last {use.use === "call" ? "call" : "request"} {time}.
    </p>
  );
}
