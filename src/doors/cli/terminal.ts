import { usageError } from "../../core/errors.ts";
import { stringifyJson } from "../../platform/json.ts";
import { printable } from "../../platform/text.ts";
import { spelledOut } from "../../platform/unseen.ts";

/** A line of data, on stdout. */
export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

/** Invisible characters are written as \u escapes, which are valid JSON, so the data does not change. */
export function printJson(value: unknown): void {
  print(spelledOut(stringifyJson(value, 2)));
}

/** A line for the user, on stderr. */
export function tell(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function canPrompt(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

/** The user's answer, or "" where the input ends first. */
export async function prompt(question: string, signal?: AbortSignal): Promise<string> {
  const { createInterface } = await import("node:readline");
  const lines = createInterface({ input: process.stdin, output: process.stderr, signal });
  try {
    return await new Promise((resolve) => {
      lines.once("close", () => resolve(""));
      lines.question(`${printable(question)} `, (answer) => resolve(answer.trim()));
    });
  } finally {
    lines.close();
  }
}

/** Asks, unless `--yes` has answered already. */
export async function confirm(question: string, yes: boolean | undefined): Promise<boolean> {
  if (yes) return true;
  if (!canPrompt()) {
    throw usageError(`${question} There is no terminal to ask on: pass --yes to agree.`);
  }
  return /^y(es)?$/i.test(await prompt(`${question} [y/N]`));
}
