// What became of a question that no longer waits, for whoever comes to answer it too late.
import { offerOf, rulingOf } from "../../core/answers.ts";
import type { Given, QuestionRecord } from "../../core/questions.ts";
import { hasEnded, type Job } from "../../core/records.ts";
import type { KeptQuestion } from "../../ledger/sql/questions.ts";
import type { RunStore } from "../../ledger/store.ts";
import { sha256 } from "../../platform/digest.ts";
import { count } from "../../platform/text.ts";
import { worded } from "../../runs/approvals/wording.ts";
import { ROUTES } from "./text.ts";

/** `at` is in milliseconds since 1970. */
interface Fate {
  text: string;
  at?: number;
  /** Set while its gateway has yet to store the rest. */
  mayChange?: boolean;
}

export interface Wanted {
  /** Any id of the job. */
  run: string;
  /** The digest of the question's token. Without it, the job's last question is meant. */
  question?: string | undefined;
  maySee?(record: QuestionRecord): boolean;
}

/** Gives nothing for a question that still waits, or that this store does not know. */
export async function fateIn(store: RunStore, { run, question, maySee }: Wanted): Promise<Fate | undefined> {
  const job = await store.jobs.show(run);
  const records = job ? await store.questions.ofJob(job.last.job) : [];
  const record = records.findLast(({ token }) => question === undefined || sha256(token) === question);
  if (!job || !record || record.isWaiting || maySee?.(record) === false) return undefined;
  return fateOf(record, job, store);
}

function fateOf(record: KeptQuestion, job: Job, store: RunStore): Fate {
  const { given, ending, asks, expiresAt = Infinity } = record;
  if (given && asks.kind !== "form") return { text: answerText(record, given, job, store), at: given.at };
  if (given && !record.isOrphaned)
    return {
      text: `An answer${whoText(given)} is on its way to the gateway.`,
      at: given.at,
      mayChange: true,
    };
  const at = ending?.at;
  if (ending?.how === "answered" || ending?.how === "declined")
    return { text: `It was ${ending.how}${whoText(ending)}.`, at };
  if (ending?.how === "expired") return { text: "It expired with no answer.", at };
  if (ending?.how === "dropped") return { text: "The script stopped waiting for an answer.", at };

  const { stop, account, status, endedAt } = job.tries.find(({ id }) => id === record.run) ?? job.last;
  // The end of a gateway cancels its runs too, and nobody has stopped those.
  if (stop ?? (status !== "interrupted" && account.error?.code === "cancelled")) {
    const by = stop?.by ?? account.error?.details?.by;
    return { text: `Its run was stopped${typeof by === "string" ? ` by ${by}` : ""}.`, at: at ?? endedAt };
  }
  if (record.run !== job.last.id)
    return { text: `Its run was tried again, as ${job.last.id}.`, at: job.last.startedAt };
  if (status === "interrupted" && asks.kind === "form") {
    const next = `Tell the model to go on with resume="${record.run}".`;
    return { text: `The gateway that asked has ended, so no answer can reach the server. ${next}` };
  }
  if (!ending && expiresAt <= Date.now()) return { text: "It expired with no answer.", at: expiresAt };
  return { text: "Its run ended with no answer.", at, mayChange: !hasEnded({ status }) };
}

function answerText(record: QuestionRecord, given: Given, { calls }: Job, store: RunStore): string {
  const offer = offerOf(worded(record, calls, store).question);
  const { choice, skipped } = rulingOf(offer, given.answer);
  if (choice === "deny") return `It was denied${whoText(given)}.`;
  if (choice === "skip") return `All of its writes were skipped${whoText(given)}.`;
  const rest = skipped.size > 0 ? `, with ${count(skipped.size, "write")} skipped` : "";
  return `It was approved${whoText(given)}${rest}.`;
}

function whoText({ by, route }: Pick<Given, "by" | "route">): string {
  return `${by === undefined ? "" : ` by ${by}`}${route ? ` ${ROUTES[route]}` : ""}`;
}
