import type { JSX } from "preact";
import type { QuestionHead } from "../views.ts";
import type { Loaded } from "./api.ts";
import { Ending } from "./outcome.tsx";
import { Empty, Problem } from "./parts.tsx";
import { Card, useShown } from "./question.tsx";

/** With `run`, only that run's questions are shown. */
export function Approvals({ waiting, run }: { waiting: Loaded<QuestionHead[]>; run?: string }): JSX.Element {
  const shown = useShown(waiting.data?.filter((head) => [undefined, head.run, head.job].includes(run)));
  return (
    <>
      <h1>Approvals</h1>
      <Problem error={waiting.error} />
      {shown.map((head) => (
        <Card key={head.id} head={head} onAnswer={waiting.reload} />
      ))}
      {waiting.data &&
        shown.length === 0 &&
        (run ? (
          <Empty title="This run does not wait for you">
            <Ending run={run} otherwise="It may have been answered, have expired, or be someone else's." />{" "}
            <a href={`#/runs/${encodeURIComponent(run)}`}>See the run</a>, or{" "}
            <a href="#/approvals">all approvals</a>.
          </Empty>
        ) : (
          <Empty title="Nothing waits for you">
            A script's writes appear here before they are sent, when it is run with <code>plan: true</code> or
            meets an <code>ask</code> rule.
          </Empty>
        ))}
    </>
  );
}
