// Turns the records of version 1 into those of version 2. In version 1 a replay was a row of its own, and writes that
// waited for approval were only JSON inside their question.
import type { CallRecord } from "../../core/calls.ts";
import { type PlannedWrite, planOf } from "../../core/plan.ts";
import { isForOthers, type QuestionRecord } from "../../core/questions.ts";
import type { Answer, Question } from "../../core/source.ts";
import { type JsonObject, objectOf, stringifyJson } from "../../platform/json.ts";
import type { Query, Tables } from "./database.ts";
import { callRow, recordIn, runOf, type RunRow, runTexts } from "./rows.ts";
import { saveCalls } from "./runs.ts";

type OldRun = { journal?: string; options?: JsonObject };
type OldQuestion = Pick<QuestionRecord, "token" | "run" | "caller" | "subject" | "expiresAt"> & {
  question: Question;
  /** For a plan, a digest of its writes and targets. For one call, its target and then the call's key. */
  key?: string;
};

const asItIs = (text: string): string => text;

/** A damaged record is left as it is, and is named when it is read. */
export async function convertRecords(query: Query): Promise<void> {
  for (const { job } of await query.selectFrom("codemode_runs").select("job").distinct().execute()) {
    for (const row of await query.selectFrom("codemode_runs").selectAll().where("job", "=", job).execute())
      await convertRun(query, row);
    await convertCalls(query, job);
  }
  for (const row of await query.selectFrom("codemode_questions").selectAll().execute())
    await convertQuestion(query, row);
}

async function convertRun(query: Query, row: RunRow): Promise<void> {
  const { journal: job, options = {}, ...rest } = recordIn<OldRun>(row.record, []) ?? {};
  const mode = options.plan || options.askBeforeWrites ? "plan" : undefined;
  let run;
  try {
    run = runOf({ ...row, record: stringifyJson({ ...rest, job, mode }) });
  } catch {
    return;
  }
  const status = run.account.error?.details?.isPlanDeclined ? "unapproved" : run.status;
  await query
    .updateTable("codemode_runs")
    .set({ ...runTexts(run, asItIs), status })
    .where("id", "=", row.id)
    .execute();
}

async function convertCalls(query: Query, job: string): Promise<void> {
  const calls = new Map<number, CallRecord>();
  for (const row of await query
    .selectFrom("codemode_calls")
    .selectAll()
    .where("job", "=", job)
    .orderBy("id")
    .execute()) {
    const old = recordIn<CallRecord>(row.record, ["run", "tool"]);
    if (!old) continue;
    const isReplay = (row.state as string) === "replayed";
    const original = isReplay ? calls.get(old.replaces ?? 0) : undefined;
    const call = original
      ? { ...original, replayedBy: old.run, acknowledged: old.acknowledged ?? original.acknowledged }
      : { ...old, order: row.id, state: isReplay ? "done" : row.state };
    // The last reply named the replay's number, so the one row that is left takes that.
    calls.set(row.id, { ...call, id: row.id });
    if (!original) continue;
    calls.delete(original.id);
    await query.deleteFrom("codemode_calls").where("job", "=", job).where("id", "=", original.id).execute();
  }
  await saveCalls(
    query,
    Array.from(calls.values(), (call) => callRow(job, call, false, asItIs)),
  );
}

async function convertQuestion(
  query: Query,
  { job, record, answer }: Tables["codemode_questions"],
): Promise<void> {
  const old = recordIn<OldQuestion>(record, ["token", "run", "subject", "question"]);
  if (!old) return;
  const { question, key, token, run, caller, subject, expiresAt } = old;
  let asks: QuestionRecord["asks"] = { kind: "form", question };
  if (key) {
    const plan = planOf(question);
    const writes = plan ?? [objectOf(question.approval) as PlannedWrite];
    const stored = await query.selectFrom("codemode_calls").select("id").where("job", "=", job).execute();
    const lastId = stored.reduce((most, { id }) => Math.max(most, id), 0);
    const calls = writes.map((write, at) => proposed(write, lastId + at + 1, run, key.split(" ")[0]));
    await saveCalls(
      query,
      calls.map((call) => callRow(job, call, false, asItIs)),
    );
    asks = {
      kind: plan ? "plan" : "call",
      calls: calls.map(({ id }) => id),
      byOthers: isForOthers(question),
    };
  }
  await query
    .updateTable("codemode_questions")
    .set({
      record: stringifyJson({ token, run, job, caller, subject, expiresAt, asks }),
      answer: answer && stringifyJson({ answer: recordIn<Answer>(answer, ["action"]) }),
    })
    .where("token", "=", token)
    .execute();
}

function proposed(write: PlannedWrite, id: number, run: string, target: string | undefined): CallRecord {
  const { arguments: args, placeholders, diffs } = write;
  const [server = "", ...name] = write.tool.split(".");
  const tool = {
    server,
    name: name.join("."),
    effect: write.isDestructive ? "destructive" : "write",
  } as const;
  return { id, run, tool, target, state: "proposed", arguments: args, placeholders, diffs };
}
