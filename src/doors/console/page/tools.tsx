import type { JSX } from "preact";
import { isDown } from "../../../core/health.ts";
import { count } from "../../../platform/text.ts";
import type { SourceView } from "../views.ts";
import { api, useAction, useLive } from "./api.ts";
import { LastUse } from "./last-use.tsx";
import { Badge, Empty, Problem, Search } from "./parts.tsx";
import { currentRoute, withQuery } from "./route.ts";
import { Rule } from "./rule.tsx";

export function Tools(): JSX.Element {
  const search = currentRoute().query.get("search") ?? "";
  const { data, error, reload } = useLive<SourceView[]>(withQuery("sources", { search }));
  const isOpen = search !== "" || data?.length === 1;
  return (
    <>
      <div class="heading">
        <h1>Tools</h1>
        <Search label="Search tools" value={search} />
      </div>
      <Problem error={error} />
      {data?.map((source) => (
        <Source key={source.name} {...source} isOpen={isOpen} onCheck={reload} />
      ))}
      {data?.length === 0 &&
        (search ? (
          <Empty title="No tool matches">Try fewer words, or the name of a server.</Empty>
        ) : (
          <Empty title="No servers yet">
            Add one with <code>codemode add</code>, or take over a host's with <code>codemode init</code>.
          </Empty>
        ))}
    </>
  );
}

function Source(props: SourceView & { isOpen: boolean; onCheck(): void }): JSX.Element {
  const { name, tools, toolCount, isOpen, onCheck } = props;
  const { state, reason, use, at, by, elsewhere, mayCheck, isOwnKeyRefused } = props;
  const action = useAction();
  const check = (): void => action.run(() => api("sources/check", { server: name }).then(onCheck));
  return (
    <section class="card" data-stop tabIndex={-1}>
      <header>
        <h2>
          {name} <Badge word={state} />
        </h2>
        {(state === "needs your account" || isOwnKeyRefused) && (
          <a href={`#/accounts/${encodeURIComponent(name)}`}>
            Connect your account{isOwnKeyRefused && " again"}
          </a>
        )}
        {mayCheck && state !== "starting" && (
          <button disabled={action.isBusy} onClick={check}>
            {isDown(state) ? "Try again" : "Try it"}
          </button>
        )}
      </header>
      <LastUse use={use} at={at} by={by} />
      {reason && (isDown(state) ? <pre class="problem">{reason}</pre> : <p class="quiet">{reason}</p>)}
      {state === "refused" && use === "call" && (
        <p class="quiet">
          Some servers look at the key only in a call. Such a server stays refused until a call works.
        </p>
      )}
      {elsewhere && (
        <>
          <LastUse {...elsewhere} by="another gateway" />
          <pre class="problem">{elsewhere.reason}</pre>
        </>
      )}
      <Problem error={action.error} />
      {tools.length > 0 && (
        <details open={isOpen || undefined}>
          <summary class="quiet">{count(toolCount, "tool")}</summary>
          <ul class="list">
            {tools.map((tool) => (
              <li key={tool.name} class="tool">
                <div>
                  <code>{tool.name}</code> <Badge word={tool.effect} />
                  <p class="quiet">{tool.summary}</p>
                </div>
                <Rule {...tool} />
              </li>
            ))}
          </ul>{" "}
          {toolCount > tools.length && (
            <p class="quiet">Search to find the other {count(toolCount - tools.length, "tool")}.</p>
          )}
        </details>
      )}
    </section>
  );
}
