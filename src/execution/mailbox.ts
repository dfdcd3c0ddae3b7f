import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../core/atomic-file.ts";
import { CodemodeError, messageOf } from "../core/errors.ts";
import { parseJson, stringifyJson } from "../core/json.ts";
import type { Log } from "../core/log.ts";
import { userFolders } from "../core/paths.ts";
import type { Answer, Question } from "../core/source.ts";
import type { Mailbox } from "./questions.ts";

const FORMAT_VERSION = 1;
const POLL_MS = 100;

/** A parked run's question, as `codemode approve` finds it. */
export interface Letter {
  version: typeof FORMAT_VERSION;
  run: string;
  /** Set on a team gateway. */
  caller?: string;
  token: string;
  pid: number;
  subject: string;
  question: Question;
}

// The state folder is private to the user, and no script can write to it.
const folder = (): string => join(userFolders().state, "approvals");
const letterFile = (run: string): string => join(folder(), `${run}.json`);
const answerFile = (token: string): string => join(folder(), `${token}.answer`);

export function fileMailbox(log: Log): Mailbox {
  return {
    post(run, { token, subject, question, closed, answer }, caller) {
      const letter: Letter = {
        version: FORMAT_VERSION,
        run,
        caller,
        token,
        pid: process.pid,
        subject,
        question,
      };
      const [sent, expected] = [letterFile(run), answerFile(token)];
      try {
        writeFileAtomic(sent, stringifyJson(letter));
      } catch (error) {
        return log("warning", `\`codemode approve\` will not find run ${run}: ${messageOf(error)}`);
      }
      const poll = setInterval(() => {
        const reply = read<{ answer: Answer }>(expected);
        if (reply) answer(reply.answer);
      }, POLL_MS);
      closed.addEventListener("abort", () => {
        clearInterval(poll);
        for (const file of [sent, expected]) rmSync(file, { force: true });
      });
    },
  };
}

/** The questions that running gateways are parked on. Those of dead gateways are cleared away. */
export function openLetters(): Letter[] {
  const names = existsSync(folder()) ? readdirSync(folder()).filter((name) => name.endsWith(".json")) : [];
  return names.flatMap((name) => {
    const letter = read<Letter>(join(folder(), name));
    if (!letter || isAlive(letter.pid)) return letter ?? [];
    rmSync(join(folder(), name), { force: true });
    return [];
  });
}

/** The answer goes by the question's token, so it cannot land on a later question of the same run. */
export function answerLetter({ run, token }: Letter, answer: Answer): void {
  if (read<Letter>(letterFile(run))?.token !== token) {
    throw new CodemodeError(
      "resume",
      `Run ${run} is no longer waiting for this answer. Nothing was approved.`,
    );
  }
  writeFileAtomic(answerFile(token), stringifyJson({ version: FORMAT_VERSION, answer }));
}

function read<T>(file: string): T | undefined {
  try {
    const stored = parseJson(readFileSync(file, "utf8")) as T & { version?: number };
    return stored.version === FORMAT_VERSION ? stored : undefined;
  } catch {
    return undefined;
  }
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
