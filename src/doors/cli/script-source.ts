import { readFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { decode } from "../../platform/decode.ts";
import { causedBy, usageError } from "../../core/errors.ts";
import { errnoOf, messageOf } from "../../platform/errors.ts";

/** The script that `[FILE | - | -c CODE]` names. */
export async function readScript(file: string | undefined, code?: string): Promise<string> {
  const ways = "a file, - for standard input, or -c CODE";
  if (code !== undefined && file !== undefined) throw usageError(`Give just one script: ${ways}.`);
  if (code !== undefined) return code;
  if (file === undefined && process.stdin.isTTY) throw usageError(`Give a script: ${ways}.`);
  const isPiped = file === undefined || file === "-";
  try {
    return decode(isPiped ? await buffer(process.stdin) : readFileSync(file)).text;
  } catch (error) {
    const why = errnoOf(error) === "ENOENT" ? "there is no such file" : messageOf(error);
    throw causedBy(
      error,
      "usage",
      `Cannot read the script ${isPiped ? "on standard input" : file}: ${why}. Give ${ways}.`,
    );
  }
}
