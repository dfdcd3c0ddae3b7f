// Questions as files in the state folder, for a gateway whose store `codemode approve` may not reach: one in memory,
// or a PostgreSQL that only the gateway's config names. The folder is private to the user, and no script can write to it.
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { causedBy } from "../core/errors.ts";
import type { Given, QuestionRecord } from "../core/questions.ts";
import type { Question } from "../core/source.ts";
import { readRecord, writeFileAtomic } from "../platform/atomic-file.ts";
import { messageOf } from "../platform/errors.ts";
import { isObject, type JsonObject, stringifyJson } from "../platform/json.ts";
import { isAlive } from "../platform/lock.ts";
import { userFolders } from "../platform/paths.ts";

const FORMAT_VERSION = 1;
const POLL_MS = 100;

/** A question with its wording, which whoever reads the file cannot make from the rows. */
export type Worded = QuestionRecord & { question: Question; target?: string };

const folder = (): string => join(userFolders().state, "approvals");
const questionFile = (run: string): string => join(folder(), `${run}.json`);
const answerFile = (token: string): string => join(folder(), `${token}.answer`);
const unshownFile = (token: string): string => join(folder(), `${token}.unshown`);

export const mailbox = {
  /** `onAnswer` hears the answer. The result withdraws the question. */
  post({ isShown, ...question }: Worded, onAnswer: (given: Given) => void): () => void {
    const { run, token } = question;
    if (!isShown) write(unshownFile(token), {});
    write(questionFile(run), { ...question, pid: process.pid });
    const poll = setInterval(() => {
      const { version: _version, ...given } = read(answerFile(token)) ?? {};
      if (isObject(given.answer)) onAnswer(given as unknown as Given);
    }, POLL_MS);
    return () => {
      clearInterval(poll);
      for (const file of [questionFile(run), answerFile(token), unshownFile(token)])
        rmSync(file, { force: true });
    };
  },

  /** Those of gateways that have died are cleared away. */
  waiting(): Worded[] {
    const names = existsSync(folder()) ? readdirSync(folder()).filter((name) => name.endsWith(".json")) : [];
    return names.flatMap((name) => {
      const { version: _version, pid, ...stored } = read(join(folder(), name)) ?? {};
      if (typeof pid !== "number" || !isQuestion(stored)) return [];
      const isShown = !existsSync(unshownFile(stored.token));
      if (isAlive(pid)) return existsSync(answerFile(stored.token)) ? [] : { ...stored, isShown };
      for (const file of [join(folder(), name), unshownFile(stored.token)]) rmSync(file, { force: true });
      return [];
    });
  },

  async markShown({ token }: QuestionRecord): Promise<void> {
    rmSync(unshownFile(token), { force: true });
  },

  /** The answer goes by the question's token, so it cannot land on a later question of the same run. */
  async answer({ run, token }: QuestionRecord, given: Given): Promise<boolean> {
    const isWaiting = read(questionFile(run))?.token === token && !existsSync(answerFile(token));
    if (isWaiting) write(answerFile(token), given);
    return isWaiting;
  },

  /** Whether the question's gateway has taken its answer. Gives nothing while it still may. */
  isTaken({ run, token }: QuestionRecord): boolean | undefined {
    const posted = read(questionFile(run));
    if (posted?.token !== token) return true;
    return isAlive(Number(posted.pid)) ? undefined : false;
  },

  problems(): string[] {
    const probe = join(folder(), `${process.pid}.probe`);
    try {
      write(probe, {});
      rmSync(probe);
      return [];
    } catch (error) {
      return [messageOf(error)];
    }
  },
};

function write(file: string, content: object): void {
  try {
    writeFileAtomic(file, stringifyJson({ version: FORMAT_VERSION, ...content }));
  } catch (cause) {
    const message = `Approvals cannot be stored (${messageOf(cause)}). Make ${folder()} a folder that you can write to.`;
    throw causedBy(cause, "os", message);
  }
}

function read(file: string): JsonObject | undefined {
  const stored = readRecord(file);
  return stored?.version === FORMAT_VERSION ? stored : undefined;
}

function isQuestion(stored: JsonObject): stored is JsonObject & Worded {
  const { run, token, subject, question } = stored;
  return [run, token, subject, isObject(question) && question.message].every(
    (each) => typeof each === "string",
  );
}
