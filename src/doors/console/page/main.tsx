import { type JSX, render } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { QuestionHead, SessionView } from "../views.ts";
import { Accounts } from "./accounts.tsx";
import { useAction, useLive } from "./api.ts";
import { Approvals } from "./approvals.tsx";
import { ConfigProblems } from "./config-problems.tsx";
import { onKey } from "./keys.ts";
import { sayGoodbye } from "./leaving.ts";
import { Empty, Problem } from "./parts.tsx";
import { type Route, useRoute } from "./route.ts";
import { Run } from "./run.tsx";
import { Runs } from "./runs.tsx";
import { checkSignIn, signOut, type SignInState, watchSignIn } from "./session.ts";
import { arrive, SignIn } from "./sign-in.tsx";
import { Tools } from "./tools.tsx";
import "./base.css";
import "./pages.css";

const TITLES: Record<string, string> = {
  approvals: "Approvals",
  runs: "Runs",
  tools: "Tools",
  accounts: "Accounts",
};

function App({ state, problem }: { state: SignInState; problem?: Error }): JSX.Element | null {
  if (state.kind === "leaving") return null;
  if (state.kind === "signed in") return <Console {...state.view} problem={problem} />;
  if (state.kind !== "unknown") return <SignIn state={state} problem={problem} />;
  return (
    <main>
      <Problem error={state.error} />
    </main>
  );
}

function Console(props: SessionView & { problem?: Error }): JSX.Element {
  const { name, problem } = props;
  const route = useRoute();
  const waiting = useLive<QuestionHead[]>("questions");
  const amount = waiting.data?.filter(({ mayAnswer }) => mayAnswer).length ?? 0;
  const place = `${route.page}/${route.item}`;
  const firstPlace = useRef(place).current;
  const main = useRef<HTMLElement>(null);

  useEffect(
    () =>
      void (document.title = `${amount > 0 ? `(${amount}) ` : ""}${TITLES[route.page] ?? "Not found"} · codemode`),
  );
  useEffect(() => main.current?.focus({ preventScroll: true }), [place]);
  const leaving = useAction();
  const leave = (): void =>
    leaving.run(() =>
      signOut().catch((error: Error) => {
        throw new Error(`Signing out failed, so you are still signed in. ${error.message}`);
      }),
    );

  const pageOf = ({ page, item }: Route): JSX.Element => {
    if (page === "approvals") return <Approvals waiting={waiting} run={item} />;
    if (page === "runs") return item ? <Run id={item} /> : <Runs />;
    if (page === "tools") return <Tools />;
    if (page === "accounts") return <Accounts wanted={item} />;
    return <Empty title="There is no such page">Choose one of the four above.</Empty>;
  };
  return (
    <>
      <header class="top">
        <strong>
          <img src="console/icon.svg" alt="" /> codemode
        </strong>
        <nav aria-label="Pages">
          {Object.entries(TITLES).map(([page, title]) => (
            <a href={`#/${page}`} aria-current={page === route.page ? "page" : undefined}>
              {title} {page === "approvals" && amount > 0 && <span class="badge wait">{amount}</span>}
            </a>
          ))}
        </nav>
        <span class="viewer">
          <span class="quiet">{name}</span>{" "}
          <button onClick={leave} disabled={leaving.isBusy}>
            {leaving.isBusy ? "Signing out…" : "Sign out"}
          </button>
        </span>
      </header>
      <main key={place} ref={main} tabIndex={-1}>
        <Problem error={leaving.error} />
        <ConfigProblems page={route.page} />
        <Problem error={place === firstPlace ? problem : undefined} />
        {pageOf(route)}
      </main>
      <footer class="quiet">
        <kbd>g</kbd> then <kbd>a</kbd> <kbd>r</kbd> <kbd>t</kbd> <kbd>c</kbd> opens a page · <kbd>j</kbd>{" "}
        <kbd>k</kbd> move · <kbd>/</kbd> searches
      </footer>
    </>
  );
}

addEventListener("keydown", onKey);
addEventListener("pagehide", sayGoodbye);
// A link that is pasted into an open tab changes only the fragment, which does not load the page again.
addEventListener("hashchange", () => location.hash.startsWith("#/link/") && location.reload());
let problem = (await arrive().catch((error: Error) => error)) ?? undefined;
await checkSignIn();
watchSignIn((state) => {
  render(<App state={state} problem={problem} />, document.body);
  // What went wrong on arrival is old news after the next change.
  if (state.kind !== "unknown") problem = undefined;
});
