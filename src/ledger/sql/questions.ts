import type { Given, QuestionRecord } from "../../core/questions.ts";
import { stringifyJson } from "../../platform/json.ts";
import type { Connection } from "./connection.ts";
import { questionOf } from "./rows.ts";

export class SqlQuestions {
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  async post({ isShown, ...question }: QuestionRecord): Promise<void> {
    const { token, job, expiresAt = Number.MAX_SAFE_INTEGER } = question;
    await this.#connection.use("write", async (query) => {
      await query
        .insertInto("codemode_questions")
        .values({
          token,
          job,
          expires_at: expiresAt,
          is_shown: Number(isShown),
          record: stringifyJson(question),
        })
        .execute();
      await this.#connection.database.announce(query, job);
    });
  }

  /** Call it for a question that was not answered, or for a form. An approval's answer stays with its job. */
  async withdraw({ token }: QuestionRecord): Promise<void> {
    await this.#connection.use("write", (query) =>
      query.deleteFrom("codemode_questions").where("token", "=", token).execute(),
    );
  }

  /** The questions that wait for an answer. */
  async waiting(): Promise<QuestionRecord[]> {
    const rows = await this.#connection.use("read", (query) =>
      query
        .selectFrom("codemode_questions")
        .selectAll()
        .where("answer", "is", null)
        .where("expires_at", ">", Date.now())
        .orderBy("expires_at")
        .execute(),
    );
    return rows.flatMap((row) => questionOf(row) ?? []);
  }

  async answerTo({ token }: QuestionRecord): Promise<Given | undefined> {
    const row = await this.#connection.use("read", (query) =>
      query.selectFrom("codemode_questions").selectAll().where("token", "=", token).executeTakeFirst(),
    );
    return row && questionOf(row)?.given;
  }

  async markShown({ token }: QuestionRecord): Promise<void> {
    await this.#connection.use("write", (query) =>
      query.updateTable("codemode_questions").set({ is_shown: 1 }).where("token", "=", token).execute(),
    );
  }

  /** Of two answers at once, one is taken. Gives false if the question no longer waits. */
  async answer({ token, job }: QuestionRecord, given: Given): Promise<boolean> {
    const answered = await this.#connection.use("durably", async (query) => {
      await this.#connection.database.announce(query, job);
      return query
        .updateTable("codemode_questions")
        .set({ answer: stringifyJson(given) })
        .where("token", "=", token)
        .where("answer", "is", null)
        .where("expires_at", ">", Date.now())
        .returning("token")
        .execute();
    });
    this.#connection.tell(job);
    return answered.length > 0;
  }
}
