// The line of a card that says how its question ended.
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { QuestionHead } from "../views.ts";

/** The page knows only that the question has left this person's list. It may still wait for someone else. */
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
      {told ?? (!head.isWaiting && GONE)}
      {told && !isOnRunPage && <OnToRun run={head.run} />}
    </p>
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
