// An approval on the terminal. Choices are words and never numbers, so a write's number cannot be taken for one.
import { type Offer, offerOf, rangesText, type Ruling, rulingOf } from "../../core/answers.ts";
import { moreOf, staleOf } from "../../core/plan.ts";
import type { Answer, Question } from "../../core/source.ts";
import type { JsonObject } from "../../platform/json.ts";
import { clip, count } from "../../platform/text.ts";
import { questionText } from "../../runs/plans/text/plan-text.ts";
import { prompt, tell } from "./terminal.ts";

const NUMBERS_CHARS = 200;
const NO = /^(?:n|no|deny|stop)(?:[\s:,]+(.*))?$/i;
const SKIP = /^skip\b([^:]*)(?::(.*))?$/i;

/** A way to say yes. */
interface Choice {
  decision: "once" | "run" | "ignore";
  words: string[];
  help: string;
}

/** What the user has left out so far. */
type Skipping = { skip?: string; reason?: string };

/** An empty line says no, so that a stray Enter never approves. */
export async function askApproval(
  question: Question,
  closed?: AbortSignal,
  skipping: Skipping = {},
): Promise<Answer> {
  const offer = offerOf(question);
  const choices = choicesOf(question);
  tell(`${questionText(question)}\n\n${helpText(offer, choices)}`);
  let ruling = rulingOf(offer, { action: "accept", content: skipping });
  if (ruling.skipped.size > 0) tell(skipText(offer, ruling));
  for (;;) {
    const typed = await prompt(`${askingText(offer, ruling)} [y/N]`, closed);
    const reason = NO.exec(typed)?.[1] ?? ruling.reason ?? "";
    if (typed === "" || NO.test(typed)) return { action: "decline", content: { reason } };
    const { decision } = choices.find(({ words }) => words.includes(typed.toLowerCase())) ?? {};
    if (decision) return { action: "accept", content: { decision, skip: [...ruling.named], reason } };

    const next = withSkip(offer, ruling, typed);
    if (typeof next === "string") tell(next);
    else tell(skipText(offer, (ruling = next)));
  }
}

/** Which writes an answer skips, which go with them, and which are left. */
export function skipText({ plan = [] }: Offer, { named, skipped }: Ruling): string {
  const numbers = (some: Iterable<number>): string => clip(rangesText(some), NUMBERS_CHARS);
  const along = [...skipped].filter((number) => !named.has(number));
  const left = plan.map(({ number }) => number).filter((number) => !skipped.has(number));
  return [
    named.size > 0 ? `Skipped: ${numbers(named)}.` : "Nothing is skipped.",
    along.length > 0 && `Also skipped, for needing a skipped write: ${numbers(along)}.`,
    left.length > 0 ? `Left to send: ${numbers(left)}.` : "Nothing is left to send.",
  ]
    .filter(Boolean)
    .join(" ");
}

function choicesOf(question: Question): Choice[] {
  const { plan } = offerOf(question);
  const stale = staleOf(question);
  const yes = (help: string): Choice => ({ decision: "once", words: ["y", "yes", "send"], help });
  const run = (help: string): Choice => ({ decision: "run", words: ["r", "run"], help });
  if (!plan) return [yes("allow it once"), run("allow this tool for the run")];
  if (!stale) {
    const mayFollow = moreOf(question) !== undefined;
    return [yes("send"), ...(mayFollow ? [run("send, and allow these tools for the run")] : [])];
  }
  const help = "send, and ignore these fields for the rest of the run";
  const ignore: Choice = { decision: "ignore", words: ["i", "ignore"], help };
  return [yes("send all the same"), ...(stale.changes.length > 0 ? [ignore] : [])];
}

function helpText({ plan = [], isPaused }: Offer, choices: Choice[]): string {
  const rows = choices.map(({ words, help }) => [words.slice(0, 2).join(", "), help]);
  if (isPaused) rows.push(["skip", "leave out what is shown, and go on with the plan"]);
  if (plan.length > 1) rows.push(["skip 2,5-7", "leave out the writes with these numbers"]);
  rows.push(isPaused ? ["n, stop", "stop the run"] : ["n, no", "deny"]);
  const example = plan.length > 1 ? "skip 2: paid already" : "no: paid already";
  const lines = rows.map(([words, help]) => `  ${words!.padEnd(12)}${help}`);
  return [...lines, `A reason for the model may follow a colon, as in "${example}".`].join("\n");
}

function askingText({ plan, isPaused }: Offer, { skipped }: Ruling): string {
  if (!plan) return "Allow it?";
  const left = plan.length - skipped.size;
  if (left === 0) return isPaused ? "Go on with the rest of the plan?" : "Skip them all, which ends the run?";
  return skipped.size > 0
    ? `Send the ${count(left, "write that is", "writes that are")} left?`
    : `Send ${count(left, "write")}?`;
}

/** The ruling with what this line skips too, or a sentence on why the line means nothing. */
function withSkip(offer: Offer, before: Ruling, typed: string): Ruling | string {
  const [isSkip, given = "", words] = SKIP.exec(typed) ?? [];
  if (!isSkip) {
    if (!/^#?\d/.test(typed)) return "That is none of the choices above. Type y or n.";
    const advice = offer.plan ? ` To leave out writes by their numbers, type "skip ${clip(typed, 40)}".` : "";
    return `A number is no choice. Type y or n.${advice}`;
  }
  const numbers = given.trim();
  if (numbers.toLowerCase() === "none") return rulingOf(offer, { action: "accept" });
  if (numbers === "" && !offer.isPaused)
    return offer.plan ? 'Name the writes to skip, as in "skip 2,5-7".' : "To leave this call out, type n.";
  const reason = [before.reason, words?.trim()].filter(Boolean).join("; ");
  const which: JsonObject =
    numbers === "" ? { decision: "skip" } : { skip: `${rangesText(before.named)} ${numbers}` };
  const ruling = rulingOf(offer, { action: "accept", content: { ...which, reason } });
  return ruling.problem ?? ruling;
}
