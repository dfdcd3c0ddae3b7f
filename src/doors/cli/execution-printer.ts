import { attempt } from "../../platform/errors.ts";
import { printable } from "../../platform/text.ts";
import type { ExecuteOptions, Execution } from "../library/execution.ts";
import { readInput } from "./standard-streams.ts";
import { tell } from "./terminal.ts";

const NEWLINE = 0x0a;

/** Joins a run to the terminal: its input on stdin, its output and value on stdout, all else on stderr. */
export class ExecutionPrinter {
  readonly listeners: Pick<
    ExecuteOptions,
    "log" | "onOutput" | "onBytes" | "readInput" | "data" | "keepsDigits"
  >;
  #isMidLine = false;
  #isUtf8 = true;
  #hasReadInput = false;

  /** With `json`, stdout is left for the outcome alone. */
  constructor(json = false) {
    // A pipe gets the script's exact bytes, and a terminal gets text that cannot steer it.
    const takesBytes = !json && !process.stdout.isTTY;
    const utf8 = new TextDecoder("utf-8", { fatal: true });
    this.listeners = {
      data: json,
      keepsDigits: true,
      log: (level, line, origin) => origin === "log" && tell(`[${level}] ${line}`),
      onOutput: (text, stream) => {
        if (json) return;
        if (stream === "stderr") process.stderr.write(printable(text));
        else if (!takesBytes) this.#write(text);
      },
      onBytes: (bytes, stream) => {
        if (!takesBytes || stream === "stderr") return;
        process.stdout.write(bytes);
        this.#isMidLine = bytes.at(-1) !== NEWLINE;
        this.#isUtf8 &&= attempt(() => utf8.decode(bytes, { stream: true })) !== undefined;
      },
      readInput: async (signal) => {
        const piece = await readInput(signal);
        this.#hasReadInput ||= piece.length > 0;
        return piece;
      },
    };
  }

  show({ outputText, error, skipped, notes: all, images, isRetryable }: Execution): void {
    const notes = [...all];
    if (skipped) tell(`[${notes.shift()}]`);
    // The value is UTF-8, and would spoil an archive, a picture or text in another encoding.
    if (outputText && !this.#isUtf8) tell(outputText);
    else if (outputText) this.#write(`${this.#isMidLine ? "\n" : ""}${outputText}\n`);
    if (error) tell(error.traceback.trimEnd());
    for (const note of notes) tell(`[${note}]`);
    if (images.length > 0) tell("[Images are not shown on a terminal; --json gives them.]");
    if (error && isRetryable && this.#hasReadInput)
      tell("[The script read standard input, which is not kept. Give a retry the same input.]");
  }

  #write(text: string): void {
    process.stdout.write(process.stdout.isTTY ? printable(text.replaceAll("\r\n", "\n")) : text);
    this.#isMidLine = !text.endsWith("\n");
  }
}

export function jsonOf(execution: Execution): object {
  const { id, skipped, output, stdout, stderr, files, images, error, notes } = execution;
  return {
    id,
    ...(skipped && { skipped }),
    output,
    stdout,
    stderr,
    files,
    images: images.map(({ mimeType, data }) => ({ mimeType, data: Buffer.from(data).toString("base64") })),
    error: error
      ? { code: error.code, type: error.type, message: error.message, traceback: error.traceback }
      : null,
    notes,
  };
}
