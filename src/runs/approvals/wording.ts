// An approval as its user is shown it. It is made from the very rows that are then sent.
// A gateway imports this file only when it has a question, since it brings in all the code that lays out plans.
import type { CallRecord } from "../../core/calls.ts";
import { numbered, type PlannedWrite } from "../../core/plan.ts";
import type { Approval, QuestionRecord } from "../../core/questions.ts";
import { fullName, type Question } from "../../core/source.ts";
import type { mailbox, Worded } from "../../ledger/mailbox.ts";
import type { RunStore } from "../../ledger/store.ts";
import type { JsonObject } from "../../platform/json.ts";
import { planText, singleCallText } from "../plans/text/plan-text.ts";
import { approvalForm } from "./form.ts";

/** Hosts' forms do not scroll far. */
const FORM_CHARS = 4000;

/** A question that waits, in the words that its user is shown. `box` is where its answer goes. */
export type Asked = Worded & { box: typeof mailbox | RunStore["questions"]; store?: RunStore };

export function worded(record: QuestionRecord, rows: readonly CallRecord[], store: RunStore): Asked {
  const { asks } = record;
  if (asks.kind === "form") return { ...record, question: asks.question, box: store.questions, store };
  const byId = new Map(rows.map((row) => [row.id, row]));
  const named = asks.calls.flatMap((id) => byId.get(id) ?? []);
  const question = questionAbout(asks, named, record.run);
  return { ...record, question, target: named[0]?.target, box: store.questions, store };
}

function questionAbout(approval: Approval, rows: readonly CallRecord[], run: string): Question {
  const { kind, byOthers, isForHost, more, stale } = approval;
  const marks: JsonObject = { ...(byOthers && { byOthers }), ...(isForHost && { isForHost }) };
  const plan = planFrom(rows, stale?.numbers);
  if (stale) {
    const { numbers: _numbers, ...change } = stale;
    marks.stale = change;
  }
  if (kind === "plan") {
    const whereToSeeAll = `See all of it with \`codemode approve ${run}\`.`;
    return {
      message: planText(plan, { more, stale, limit: { chars: FORM_CHARS, whereToSeeAll } }),
      approval: { plan, ...marks },
      ...(more && { more }),
      requestedSchema: approvalForm(approval),
    };
  }
  const { number: _number, ...call } = plan[0]!;
  return {
    message: singleCallText(plan[0]!),
    approval: { ...call, ...marks },
    requestedSchema: approvalForm(approval),
  };
}

/** Without `numbers`, the rows are a whole stage, and count from 1. */
export function planFrom(rows: readonly CallRecord[], numbers?: number[]): PlannedWrite[] {
  return numbered(rows, numbers).map(({ number, needs }, at) => {
    const row = rows[at]!;
    const { tool, placeholders, diffs, identifiedBy, label, before, isUnchanged } = row;
    return {
      number,
      tool: fullName(tool),
      isDestructive: tool.effect === "destructive",
      arguments: row.arguments ?? {},
      ...(label !== undefined && { label }),
      ...(identifiedBy && { identifiedBy }),
      ...(before && { before }),
      ...(isUnchanged && { isUnchanged }),
      ...(placeholders && { placeholders }),
      ...(needs.length > 0 && { needs }),
      ...(diffs && { diffs }),
    };
  });
}
