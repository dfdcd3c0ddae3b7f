// Every answer, by whichever route it comes, is given through `answer`. The store takes one answer for each question,
// and a question names the rows that it is about, so an answer can count neither twice nor for anything else.
import { userInfo } from "node:os";
import { isDenial, isRefusal } from "../../core/answers.ts";
import { type Given, isForOthers, type QuestionRecord, type Route } from "../../core/questions.ts";
import type { Answer, Question } from "../../core/source.ts";
import { saveException } from "../../ledger/exceptions.ts";
import { mailbox } from "../../ledger/mailbox.ts";
import type { RunStore } from "../../ledger/store.ts";
import { AuditLog } from "../../ledger/audit/writer.ts";
import { attempt } from "../../platform/errors.ts";
import type { Asked } from "./wording.ts";

/** What an answer says beside its choice. */
export type Answerer = { route: Route } & Pick<Given, "by" | "exception">;

/** The questions that wait in a store, or just the one with this token. */
export async function waitingIn(store: RunStore, token?: string): Promise<Asked[]> {
  const { worded } = await import("./wording.ts");
  const word = async (record: QuestionRecord): Promise<Asked[]> => {
    if (record.asks.kind === "form") return [worded(record, [], store)];
    // A question whose rows are damaged cannot be shown, and must not hide the others.
    const rows = await store.jobs.calls(record.job, record.asks.calls).catch(() => []);
    return rows.length === record.asks.calls.length ? [worded(record, rows, store)] : [];
  };
  const records = (await store.questions.waiting()).filter((each) => (token ?? each.token) === each.token);
  return (await Promise.all(records.map(word))).flat();
}

/** `found`, and the questions of this machine's gateways whose stores were not among those searched. */
export function withMailbox<Found extends QuestionRecord>(found: Found[]): (Found | Asked)[] {
  const others = mailbox.waiting().filter(({ token }) => !found.some((each) => each.token === token));
  return [...found, ...others.map((question) => ({ ...question, box: mailbox }))];
}

/** Under `http.approvers`, a run's own caller may refuse its approvals, but only someone else may give them. */
export function mayAnswerOwn(question: Question, given: Answer): boolean {
  return !isForOthers(question) || isDenial(question, given);
}

/**
 * Gives false if the question no longer waits. Without `by`, the answer is from the user who runs this process.
 * `audit` is the log of the gateway that calls this, if one does.
 */
export async function answer(
  asked: Asked,
  reply: Answer,
  { route, by = localUser(), exception }: Answerer,
  audit?: AuditLog,
): Promise<boolean> {
  const given: Given = { answer: reply, by, route, at: Date.now(), exception };
  if (!(await asked.box.answer(asked, given))) return false;
  // A gateway gives what it finds in the mailbox to this function again, and the rest is done then.
  if (!asked.store) return true;
  if (exception) await saveException(asked.store.lastingVault, exception);
  if (!asked.audit) return true;
  const { run, caller, subject, question } = asked;
  const own = audit ? undefined : new AuditLog([], () => {}, asked.audit);
  const isAccepted = !isRefusal(question, reply);
  (audit ?? own)?.record(run, caller, { event: "answer", subject, isAccepted, by, route });
  own?.close();
  return true;
}

/** A container may run under an id that has no name. */
export function localUser(): string {
  return attempt(() => userInfo().username) ?? `user ${process.getuid?.()}`;
}
