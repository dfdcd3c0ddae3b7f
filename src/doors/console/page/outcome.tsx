// The line of a card that says how its question ended.
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { EndingView } from "../inquiry-views.ts";
import type { QuestionHead } from "../views.ts";
import { useLive } from "./api.ts";
import { Time } from "./parts.tsx";
import { withQuery } from "./route.ts";

/** For a question of which the gateway tells this person nothing more. It may still wait for someone else. */
const GONE =
  "This no longer waits for you. It was answered elsewhere, has expired or was stopped, or your role has changed.";

export type Shown = QuestionHead & { isWaiting: boolean };

/** Sends an answer. Once the gateway has taken it, the card says `told`. */
export type Answerer = (answer: object, told: string) => void;

/** `told` is set where the question was answered on this card. */
export function Outcome(props: { head: Shown; told?: string; isOnRunPage?: boolean }): JSX.Element {
  const { head, told, isOnRunPage } = props;
  return (
    <p role="status" class="outcome">
      {told ?? (!head.isWaiting && <Ending run={head.job} question={head.id} otherwise={GONE} />)}
      {told && !isOnRunPage && <OnToRun run={head.run} />}
    </p>
  );
}

/** How the question with this id has ended, or else the run's last one. */
export function Ending(props: { run: string; question?: string; otherwise: string }): ComponentChildren {
  const { run, question, otherwise } = props;
  const path = withQuery(`runs/${encodeURIComponent(run)}/ending`, { question });
  const { data, error } = useLive<Partial<EndingView>>(path, ({ mayChange }) => mayChange === true);
  if (!data?.text) return (data ?? error) && otherwise;
  return (
    <>
      {data.text}
      {data.at !== undefined && (
        <>
          {" "}
          That was <Time at={data.at} />.
        </>
      )}
    </>
  );
}

/** Adds what the run's own caller may have to do next. */
export function withNextStep(told: string, { isOwn }: QuestionHead): string {
  return isOwn ? `${told} If your assistant has stopped, tell it to go on.` : told;
}

/** It takes the focus from the button that has just gone. */
function OnToRun({ run }: { run: string }): JSX.Element {
  const link = useRef<HTMLAnchorElement>(null);
  useEffect(() => link.current?.focus(), []);
  return (
    <>
      {" "}
      <a ref={link} href={`#/runs/${run}`}>
        Follow the run
      </a>
    </>
  );
}
