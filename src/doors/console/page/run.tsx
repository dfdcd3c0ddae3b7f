import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { count } from "../../../platform/text.ts";
import { callFacts, whatItDid } from "../../present/text.ts";
import type { TryView } from "../../present/views.ts";
import type { CallLine, RunDetail } from "../views.ts";
import { api, useAction, useLive } from "./api.ts";
import { Code } from "./code.tsx";
import { Badge, Problem, Time, toneOf } from "./parts.tsx";
import { Card, useShown } from "./question.tsx";
import { Value } from "./value.tsx";

/** Past this many calls, the reads that went well are folded away, so that the writes stand out. */
const MANY_CALLS = 100;
/** Past this many, so are the writes that have not gone wrong. The page draws its calls again each second. */
const MOST_CALLS = 500;

/** Any other job may yet be retried. */
const mayChange = ({ status }: RunDetail): boolean => status !== "done";

export function Run({ id }: { id: string }): JSX.Element {
  const path = `runs/${encodeURIComponent(id)}`;
  const { data, error, reload } = useLive<RunDetail>(path, mayChange);
  // A viewer who may no longer open the run does not keep its last picture.
  const job = error?.status === 404 ? undefined : data;
  const questions = useShown(job?.waiting);
  const action = useAction();
  const stop = (): void => action.run(() => api(`${path}/cancel`, {}).then(reload));
  return (
    <>
      <div class="heading">
        <h1>Run {job?.id ?? id}</h1>
        <span role="status">{job && <Badge word={job.status} />}</span>
        {job?.mayCancel && (
          <button disabled={action.isBusy} onClick={stop}>
            Stop the run
          </button>
        )}
      </div>
      <Problem error={action.error ?? error} />
      {job && (
        <>
          <p class="message">
            {job.caller && `${job.caller} · `}
            {whatItDid(job)}
          </p>
          {questions.map((head) => (
            <Card key={head.id} head={head} isOnRunPage onAnswer={reload} />
          ))}
          {job.status === "parked" && job.waiting.length === 0 && (
            <p class="notice">This run waits for an answer from {job.caller ?? "its user"}.</p>
          )}
          {job.tries.map((each) => (
            <Try key={each.id} run={each} calls={job.calls.filter(({ run }) => run === each.id)} />
          ))}
        </>
      )}
    </>
  );
}

function Try({ run, calls }: { run: TryView; calls: CallLine[] }): JSX.Element {
  const { id, attempt, status, session, time, code, printed = "", value, traceback, notes = [] } = run;
  const [showsAll, setShowsAll] = useState(false);
  const isFolded = !showsAll && calls.length > MANY_CALLS;
  const unfolded = isFolded ? calls.filter(({ isWrite, state }) => isWrite || state !== "done") : calls;
  const shown = unfolded.filter(
    ({ state }, at) => showsAll || at < MOST_CALLS || toneOf(state) === "bad" || state === "unknown",
  );
  const output = [printed.trimEnd(), value].filter(Boolean).join("\n");
  return (
    <section class="try">
      <h2>
        Try {attempt} <Badge word={status} />
      </h2>
      <p class="quiet">
        {id} · session {session} · started <Time at={time} />
      </p>
      <Code text={code} />
      {calls.length > 0 && <h3>{count(calls.length, "call")}</h3>}
      {shown.length > 0 && <Timeline calls={shown} nowMs={Date.now() - Date.parse(time)} />}
      {shown.length < calls.length && (
        <button onClick={() => setShowsAll(true)}>
          Show the{" "}
          {count(calls.length - shown.length, shown.length < unfolded.length ? "other call" : "read")} too
        </button>
      )}
      {(output || traceback || notes.length > 0) && <h3>Reply</h3>}
      {output && <pre>{output}</pre>}
      {traceback && <pre class="problem">{traceback}</pre>}
      {notes.map((note) => (
        <p class="quiet message">{note}</p>
      ))}
    </section>
  );
}

function Timeline({ calls, nowMs }: { calls: CallLine[]; nowMs: number }): JSX.Element {
  const endOf = ({ state, atMs = 0, ms }: CallLine): number =>
    state === "sent" ? Math.max(nowMs, atMs) : atMs + (ms ?? 0);
  const startMs = calls.reduce((least, { atMs = Infinity }) => Math.min(least, atMs), Infinity);
  const spanMs = calls.reduce((most, call) => Math.max(most, endOf(call)), 0) - startMs || 1;
  const share = (ms: number): string => `${(100 * ms) / spanMs}%`;
  return (
    <ol class="card list">
      {calls.map((call) => (
        <li key={call.id}>
          <details>
            <summary class="call" data-stop>
              <span>
                <span class="quiet">#{call.id}</span> <code>{call.tool}</code>{" "}
                {call.isWrite && <span class="quiet">write</span>}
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
            <p class="quiet">{callFacts(call)}</p>
            <pre>
              {call.arguments === undefined ? (
                "Its arguments were too large to keep."
              ) : (
                <Value json={call.arguments} isWhole />
              )}
            </pre>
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
