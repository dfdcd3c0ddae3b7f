import { clip, middleCut } from "../../platform/text.ts";
import type { Outcome } from "../../runs/lifecycle/outcome.ts";
import { approvedNotes, notesOf, retryNotes } from "./notes.ts";
import { skippedNotes } from "./skipped.ts";

/** OpenCode passes on only the first 2,000 lines or 50 KB of a reply. These leave room for what a door adds. */
const SAFE_LINES = 1500;
const SAFE_BYTES = 40_000;

/** What a model reads, within `maxChars`. What the user skipped comes first, since the rest may count it as done. */
export function replyText(outcome: Outcome, maxChars: number): string {
  const [skipped] = skippedNotes(outcome);
  if (skipped === undefined) return accountText(outcome, maxChars) || emptyText(outcome);
  const opening = `[${clip(skipped, Math.max(maxChars * 0.4, 1000))}]`;
  const account = accountText(
    { ...outcome, skipped: [] },
    Math.max(maxChars - opening.length - 2, maxChars * 0.3),
  );
  return account ? `${opening}\n\n${account}` : opening;
}

function emptyText({ images }: Outcome): string {
  return images.length > 0 ? "(image)" : "(no output)";
}

/** What was printed, the value or the error, then notes. */
function accountText(outcome: Outcome, maxChars: number): string {
  const bracketed = [...notesOf(outcome), ...approvedNotes(outcome), ...retryNotes(outcome)].map(
    (note) => `[${note}]`,
  );
  const notes = middleCut(bracketed.join("\n"), Math.max(maxChars * 0.3, 2000));
  const error = middleCut(outcome.error?.text ?? "", maxChars * 0.6).trimEnd();
  // A run that fails over a flagged write has a value too.
  const value = clip(outcome.value?.text.trimEnd() ?? "", maxChars * 0.9 - error.length);
  const result = [value, error].filter(Boolean).join("\n");
  const room = Math.max(maxChars - result.length - notes.length - 3, maxChars * 0.05);
  const rest = ' (the "maxOutputChars" setting); in a next run, codemode.output holds it all';
  const printed = middleCut(outcome.printed.replace(/\n$/, ""), room, rest);

  const body = [printed, result].filter(Boolean).join("\n");
  // A host that drops the end of a long reply must not drop the notes, which say that a run is parked or what it wrote.
  const parts = mayLoseEnd(`${body}\n\n${notes}`) ? [notes, body] : [body, notes];
  return parts.filter(Boolean).join("\n\n");
}

function mayLoseEnd(reply: string): boolean {
  return reply.split("\n").length > SAFE_LINES || Buffer.byteLength(reply) > SAFE_BYTES;
}
