import { CodemodeError, limitError } from "../core/errors.ts";
import { clip, formatNumber, printable } from "../platform/text.ts";
import type { Exit } from "./confined-deno.ts";

const OUT_OF_MEMORY = /out of memory|allocation failed|memory allocation of|MemoryError|Could not allocate/i;
const OUT_OF_STACK = /Maximum call stack size exceeded|stack overflow/i;
const DETAIL_CHARS = 300;

/**
 * Says in a line why a sandbox ended by itself. V8 and Deno give no code for these crashes, only text on
 * stderr. A script can forge that text, so it chooses the wording and nothing else.
 */
export function deathOf({ code, signal, stderr, isOverMemory }: Exit, memoryLimit: number): CodemodeError {
  if (isOverMemory || OUT_OF_MEMORY.test(stderr)) {
    return limitError("memoryLimit", `The sandbox ran out of its ${formatNumber(memoryLimit)} MB of memory`);
  }
  if (OUT_OF_STACK.test(stderr)) {
    return new CodemodeError(
      "sandbox",
      "The sandbox crashed: recursion or nested data went too deep for its stack.",
    );
  }
  const how = signal ? `was ended by ${signal}` : `exited with status ${code}`;
  const lines = stderr.split("\n").filter((line) => /^\S/.test(line));
  const lastLine = lines.findLast((line) => line.startsWith("error: ")) ?? lines.at(-1);
  const detail = lastLine ? ` (${clip(printable(lastLine), DETAIL_CHARS)})` : "";
  return new CodemodeError("sandbox", `The sandbox ${how}${detail}.`);
}
