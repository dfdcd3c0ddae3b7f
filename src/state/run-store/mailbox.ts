// Questions as files in the state folder, where `codemode approve` finds them from another process. The folder
// is private to the user, and no script can write to it.
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { readRecord, writeFileAtomic } from "../../platform/atomic-file.ts";
import { causedBy } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import { isObject, type JsonObject, stringifyJson } from "../../platform/json.ts";
import { isAlive } from "../../platform/lock.ts";
import { userFolders } from "../../platform/paths.ts";
import type { QuestionRecord } from "../../core/records.ts";
import type { Answer } from "../../core/source.ts";

const FORMAT_VERSION = 1;
const POLL_MS = 100;

const folder = (): string => join(userFolders().state, "approvals");
const questionFile = (run: string): string => join(folder(), `${run}.json`);
const answerFile = (token: string): string => join(folder(), `${token}.answer`);

export class Mailbox {
  readonly #polls = new Map<string, NodeJS.Timeout>();

  async post(question: QuestionRecord, onAnswer: (answer: Answer) => void): Promise<void> {
    write(questionFile(question.run), { ...question, pid: process.pid });
    const poll = (): void => {
      const answer = read(answerFile(question.token))?.answer;
      if (isObject(answer)) onAnswer(answer as Answer);
    };
    this.#polls.set(question.token, setInterval(poll, POLL_MS));
  }

  async withdraw({ run, token }: QuestionRecord): Promise<void> {
    clearInterval(this.#polls.get(token));
    if (!this.#polls.delete(token)) return;
    for (const file of [questionFile(run), answerFile(token)]) rmSync(file, { force: true });
  }

  /** Those of gateways that have died are cleared away. */
  async questions(): Promise<QuestionRecord[]> {
    const names = existsSync(folder()) ? readdirSync(folder()).filter((name) => name.endsWith(".json")) : [];
    return names.flatMap((name) => {
      const { version: _version, pid, ...stored } = read(join(folder(), name)) ?? {};
      if (typeof pid !== "number" || !isQuestion(stored)) return [];
      if (isAlive(pid)) return existsSync(answerFile(stored.token)) ? [] : stored;
      rmSync(join(folder(), name), { force: true });
      return [];
    });
  }

  /** The answer goes by the question's token, so it cannot land on a later question of the same run. */
  async answer({ run, token }: QuestionRecord, answer: Answer): Promise<boolean> {
    const isWaiting = read(questionFile(run))?.token === token && !existsSync(answerFile(token));
    if (isWaiting) write(answerFile(token), { answer });
    return isWaiting;
  }

  async problems(): Promise<string[]> {
    const probe = join(folder(), `${process.pid}.probe`);
    try {
      write(probe, {});
      rmSync(probe);
      return [];
    } catch (error) {
      return [messageOf(error)];
    }
  }
}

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

function isQuestion(stored: JsonObject): stored is JsonObject & QuestionRecord {
  const { run, token, subject, question } = stored;
  return [run, token, subject, isObject(question) && question.message].every(
    (each) => typeof each === "string",
  );
}
