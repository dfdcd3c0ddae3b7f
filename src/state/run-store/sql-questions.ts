import { stringifyJson } from "../../platform/json.ts";
import type { QuestionRecord } from "../../core/records.ts";
import type { Answer } from "../../core/source.ts";
import type { Connection } from "./connection.ts";
import { Mailbox } from "./mailbox.ts";
import { parsed, recordIn } from "./rows.ts";

export class SqlQuestions {
  readonly #connection: Connection;
  /** `codemode approve` on this machine may not know a remote database's address, so it is reached here too. */
  readonly #mailbox: Mailbox | undefined;
  readonly #unwatchers = new Map<string, () => void>();
  readonly #posts = new Map<string, Promise<unknown>>();

  constructor(connection: Connection) {
    this.#connection = connection;
    this.#mailbox = connection.database.isRemote ? new Mailbox() : undefined;
  }

  async post(question: QuestionRecord, onAnswer: (answer: Answer) => void): Promise<void> {
    const { token, run, journal = run, key = null, expiresAt = Number.MAX_SAFE_INTEGER } = question;
    const look = async (): Promise<void> => {
      const row = await this.#connection.use("read", (query) =>
        query.selectFrom("codemode_questions").select("answer").where("token", "=", token).executeTakeFirst(),
      );
      if (row?.answer) onAnswer(answerOf(row.answer));
    };
    this.#unwatchers.set(
      token,
      this.#connection.watch(journal, () => void look().catch(() => {})),
    );
    const posting = this.#connection.use("write", async (query) => {
      // A run asks one question at a time, so any other is left from an earlier try.
      await query.deleteFrom("codemode_questions").where("journal", "=", journal).execute();
      await query
        .insertInto("codemode_questions")
        .values({ token, journal, key, expires_at: expiresAt, record: stringifyJson(question) })
        .execute();
      await this.#connection.database.announce(query, journal);
    });
    this.#posts.set(token, posting);
    this.#mailbox
      ?.post(question, (answer) => void this.answer(question, answer).catch(() => {}))
      .catch(() => {});
    await posting;
  }

  async withdraw(question: QuestionRecord, isLeftOpen = false): Promise<void> {
    const { token, key } = question;
    this.#unwatchers.get(token)?.();
    this.#unwatchers.delete(token);
    await Promise.allSettled([this.#mailbox?.withdraw(question), this.#posts.get(token)]);
    this.#posts.delete(token);
    if (isLeftOpen && key) return;
    await this.#connection.use("write", (query) =>
      query.deleteFrom("codemode_questions").where("token", "=", token).execute(),
    );
  }

  async questions(): Promise<QuestionRecord[]> {
    const rows = await this.#connection.use("read", (query) =>
      query
        .selectFrom("codemode_questions")
        .select("record")
        .where("answer", "is", null)
        .where("expires_at", ">", Date.now())
        .orderBy("expires_at")
        .execute(),
    );
    // A damaged question cannot be answered, and must not hide the others.
    return rows.flatMap(
      ({ record }) => recordIn<QuestionRecord>(record, ["token", "run", "subject", "question"]) ?? [],
    );
  }

  async answer({ token, run, journal = run }: QuestionRecord, answer: Answer): Promise<boolean> {
    const answered = await this.#connection.use("durably", async (query) => {
      await this.#connection.database.announce(query, journal);
      return query
        .updateTable("codemode_questions")
        .set({ answer: stringifyJson(answer) })
        .where("token", "=", token)
        .where("answer", "is", null)
        .where("expires_at", ">", Date.now())
        .returning("token")
        .execute();
    });
    this.#connection.tell(journal);
    return answered.length > 0;
  }

  async takeAnswer(journal: string, key: string): Promise<Answer | undefined> {
    const [row] = await this.#connection.use("durably", (query) =>
      query
        .deleteFrom("codemode_questions")
        .where("journal", "=", journal)
        .where("key", "=", key)
        .returning("answer")
        .execute(),
    );
    return row?.answer ? answerOf(row.answer) : undefined;
  }

  close(): void {
    for (const unwatch of this.#unwatchers.values()) unwatch();
  }
}

function answerOf(text: string): Answer {
  return parsed(text, "an answer", ["action"]);
}
