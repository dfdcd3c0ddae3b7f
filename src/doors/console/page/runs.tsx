import type { JSX } from "preact";
import { RUN_STATUSES } from "../../../core/records.ts";
import { whatItDid } from "../../present/text.ts";
import type { RunsView } from "../views.ts";
import { useLive } from "./api.ts";
import { Badge, Empty, Problem, Search, Time } from "./parts.tsx";
import { currentRoute, setFilter, withQuery } from "./route.ts";

export function Runs(): JSX.Element {
  const { search = "", status = "", before } = Object.fromEntries(currentRoute().query);
  const { data, error } = useLive<RunsView>(withQuery("runs", { search, status, before }));
  return (
    <>
      <div class="heading">
        <h1>Runs</h1>
        <Search label="Search tools, values and scripts" value={search} />
        <select
          aria-label="Status"
          value={status}
          onChange={({ currentTarget }) => setFilter({ status: currentTarget.value })}
        >
          <option value="">Any status</option>
          {RUN_STATUSES.map((each) => (
            <option>{each}</option>
          ))}
        </select>
      </div>
      <Problem error={error} />
      {data?.runs.length === 0 &&
        (search || status || before ? (
          <Empty title="No run matches">Try other words, or any status.</Empty>
        ) : (
          <Empty title="No runs yet">
            Each script that your assistant runs appears here, with its calls.
          </Empty>
        ))}
      {data && data.runs.length > 0 && (
        <ul class="card list">
          {data.runs.map((run) => (
            <li key={run.id}>
              <a class="run" href={`#/runs/${run.id}`} data-stop>
                <Badge word={run.status} />
                <code>{whatItDid(run)}</code>
                <span class="quiet">
                  {data.showsCallers && run.caller && `${run.caller} · `}
                  <Time at={run.time} />
                </span>
              </a>
            </li>
          ))}
        </ul>
      )}
      <p class="buttons">
        {before && <a href={withQuery("#/runs", { search, status })}>Newest runs</a>}
        {data?.older && <a href={withQuery("#/runs", { search, status, before: data.older })}>Older runs</a>}
      </p>
    </>
  );
}
