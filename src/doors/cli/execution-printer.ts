import { printable } from "../../platform/text.ts";
import type { ExecuteOptions, Execution } from "../library/execution.ts";
import { tell } from "./terminal.ts";

/** Shows a run on the terminal: its output and value on stdout, all else on stderr. */
export class ExecutionPrinter {
  readonly listeners: Pick<ExecuteOptions, "log" | "onOutput" | "data" | "keepsDigits">;
  #isMidLine = false;

  /** With `json`, stdout is left for the outcome alone. */
  constructor(json = false) {
    this.listeners = {
      data: json,
      keepsDigits: true,
      log: (level, line, origin) => origin === "log" && tell(`[${level}] ${line}`),
      onOutput: (text, stream) => {
        if (json) return;
        if (stream === "stdout") this.#write(text);
        else process.stderr.write(printable(text));
      },
    };
  }

  show({ outputText, error, notes, images }: Execution): void {
    if (outputText) this.#write(`${this.#isMidLine ? "\n" : ""}${outputText}\n`);
    if (error) tell(error.traceback.trimEnd());
    for (const note of notes) tell(`[${note}]`);
    if (images.length > 0) tell("[Images are not shown on a terminal; --json gives them.]");
  }

  #write(text: string): void {
    // A pipe gets the script's exact output. On a terminal, control characters are escaped so that they have no effect.
    process.stdout.write(process.stdout.isTTY ? printable(text.replaceAll("\r\n", "\n")) : text);
    this.#isMidLine = !text.endsWith("\n");
  }
}

export function jsonOf({ id, output, stdout, stderr, files, images, error, notes }: Execution): object {
  return {
    id,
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
