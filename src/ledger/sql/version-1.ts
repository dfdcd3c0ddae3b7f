// Turns the records of version 1 into those of version 2. In version 1 a replay was a row of its own, and writes that
// waited for approval were only JSON inside their question.
import type { CallRecord } from "../../core/calls.ts";
import { type PlannedWrite, planOf } from "../../core/plan.ts";
import { isForOthers, type QuestionRecord } from "../../core/questions.ts";
import { hasEnded } from "../../core/records.ts";
import type { Answer, Question } from "../../core/source.ts";
import { type JsonObject, objectOf, stringifyJson } from "../../platform/json.ts";
import { requestDigest, UNKNOWN_PLACE } from "../keys.ts";
import type { Query } from "./database.ts";
import { callRow, type CallRow, type QuestionRow, recordIn, runOf, type RunRow, runTexts } from "./rows.ts";
import { saveCalls } from "./runs.ts";

type OldRun = { journal?: string; options?: JsonObject };
type OldQuestion = Pick<QuestionRecord, "token" | "run" | "caller" | "subject" | "expiresAt"> & {
  question: Question;
  /** For a plan, a digest of its writes and targets. For one call, its target and then the call's key. */
  key?: string;
};

/** Other gateways wait while the store is migrated, and a query for each row would take several times as long. */
const BATCH = 100;

/** A damaged record is left as it is, and is named when it is read. */
export async function convertRecords(query: Query): Promise<void> {
  const all = await query.selectFrom("codemode_runs").select("job").distinct().execute();
  for (let at = 0; at < all.length; at += BATCH) {
    const jobs = all.slice(at, at + BATCH).map(({ job }) => job);
    const runs = await query.deleteFrom("codemode_runs").where("job", "in", jobs).returningAll().execute();
    const calls = await query.deleteFrom("codemode_calls").where("job", "in", jobs).returningAll().execute();
    while (runs.length > 0)
      await query.insertInto("codemode_runs").values(runs.splice(0, BATCH).map(convertRun)).execute();
    const converted = jobs.flatMap((job) => convertCalls(job, calls));
    await saveCalls(query, converted);
  }
  for (const row of await query.selectFrom("codemode_questions").selectAll().execute())
    await convertQuestion(query, row);
}

function convertRun(old: RunRow): RunRow {
  // A gateway of version 1 that is still running would save its runs in its own form again, so it loses them.
  const stopped = old.is_cancelled ? "failed" : "interrupted";
  const row: RunRow = { ...old, owner: null, status: hasEnded(old) ? old.status : stopped };
  const { journal: job, options = {}, ...rest } = recordIn<OldRun>(row.record, []) ?? {};
  const mode = options.plan || options.askBeforeWrites ? "plan" : undefined;
  let run;
  try {
    run = runOf({ ...row, record: stringifyJson({ ...rest, job, mode }) });
  } catch {
    return row;
  }
  const status = run.account.error?.details?.isPlanDeclined ? "unapproved" : run.status;
  // A run had a request only until a reply had told of it.
  const request = row.request && requestDigest(UNKNOWN_PLACE, run.code);
  return { ...row, ...runTexts(run), status, request, is_told: Number(!request) };
}

function convertCalls(job: string, rows: CallRow[]): CallRow[] {
  const converted = new Map<number, CallRow>();
  const calls = new Map<number, CallRecord>();
  for (const row of rows.filter((each) => each.job === job).toSorted((a, b) => a.id - b.id)) {
    converted.set(row.id, row);
    const old = recordIn<CallRecord>(row.record, ["run", "tool"]);
    if (!old) continue;
    const isReplay = (row.state as string) === "replayed";
    const original = isReplay ? calls.get(old.replaces ?? 0) : undefined;
    const acknowledged = old.acknowledged ?? original?.acknowledged;
    // The last reply named the replay's number, so the one row that is left takes that.
    const call = original
      ? { ...original, id: row.id, replayedBy: old.run, acknowledged }
      : { ...old, id: row.id, order: row.id, state: isReplay ? "done" : row.state };
    calls.set(row.id, call);
    converted.set(row.id, { ...callRow(job, call, false), result: row.result });
    if (original) converted.delete(original.id);
  }
  return [...converted.values()];
}

async function convertQuestion(query: Query, { job, record, answer }: QuestionRow): Promise<void> {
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
    const rows = calls.map((call) => callRow(job, call, false));
    await saveCalls(query, rows);
    asks = { kind: plan ? "plan" : "call", calls: rows.map(({ id }) => id), byOthers: isForOthers(question) };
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
