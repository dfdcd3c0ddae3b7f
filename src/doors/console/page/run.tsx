import type { JSX } from "preact";
import type { CallLine, RunDetail } from "../views.ts";
import { api, useAction, useLive } from "./api.ts";
import { Code } from "./code.tsx";
import { Badge, count, Problem, Time, toneOf } from "./parts.tsx";

const isGoing = ({ status }: RunDetail): boolean => status === "running" || status === "parked";

export function Run({ id }: { id: string }): JSX.Element {
  const path = `runs/${encodeURIComponent(id)}`;
  const { data: run, error, reload } = useLive<RunDetail>(path, isGoing);
  const action = useAction();
  const stop = (): void => action.run(() => api(`${path}/cancel`, {}).then(reload));
  return (
    <>
      <div class="heading">
        <h1>Run {id}</h1>
        <span role="status">{run && <Badge word={run.status} />}</span>
        {run?.mayCancel && (
          <button disabled={action.isBusy} onClick={stop}>
            Stop the run
          </button>
        )}
      </div>
      <Problem error={action.error ?? error} />
      {run && <Details run={run} />}
    </>
  );
}

function Details({ run }: { run: RunDetail }): JSX.Element {
  const {
    id,
    status,
    caller,
    session,
    startedAt,
    retries,
    code,
    calls,
    callCount,
    printed,
    value,
    error,
    notes,
  } = run;
  const output = [printed.trimEnd(), value].filter(Boolean).join("\n");
  return (
    <>
      <p class="quiet">
        {caller && `${caller} · `}session {session} · started <Time at={startedAt} />
        {retries && (
          <>
            {" "}
            · a retry of <a href={`#/runs/${retries}`}>{retries}</a>
          </>
        )}
      </p>
      {status === "parked" && (
        <p class="notice">
          This run waits for an answer. <a href={`#/approvals/${id}`}>See what it asks</a>.
        </p>
      )}
      <h2>Script</h2>
      <Code text={code} />
      <h2>{callCount === 0 ? "No calls" : count(callCount, "call")}</h2>
      {callCount > calls.length && (
        <p class="quiet">
          These are the first and the latest. <code>codemode runs {id}</code> prints them all.
        </p>
      )}
      {callCount > 0 && <Timeline calls={calls} nowMs={isGoing(run) ? Date.now() - startedAt : 0} />}
      {(output || error || notes.length > 0) && <h2>Result</h2>}
      {output && <pre>{output}</pre>}
      {error && <pre class="problem">{error}</pre>}
      {notes.map((note) => (
        <p class="quiet message">{note}</p>
      ))}
    </>
  );
}

function Timeline({ calls, nowMs }: { calls: CallLine[]; nowMs: number }): JSX.Element {
  const endOf = ({ state, atMs = 0, ms }: CallLine): number =>
    state === "sent" ? Math.max(nowMs, atMs) : atMs + (ms ?? 0);
  const startMs = Math.min(...calls.map(({ atMs = Infinity }) => atMs));
  const spanMs = Math.max(...calls.map(endOf)) - startMs || 1;
  const share = (ms: number): string => `${(100 * ms) / spanMs}%`;
  return (
    <ol class="card list">
      {calls.map((call) => (
        <li key={call.id}>
          <details>
            <summary class="call" data-stop>
              <span>
                <code>{call.tool}</code> {call.isWrite && <span class="quiet">write</span>}
              </span>
              <span class="track" aria-hidden>
                {call.atMs !== undefined && (
                  <span
                    class={`bar ${toneOf(call.state)}`}
                    style={{ left: share(call.atMs - startMs), width: share(endOf(call) - call.atMs) }}
                  />
                )}
              </span>
              <span class="quiet">{call.ms !== undefined && duration(call.ms)}</span>
              <Badge word={call.state} />
            </summary>
            <pre>{call.arguments ?? "Its arguments were too large to keep."}</pre>
            {call.error && <pre class="problem">{call.error}</pre>}
          </details>
        </li>
      ))}
    </ol>
  );
}

function duration(ms: number): string {
  return ms < 1000 ? `${Math.ceil(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}
