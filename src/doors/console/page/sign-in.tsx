import type { JSX } from "preact";
import type { SignInMethod } from "../views.ts";
import { api, setSession, useAction, useLive } from "./api.ts";
import { Form, Problem } from "./parts.tsx";
import { currentRoute } from "./route.ts";

const BEGUN_KEY = "codemode.sign-in";

export function SignIn({ problem, onSignIn }: { problem?: Error; onSignIn(): void }): JSX.Element {
  const { data: methods, error } = useLive<SignInMethod[]>("sign-in", () => false);
  const action = useAction();
  const withToken = (data: FormData): void =>
    action.run(async () => {
      setSession(await api<string>("sign-in/token", { token: data.get("token") }));
      onSignIn();
    });
  const withProvider = (): void =>
    action.run(async () => {
      const begun = await api<{ page: string }>("sign-in/begin", {});
      sessionStorage.setItem(BEGUN_KEY, JSON.stringify({ ...begun, hash: location.hash }));
      location.assign(begun.page);
    });
  return (
    <main class="card sign-in">
      <h1>Sign in to codemode</h1>
      <Problem error={action.error ?? problem ?? error} />
      {methods?.includes("link") && (
        <p>
          Open the newest link that codemode has printed in its terminal or log. Each link signs one browser
          in.
        </p>
      )}
      {methods?.includes("oidc") && (
        <p>
          <button class="primary" onClick={withProvider}>
            Sign in with your organization
          </button>
        </p>
      )}
      {methods?.includes("token") && (
        <Form onSend={withToken}>
          <label>
            <span>Your token for this gateway</span>
            <input type="password" name="token" required autocomplete="current-password" />
          </label>
          <button class={methods.length === 1 ? "primary" : undefined} disabled={action.isBusy}>
            Sign in
          </button>
        </Form>
      )}
    </main>
  );
}

/** Deals with an address that carries a secret: a one-time link, or a provider's answer. Leaves a plain one behind. */
export async function arrive(): Promise<void> {
  const { page, item, query } = currentRoute();
  const show = (hash: string): void => history.replaceState(null, "", hash || "#/");
  if (page === "link") {
    show("#/approvals");
    setSession(await api<string>("sign-in/link", { code: item }));
  } else if (page === "callback") {
    const begun = JSON.parse(sessionStorage.getItem(BEGUN_KEY) ?? "{}");
    if (begun.state !== query.get("state")) {
      show("#/accounts");
      return show(
        `#/accounts/${encodeURIComponent(await api<string>("accounts/complete", { query: String(query) }))}`,
      );
    }
    sessionStorage.removeItem(BEGUN_KEY);
    show(begun.hash);
    if (query.has("error"))
      throw new Error(`The identity provider refused the sign-in (${query.get("error")}). Try again.`);
    setSession(await api<string>("sign-in/complete", { ...begun, code: query.get("code") }));
  }
}
