import { type JSX, render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { QuestionHead, SessionView } from "../views.ts";
import { Accounts } from "./accounts.tsx";
import { api, setSession, useLive } from "./api.ts";
import { Approvals } from "./approvals.tsx";
import { onKey } from "./keys.ts";
import { Empty, Problem } from "./parts.tsx";
import { type Route, useRoute } from "./route.ts";
import { Run } from "./run.tsx";
import { Runs } from "./runs.tsx";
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

function App({ problem: first }: { problem?: Error }): JSX.Element {
  const { data: session, error, reload } = useLive<SessionView>("session", () => false);
  const [problem, setProblem] = useState(first);
  const refresh = (): void => {
    setProblem(undefined);
    reload();
  };
  if (error?.status === 401) return <SignIn problem={problem} onSignIn={refresh} />;
  if (session) return <Console {...session} problem={problem} onStale={refresh} />;
  return (
    <main>
      <Problem error={error} />
    </main>
  );
}

function Console(props: SessionView & { problem?: Error; onStale(): void }): JSX.Element {
  const { name, seesAllRuns, problem, onStale } = props;
  const route = useRoute();
  const waiting = useLive<QuestionHead[]>("questions");
  const amount = waiting.data?.length ?? 0;
  const place = `${route.page}/${route.item}`;
  const firstPlace = useRef(place).current;
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    if (waiting.error?.status === 401) onStale();
  }, [waiting.error?.status]);
  useEffect(
    () =>
      void (document.title = `${amount > 0 ? `(${amount}) ` : ""}${TITLES[route.page] ?? "Not found"} · codemode`),
  );
  useEffect(() => main.current?.focus({ preventScroll: true }), [place]);
  const signOut = (): void =>
    void api("sign-out", {})
      .catch(() => {})
      .then(() => setSession(undefined))
      .then(onStale);

  const pageOf = ({ page, item }: Route): JSX.Element => {
    if (page === "approvals") return <Approvals waiting={waiting} run={item} />;
    if (page === "runs") return item ? <Run id={item} /> : <Runs showsCallers={seesAllRuns} />;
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
          <span class="quiet">{name}</span> <button onClick={signOut}>Sign out</button>
        </span>
      </header>
      <main key={place} ref={main} tabIndex={-1}>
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
// A link that is pasted into an open tab changes only the fragment, which does not load the page again.
addEventListener("hashchange", () => location.hash.startsWith("#/link/") && location.reload());
const problem = await arrive().catch((error: Error) => error);
render(<App problem={problem ?? undefined} />, document.body);
