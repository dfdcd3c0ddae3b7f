// What an answer to an approval means. Every route's answer is read here, and one that cannot be read sends nothing.
import { isObject, type Json } from "../platform/json.ts";
import { clip } from "../platform/text.ts";
import { type PlannedWrite, planOf, staleOf, withDependents } from "./plan.ts";
import type { Answer, Question } from "./source.ts";

/** A reason stands in each row that it is about, and in the model's reply. */
export const MAX_REASON_CHARS = 500;

const HOW_TO_SKIP = "Name writes by their numbers, such as 2,5-7.";

/** What an approval offers. A single call has no `plan`. */
export interface Offer {
  plan?: readonly Pick<PlannedWrite, "number" | "needs">[];
  isPaused?: boolean;
}

export interface Ruling {
  /** "skip" means that all the writes shown are skipped. With "once", "run" and "ignore", some may be. */
  choice: "once" | "run" | "ignore" | "skip" | "deny";
  /** The writes that the answer names. */
  named: Set<number>;
  /** Those, and the writes that need one of them. */
  skipped: Set<number>;
  reason?: string;
  /** Why the answer could not be read. Its choice is then "deny". */
  problem?: string;
}

export function offerOf(question: Question): Offer {
  return { plan: planOf(question), isPaused: staleOf(question) !== undefined };
}

/** Some hosts show an approval as just "accept" and "decline", so an answer needs no content. */
export function rulingOf(offer: Offer, { action, content }: Answer): Ruling {
  const { decision, skip, reason: words } = isObject(content) ? content : ({} as Record<string, Json>);
  const reason = typeof words === "string" ? clip(words.trim(), MAX_REASON_CHARS) || undefined : undefined;
  const denial: Ruling = { choice: "deny", named: new Set(), skipped: new Set(), reason };
  if (action !== "accept" || decision === "deny") return denial;

  const unreadable = (problem: string): Ruling => ({ ...denial, problem });
  if (isGiven(content) && !isObject(content)) return unreadable('Its "content" is not an object.');
  if (isGiven(words) && typeof words !== "string") return unreadable('Its "reason" is not text.');
  const choices = offer.isPaused ? (["once", "ignore", "skip"] as const) : (["once", "run"] as const);
  const choice = choices.find((each) => each === (decision ?? "once"));
  if (!choice) return unreadable(`Its "decision" is none of ${[...choices, "deny"].join(", ")}.`);
  const given = numbersIn(skip, offer);
  if (typeof given === "string") return unreadable(given);

  const { plan = [] } = offer;
  const named = choice === "skip" && given.size === 0 ? new Set(plan.map(({ number }) => number)) : given;
  const skipped = withDependents(plan, named);
  if (skipped.size > 0 && skipped.size === plan.length) return { choice: "skip", named, skipped, reason };
  return { choice: choice === "skip" ? "once" : choice, named, skipped, reason };
}

/** Whether the answer lets nothing that the question shows be sent. */
export function isRefusal(question: Question, answer: Answer): boolean {
  if (!question.approval) return answer.action !== "accept";
  const { choice } = rulingOf(offerOf(question), answer);
  return choice === "deny" || choice === "skip";
}

/** Whether it also lets nothing else be sent. After a skip, a paused plan would go on with its other writes. */
export function isDenial(question: Question, answer: Answer): boolean {
  return staleOf(question)
    ? rulingOf(offerOf(question), answer).choice === "deny"
    : isRefusal(question, answer);
}

/** "2,5-7", as `skip` takes them. */
export function rangesText(numbers: Iterable<number>): string {
  return rangesOf(numbers)
    .map(([first, last]) => (first === last ? first : `${first}-${last}`))
    .join(",");
}

/** The runs of consecutive numbers, in rising order. */
export function rangesOf(numbers: Iterable<number>): [first: number, last: number][] {
  const ranges: [first: number, last: number][] = [];
  for (const number of [...numbers].toSorted((a, b) => a - b)) {
    const range = ranges.at(-1);
    if (range?.[1] === number - 1) range[1] = number;
    else ranges.push([number, number]);
  }
  return ranges;
}

/** A host gives a field that was left empty as null, as "" or not at all. */
function isGiven(value: unknown): boolean {
  return value !== undefined && value !== null;
}

/** The numbers that `skip` names, or a sentence on what is wrong with it. */
function numbersIn(skip: Json | undefined, { plan }: Offer): Set<number> | string {
  const ranges = rangesIn(skip);
  if (typeof ranges === "string") return ranges;
  if (!plan)
    return ranges.length > 0 ? "A single call has no writes to skip. Allow it or deny it." : new Set();
  const known = new Set(plan.map(({ number }) => number));
  const numbers = new Set<number>();
  // No number is looked at twice, and the first unknown one ends the search, so any range takes little time.
  let next = 0;
  for (const [first, last] of ranges.toSorted(([a], [b]) => a - b)) {
    for (next = Math.max(next, first); next <= last; next++) {
      if (!known.has(next))
        return `The plan has no write ${next} to skip. Its numbers are ${clip(rangesText(known), 100)}.`;
      numbers.add(next);
    }
  }
  return numbers;
}

function rangesIn(skip: Json | undefined): [first: number, last: number][] | string {
  if (!isGiven(skip)) return [];
  if (Array.isArray(skip) && skip.every((each) => Number.isInteger(each) && Number(each) >= 0))
    return skip.map((each) => [Number(each), Number(each)]);
  if (typeof skip !== "string")
    return '"skip" takes a list of numbers, such as [2, 5], or text such as "2,5-7".';
  const ranges: [number, number][] = [];
  for (const part of skip.split(/[\s,]+/).filter(Boolean)) {
    const [, first, last = first] = /^#?(\d{1,15})(?:[-–]#?(\d{1,15}))?$/.exec(part) ?? [];
    if (first === undefined || Number(last) < Number(first))
      return `${JSON.stringify(clip(part, 40))} is no number or range to skip. ${HOW_TO_SKIP}`;
    ranges.push([Number(first), Number(last)]);
  }
  return ranges.length > 0 || skip.trim() === "" ? ranges : `It names no write to skip. ${HOW_TO_SKIP}`;
}
