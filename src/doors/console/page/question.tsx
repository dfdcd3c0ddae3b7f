// The card of a question that waits, on the Approvals page and on its run's page.
import type { ComponentChildren, JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { count } from "../../../platform/text.ts";
import type { AskedView, QuestionHead, QuestionView } from "../views.ts";
import { api, useAction, useLive } from "./api.ts";
import { Inquiry, InquiryForm } from "./inquiry.tsx";
import { type Answerer, Outcome, type Shown, withNextStep } from "./outcome.tsx";
import { Problem, Time } from "./parts.tsx";
import { Arguments, WriteGroup } from "./plan.tsx";

const ANY_OF = new Intl.ListFormat("en", { type: "disjunction" });

/** A card stays in its place once it has been shown, so that another never slides under the pointer. */
export function useShown(waiting: QuestionHead[] = []): Shown[] {
  const heads = useRef(new Map<string, QuestionHead>()).current;
  for (const head of waiting) heads.set(head.id, head);
  return Array.from(heads.values(), (head) => ({ ...head, isWaiting: waiting.includes(head) }));
}

export function Card(props: { head: Shown; isOnRunPage?: boolean; onAnswer(): void }): JSX.Element {
  const { head, isOnRunPage, onAnswer } = props;
  const { id, run, caller, subject, expiresAt, isWaiting, mayAnswer } = head;
  const { data, error } = useLive<QuestionView>(`questions/${id}`, () => false);
  const [outcome, setOutcome] = useState<string>();
  const action = useAction();
  const answer: Answerer = (given, told) =>
    action.run(async () => {
      await api(`questions/${id}`, given);
      setOutcome(told);
      onAnswer();
    });
  const isOpen = isWaiting && !outcome;
  return (
    <article class={isOpen && mayAnswer ? "card waits" : "card"} data-stop tabIndex={-1}>
      <header>
        <h2>{data ? titleOf(data.asked, subject) : `A run needs ${subject}`}</h2>
        <p class="quiet">
          {caller && `${caller} · `}
          {isOnRunPage ? `Run ${run}` : <a href={`#/runs/${run}`}>Run {run}</a>}
          {isOpen && expiresAt && (
            <>
              {" "}
              · expires <Time at={expiresAt} />
            </>
          )}
        </p>
      </header>
      {data && <Asked asked={data.asked} />}
      <Problem error={action.error ?? (isOpen ? error : undefined)} />
      {data && isOpen && !head.mayAccept && <p class="quiet">{whoAccepts(head, data.asked)}</p>}
      {data && isOpen && mayAnswer && (
        <fieldset disabled={action.isBusy}>
          <Choices {...head} asked={data.asked} answer={answer} />
        </fieldset>
      )}
      <Outcome head={head} told={outcome} isOnRunPage={isOnRunPage} />
    </article>
  );
}

function whoAccepts({ acceptors, isOwn }: QuestionHead, asked: AskedView): string {
  const names = ANY_OF.format(acceptors);
  if (asked.kind === "private") return `Only ${names} can see and answer this.`;
  if (acceptors.length === 0)
    return "Nobody can approve this here, since this gateway has no other approver. Ask the operator to add one.";
  return `Only ${names} can approve this.${isOwn ? " Send them this page's link." : ""}`;
}

function writesIn(asked: AskedView & { kind: "plan" }): string {
  return count(asked.groups.flatMap(({ rows }) => rows).length, "write");
}

function titleOf(asked: AskedView, subject: string): string {
  if (asked.kind === "private") return `A run needs ${subject}`;
  if (asked.kind === "plan") return `A plan of ${writesIn(asked)}`;
  return asked.kind === "call" ? `A call to ${asked.tool}` : "A question";
}

function Asked({ asked }: { asked: AskedView }): ComponentChildren {
  if (asked.kind === "private") return null;
  if (asked.kind === "call") return <Arguments pairs={asked.arguments} />;
  if (asked.kind === "plan") return asked.groups.map((group) => <WriteGroup group={group} />);
  return <Inquiry asked={asked} />;
}

function Choices({ asked, answer, ...head }: QuestionView & { answer: Answerer }): ComponentChildren {
  if (asked.kind === "private") return null;
  if (asked.kind !== "plan" && asked.kind !== "call")
    return <InquiryForm head={head} asked={asked} answer={answer} />;
  const accept = (decision: string): void =>
    answer({ action: "accept", content: { decision } }, withNextStep("Approved.", head));
  return (
    <div class="buttons">
      {head.mayAccept && (
        <button class="primary" onClick={() => accept("once")}>
          {asked.kind === "plan" ? `Approve ${writesIn(asked)}` : "Allow once"}
        </button>
      )}
      {head.mayAccept && asked.kind === "call" && asked.mayAllowForRun && (
        <button onClick={() => accept("run")}>Allow this tool for the run</button>
      )}
      <button onClick={() => answer({ action: "decline" }, "Denied. None of this was sent.")}>Deny</button>
    </div>
  );
}
