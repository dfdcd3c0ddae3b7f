import type { RawBuilder } from "kysely";
import type { Ending, Given, QuestionRecord } from "../../core/questions.ts";
import { hasEnded } from "../../core/records.ts";
import { stringifyJson } from "../../platform/json.ts";
import { Part } from "./connection.ts";
import { sql } from "./kysely.ts";
import { questionOf } from "./rows.ts";

/** `isOrphaned` is set where only the try that asked could use an answer, and that try has ended or lost its gateway. */
export type KeptQuestion = QuestionRecord & { isWaiting: boolean; isOrphaned: boolean };

export class SqlQuestions extends Part {
  async post({ isShown, ...question }: QuestionRecord): Promise<void> {
    const { token, job, expiresAt = Number.MAX_SAFE_INTEGER } = question;
    const record = stringifyJson(question);
    const row = { token, job, expires_at: expiresAt, is_shown: Number(isShown), record };
    await this.connection.change(job, "write", (query) =>
      query.insertInto("codemode_questions").values(row).execute(),
    );
  }

  /**
   * Call it for a question that was not answered, or for a form. An approval's answer stays with its job. With `ending`,
   * the row stays to tell of that, but holds no answer and no form.
   */
  async withdraw(question: QuestionRecord, ending?: Ending): Promise<void> {
    const { token, asks } = question;
    if (!ending) {
      await this.modify((query) => query.deleteFrom("codemode_questions").where("token", "=", token));
      return;
    }
    const { run, job, caller, subject, expiresAt } = question;
    const kept =
      asks.kind === "form" ? { kind: "form", question: { message: "" } } : { kind: asks.kind, calls: [] };
    const record = stringifyJson({ token, run, job, caller, subject, expiresAt, asks: kept, ending });
    await this.modify((query) =>
      query
        .updateTable("codemode_questions")
        .set({ record, answer: null, expires_at: 0 })
        .where("token", "=", token),
    );
  }

  /** All that a job has asked, the oldest first. */
  async ofJob(job: string): Promise<KeptQuestion[]> {
    const rows = await this.select((query) =>
      query.selectFrom("codemode_questions").selectAll().where("job", "=", job),
    );
    const kept: KeptQuestion[] = [];
    for (const row of rows) {
      const question = questionOf(row);
      if (!question) continue;
      const isOrphaned = !question.ending && (await this.#isOver(question));
      const isWaiting = row.answer === null && Number(row.expires_at) > Date.now() && !isOrphaned;
      kept.push({ ...question, isWaiting, isOrphaned });
    }
    return kept.toSorted((a, b) => (a.expiresAt ?? 0) - (b.expiresAt ?? 0));
  }

  /** The questions that wait for an answer. */
  async waiting(): Promise<QuestionRecord[]> {
    const rows = await this.select((query) =>
      query
        .selectFrom("codemode_questions")
        .selectAll()
        .where("answer", "is", null)
        .where("expires_at", ">", Date.now())
        .orderBy("expires_at"),
    );
    const questions = rows.flatMap((row) => questionOf(row) ?? []);
    const areOver = await Promise.all(questions.map((question) => this.#isOver(question)));
    return questions.filter((_question, at) => !areOver[at]);
  }

  /**
   * A plan's pause ends with its gateway, since the next try finds out for itself what has changed. So does a form,
   * since the call that asked it is gone.
   */
  async #isOver({ asks, run }: QuestionRecord): Promise<boolean> {
    if (asks.kind !== "form" && !asks.stale) return false;
    const { leases } = this.connection;
    const [row] = await this.select((query) => leases.rows(query).where("id", "=", run));
    return !row || hasEnded(row) || leases.isAbandoned(row);
  }

  async answerTo({ token }: QuestionRecord): Promise<Given | undefined> {
    const [row] = await this.select((query) =>
      query.selectFrom("codemode_questions").selectAll().where("token", "=", token),
    );
    return row && questionOf(row)?.given;
  }

  async markShown({ token }: QuestionRecord): Promise<void> {
    await this.modify((query) =>
      query.updateTable("codemode_questions").set({ is_shown: 1 }).where("token", "=", token),
    );
  }

  /** Of two answers at once, one is taken. Gives false if the question no longer waits. */
  async answer({ token, job }: QuestionRecord, given: Given): Promise<boolean> {
    const answered = await this.connection.change(job, "durably", (query) =>
      query
        .updateTable("codemode_questions")
        .set({ answer: answerText(given) })
        .where("token", "=", token)
        .where("answer", "is", null)
        .where("expires_at", ">", Date.now())
        .returning("token")
        .execute(),
    );
    return answered.length > 0;
  }
}

/** A caller, and the time from which their name has been theirs, in milliseconds since 1970. */
export interface Decider {
  name: string;
  since: number;
}

/** Every time from 2001 to 2286 has this many, so times can be compared as text. */
const TIME_DIGITS = 13;

/** `by`, `route` and `at` come first, so `jobsDecidedBy` can match the start of the text, which no form's content can forge. */
function answerText({ by, route, at, ...rest }: Given): string {
  return stringifyJson({ by, route, at, ...rest });
}

/**
 * The jobs in which this caller answered in the console. On other routes, `by` may be a user of the machine.
 * A call's row names only the last to decide on it, while an answer stays through all of its job's tries.
 */
export function jobsDecidedBy({ name, since }: Decider): RawBuilder<string> {
  const start = `{"by":${stringifyJson(name)},"route":"console","at":`;
  return sql<string>`(select job from codemode_questions where substr(answer, 1, length(${start})) = ${start}
    and substr(answer, length(${start}) + 1, ${sql.lit(TIME_DIGITS)}) > ${String(since).padStart(TIME_DIGITS, "0")})`;
}
