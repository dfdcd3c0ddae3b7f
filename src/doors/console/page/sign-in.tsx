import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { SignInMethod } from "../views.ts";
import { api, useAction, useLive } from "./api.ts";
import { Form, Problem } from "./parts.tsx";
import { currentRoute } from "./route.ts";
import {
  checkSignIn,
  goOnAs,
  hasSomeoneSignedOut,
  keepSignIn,
  loadAgain,
  mustProviderAsk,
  noteProviderAsked,
  session,
  type SignInState,
} from "./session.ts";

const BEGUN_KEY = "codemode.sign-in";

export function SignIn({ state, problem }: { state: SignInState; problem?: Error }): JSX.Element {
  const { data: methods, error } = useLive<SignInMethod[]>("sign-in", () => false);
  const action = useAction();
  useEffect(() => void (document.title = "Sign in · codemode"), []);
  const withToken = (data: FormData): void =>
    action.run(async () => {
      await keepSignIn(await api<string>("sign-in/token", { token: data.get("token") }));
      loadAgain();
    });
  const withProvider = (): void =>
    action.run(async () => {
      const { page, begun } = await api<{ page: string; begun: object }>("sign-in/begin", {
        mustAsk: mustProviderAsk(),
      });
      sessionStorage.setItem(BEGUN_KEY, JSON.stringify({ ...begun, hash: location.hash }));
      location.assign(page);
    });
  return (
    <main class="card sign-in">
      <h1>Sign in to codemode</h1>
      <Change state={state} />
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

/** Says why this window no longer shows its person. */
function Change({ state }: { state: SignInState }): JSX.Element | null {
  if (state.kind !== "ended" && state.kind !== "replaced") return null;
  const gone = `${state.person ? `${state.person} is` : "You are"} no longer signed in`;
  if (state.kind === "ended")
    return (
      <p class="notice" role="alert">
        {gone}. The sign-in was ended in another window or at the gateway, or it has expired.
      </p>
    );
  const successor = state.successor || "the single user";
  return (
    <>
      <p class="notice" role="alert">
        {gone}, because {successor} has signed in to this browser. What was typed here has been dropped.
      </p>
      <p>
        <button onClick={() => goOnAs(state.successor)}>Go on as {successor}</button>
      </p>
    </>
  );
}

/** Deals with an address that carries a secret: a one-time link, or a provider's answer. Leaves a plain one behind. */
export async function arrive(): Promise<void> {
  const { page, item, query } = currentRoute();
  if (page === "link") {
    const job = query.get("job");
    showAddress(job ? `#/approvals/${encodeURIComponent(job)}` : "#/approvals");
    await keepSignIn(await api<string>("sign-in/link", { code: item }));
  } else if (page === "callback") {
    const { hash, ...begun } = JSON.parse(sessionStorage.getItem(BEGUN_KEY) ?? "{}");
    if (begun.state !== query.get("state")) return connectAccount(query);
    sessionStorage.removeItem(BEGUN_KEY);
    showAddress(hash);
    // The provider was not told to ask, so it may have answered for the person who has signed out since.
    if (!begun.askedAt && hasSomeoneSignedOut())
      throw new Error("Someone has signed out of this browser since this sign-in began. Sign in again.");
    await keepSignIn(await api<string>("sign-in/complete", { begun, query: String(query) }));
    noteProviderAsked();
  }
}

async function connectAccount(query: URLSearchParams): Promise<void> {
  showAddress("#/accounts");
  await checkSignIn();
  if (!session())
    throw new Error("This login was not used, since the sign-in that began it is not there. Log in again.");
  const server = await api<string>("accounts/complete", { query: String(query) });
  showAddress(`#/accounts/${encodeURIComponent(server)}`);
}

function showAddress(hash: string): void {
  history.replaceState(null, "", hash || "#/");
}
