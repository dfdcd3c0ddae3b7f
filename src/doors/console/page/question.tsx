// The card of a question that waits, on the Approvals page and on its run's page.
import type { JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { cautionsOf, summaryOf } from "../../../core/plan-summary.ts";
import { count } from "../../../platform/text.ts";
import type { ReviewView, WriteRow } from "../review-views.ts";
import type { AskedView, QuestionHead, QuestionView } from "../views.ts";
import { api, useAction, useLive } from "./api.ts";
import { Decision } from "./decision.tsx";
import { useFollowUp } from "./follow-up.ts";
import { Inquiry, InquiryForm } from "./inquiry.tsx";
import { type Answerer, Outcome, type Shown } from "./outcome.tsx";
import { Problem, Time } from "./parts.tsx";
import { Plan } from "./plan.tsx";
import { Progress } from "./progress.tsx";
import { useReview } from "./review.ts";
import { Text } from "./text.tsx";

const ANY_OF = new Intl.ListFormat("en", { type: "disjunction" });

/** A card stays in its place once it has been shown, so that another never slides under the pointer. */
export function useShown(waiting: QuestionHead[] = []): Shown[] {
  const heads = useRef(new Map<string, QuestionHead>()).current;
  for (const head of waiting) heads.set(head.id, head);
  return Array.from(heads.values(), (head) => ({ ...head, isWaiting: waiting.includes(head) }));
}

export function Card(props: { head: Shown; isOnRunPage?: boolean; onAnswer(): void }): JSX.Element {
  const { head, isOnRunPage, onAnswer } = props;
  const { id, run, job, caller, subject, expiresAt, isWaiting, mayAnswer } = head;
  const { data, error } = useLive<QuestionView>(`questions/${id}`, () => false);
  const [outcome, setOutcome] = useState<string>();
  const [isAccepted, setIsAccepted] = useState(false);
  const action = useAction();
  const answer: Answerer = (given, told) =>
    action.run(async () => {
      await api(`questions/${id}`, given);
      setOutcome(told);
      setIsAccepted("action" in given && given.action === "accept");
      onAnswer();
    });
  const isOpen = isWaiting && !outcome;
  const asked = data?.asked;
  const approval = asked && isReview(asked) ? asked : undefined;
  const inquiry = asked && !isReview(asked) && asked.kind !== "private" ? asked : undefined;
  const review = useReview(approval?.groups, isWaiting || action.isBusy || isAccepted);
  const card = useRef<HTMLElement>(null);
  const isHeld = useFollowUp(card, job, asked !== undefined);
  const mayTick = approval?.kind === "plan" && head.mayAccept && mayAnswer;
  const ticking = !mayTick ? "none" : isOpen && !action.isBusy ? "open" : "closed";
  const problem = <Problem error={isOpen ? (action.error ?? error) : undefined} />;
  return (
    <article
      ref={card}
      class={isOpen && mayAnswer ? "card waits" : "card"}
      data-stop
      data-answered-job={outcome && job}
      tabIndex={-1}
    >
      <header>
        <h2>
          {approval ? (
            <Title asked={approval} rows={review.rows} />
          ) : inquiry ? (
            "A question"
          ) : (
            `A run needs ${subject}`
          )}
        </h2>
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
      {approval && <Plan asked={approval} run={run} review={review} ticking={ticking} />}
      {inquiry && <Inquiry asked={inquiry} />}
      <div class={approval && "action-bar"}>
        {!inquiry && problem}
        {asked && isOpen && !head.mayAccept && <p class="quiet">{whoAccepts(head, asked)}</p>}
        {asked && isOpen && mayAnswer && (
          <fieldset disabled={action.isBusy || isHeld}>
            {approval && <Decision head={head} asked={approval} review={review} answer={answer} />}
            {inquiry && <InquiryForm head={head} asked={inquiry} answer={answer} />}
          </fieldset>
        )}
        {/* A form can be long, and its user is at the button below it. */}
        {inquiry && problem}
        <Outcome head={head} told={outcome} isOnRunPage={isOnRunPage} />
        {approval && isAccepted && !isOnRunPage && <Progress run={run} />}
      </div>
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

function isReview(asked: AskedView): asked is ReviewView {
  return asked.kind === "plan" || asked.kind === "call";
}

function Title({ asked, rows }: { asked: ReviewView; rows: WriteRow[] }): JSX.Element {
  const summary = useMemo(() => summaryOf(rows), [rows]);
  const plan = asked.stale
    ? "Sending has paused, since something has changed"
    : `A plan of ${count(rows.length, "write")}`;
  const cautions = asked.stale ? [] : cautionsOf(summary);
  return (
    <>
      {asked.kind === "call" ? <Text text={`A call to ${asked.tool}`} /> : plan}
      {cautions.length > 0 && "."}
      {cautions.map((caution, at) => (
        <span class={at === 0 && summary.destructive > 0 ? "bad" : undefined}> {caution}</span>
      ))}
    </>
  );
}
