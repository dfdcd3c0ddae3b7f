// The buttons that answer an approval. They stand in no form, so that Enter in a field can never press one.
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { count, formatNumber } from "../../../platform/text.ts";
import type { ReviewView } from "../review-views.ts";
import type { QuestionHead } from "../views.ts";
import { type Answerer, withNextStep } from "./outcome.tsx";
import type { Review } from "./review.ts";

export function Decision(props: {
  head: QuestionHead;
  asked: ReviewView;
  review: Review;
  answer: Answerer;
}): JSX.Element {
  const { head, asked, review, answer } = props;
  const { rows, tables, skipped } = review;
  const { kind, stale } = asked;
  const [typed, setTyped] = useState("");
  const reason = typed.trim() || undefined;
  const unseen = useMemo(() => (kind === "plan" ? unseenText(review) : undefined), [tables, skipped]);
  const sent = rows.length - skipped.size;

  const accept = (decision: "once" | "run" | "ignore"): void => {
    const skips = skipped.size > 0 && { skip: [...skipped.keys()], reason };
    const told = skips
      ? `Approved ${count(sent, "write")}, and skipped ${formatNumber(skipped.size)}.`
      : "Approved.";
    answer({ action: "accept", content: { decision, ...skips } }, withNextStep(told, head));
  };
  const skipAll = (): void => {
    review.setSent(rows, false);
    const told = `Skipped ${count(rows.length, "write")}.`;
    answer({ action: "accept", content: { decision: "skip", reason } }, withNextStep(told, head));
  };
  const refuse = (): void =>
    answer(
      { action: "decline", ...(reason && { content: { reason } }) },
      stale ? "Stopped. Nothing more of the plan is sent." : "Denied. None of this was sent.",
    );

  const reasonLabel = `Reason for ${kind === "call" ? "" : "a skip or "}${stale ? "a stop" : "a denial"} (optional)`;
  const maySend = head.mayAccept && (sent > 0 || skipped.size === 0);
  return (
    <div class="decision" role="group" aria-label="Your answer" data-stop tabIndex={-1}>
      <input
        aria-label={reasonLabel}
        placeholder={reasonLabel}
        value={typed}
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
      />
      <button onClick={refuse}>{stale ? "Stop the run" : "Deny"}</button>
      {head.mayAccept && stale && maySend && rows.length > 0 && (
        <button class="primary" onClick={skipAll}>
          Skip {count(rows.length, "write")}
        </button>
      )}
      {head.mayAccept && (
        <button class={stale && sent > 0 ? undefined : "primary"} onClick={() => accept("once")}>
          {acceptText(asked, sent, skipped.size)}
          {unseen && <small> {unseen}</small>}
        </button>
      )}
      {maySend && asked.mayAllowForRun && (
        <p>
          <button class="link" onClick={() => accept("run")}>
            {kind === "call" ? "Allow this tool for the run" : "Approve, and allow these tools for the run"}
          </button>
        </p>
      )}
      {maySend && stale && stale.changes.length > 0 && (
        <p>
          <button class="link" onClick={() => accept("ignore")}>
            Send, and ignore {stale.changes.length === 1 ? "this field" : "these fields"} for the run
          </button>
        </p>
      )}
    </div>
  );
}

function acceptText({ kind, stale }: ReviewView, sent: number, skipped: number): string {
  if (kind === "call") return "Allow once";
  if (sent === 0) return skipped === 0 ? "Go on" : `Skip ${count(skipped, "write")}, send none`;
  const sending = stale ? `Send ${count(sent, "write")} anyway` : `Approve ${count(sent, "write")}`;
  return skipped > 0 ? `${sending}, skip ${formatNumber(skipped)}` : sending;
}

/** The button stays in view while the rows scroll away. So it tells what it destroys, and what the filter or a fold hides. */
function unseenText({ rows, tables, skipped }: Review): string | undefined {
  const shown = new Set(tables.flatMap((table) => table.shown));
  const sent = rows.filter(({ number }) => !skipped.has(number));
  const hidden = sent.filter((row) => !shown.has(row));
  const destructive = sent.filter(({ isDestructive }) => isDestructive).length;
  const hiddenDestructive = hidden.filter(({ isDestructive }) => isDestructive).length;
  const ofHidden = hiddenDestructive > 0 ? `, ${formatNumber(hiddenDestructive)} of them destructive` : "";
  const parts = [
    destructive > hiddenDestructive && `${formatNumber(destructive)} destructive`,
    hidden.length > 0 && `${formatNumber(hidden.length)} not shown${ofHidden}`,
  ].filter(Boolean);
  return parts.length > 0 ? `including ${parts.join(" and ")}` : undefined;
}
