import { isDenial, offerOf, rulingOf } from "../../core/answers.ts";
import type { QuestionRecord } from "../../core/questions.ts";
import type { Answer } from "../../core/source.ts";
import { findIn } from "../../ledger/store.ts";
import { sha256 } from "../../platform/digest.ts";
import type { Json } from "../../platform/json.ts";
import { waitingIn, withMailbox } from "../../runs/approvals/answer.ts";
import type { Asked } from "../../runs/approvals/wording.ts";
import { approversFor, needsApprover } from "../../runs/approvals/approvers.ts";
import { deliver } from "../../runs/approvals/delivery.ts";
import { Refusal } from "../http/refusal.ts";
import { type Desk, forShowing, owns } from "./desk.ts";
import { formAnswerOf, inquiryOf } from "./inquiry.ts";
import { reviewOf } from "./review.ts";
import type { QuestionHead, QuestionView } from "./views.ts";

/** The questions that the viewer may see. The page asks each second, so they are not worded here. */
async function waitingFor(desk: Desk): Promise<QuestionRecord[]> {
  const found = (await findIn(desk.stores, ({ questions }) => questions.waiting())).map(({ item }) => item);
  // Only the single user's console looks beyond its gateway's own store.
  return (desk.stores.includes(desk.gateway.store) ? found : withMailbox(found)).filter((asked) =>
    maySee(desk, asked),
  );
}

/** A question with no caller is not the team's: it comes from a single user's gateway that shares the store. */
export function maySee(desk: Desk, record: QuestionRecord): boolean {
  return mayAnswer(desk, record) || (desk.viewer.isAdmin && record.caller !== undefined);
}

/** A caller answers their own questions. An approver also answers other callers' approvals, but not what servers ask. */
function mayAnswer(desk: Desk, { caller, asks }: QuestionRecord): boolean {
  return owns(desk, caller) || (desk.viewer.isApprover && caller !== undefined && asks.kind !== "form");
}

function mayAccept(desk: Desk, record: QuestionRecord): boolean {
  const { name } = desk.viewer;
  return name === undefined || acceptorsOf(desk, record).includes(name);
}

function acceptorsOf({ gateway }: Desk, { caller, asks }: QuestionRecord): string[] {
  if (caller === undefined) return [];
  const isForOthers = asks.kind !== "form" && (asks.byOthers || needsApprover(caller, gateway.generation));
  return isForOthers ? approversFor(caller, gateway.settings.http) : [caller];
}

export async function listQuestions(desk: Desk): Promise<QuestionHead[]> {
  return (await waitingFor(desk)).map((item) => headOf(desk, item));
}

/** A plan can be large, and never changes, so the page asks for it once. */
export async function showQuestion(desk: Desk, id: string): Promise<QuestionView> {
  const item = await find(desk, id);
  const head = headOf(desk, item);
  if (head.mayAnswer) await item.box.markShown(item);
  else if (item.asks.kind === "form") return { ...head, asked: { kind: "private" } };
  return { ...head, asked: reviewOf(desk, item.question) ?? inquiryOf(desk, item.question) };
}

export async function answerQuestion(desk: Desk, id: string, given: Answer, entries?: Json): Promise<void> {
  const asked = await find(desk, id);
  if (!mayAnswer(desk, asked))
    throw new Refusal(403, "An admin can see that this waits, but cannot answer it. You can stop its run.");
  const problem = asked.question.approval && rulingOf(offerOf(asked.question), given).problem;
  if (problem) throw new Refusal(400, `This answer cannot be read, so the question still waits. ${problem}`);
  if (!isDenial(asked.question, given) && !mayAccept(desk, asked))
    throw new Refusal(403, "Someone else must approve this. Send its link to an approver.");
  const who = { route: "console", by: desk.viewer.name } as const;
  const reply = asked.asks.kind === "form" ? formAnswerOf(desk, asked.question, given, entries) : given;
  if (!(await deliver(asked, reply, who, desk.gateway.generation.audit))) throw gone();
}

async function find(desk: Desk, id: string): Promise<Asked> {
  const { token } = (await waitingFor(desk)).find((each) => sha256(each.token) === id) ?? {};
  if (token === undefined) throw gone();
  const stored = (await findIn(desk.stores, (store) => waitingIn(store, token))).map(({ item }) => item);
  const found = withMailbox(stored).find((each) => each.token === token);
  if (!found) throw gone();
  return found;
}

function gone(): Refusal {
  return new Refusal(404, "This question no longer waits, so nothing was changed.");
}

function headOf(desk: Desk, record: QuestionRecord): QuestionHead {
  const { token, run, job, caller, subject, expiresAt } = record;
  // A host could answer with the token itself, so the page gets only its digest.
  return {
    id: sha256(token),
    run,
    job,
    expiresAt,
    mayAnswer: mayAnswer(desk, record),
    mayAccept: mayAccept(desk, record),
    isOwn: owns(desk, caller),
    ...forShowing(desk, { caller, subject, acceptors: acceptorsOf(desk, record) }),
  };
}
