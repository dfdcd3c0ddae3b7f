import { messageOf } from "../../platform/errors.ts";
import type { Log, LogLevel } from "../../core/log.ts";

export type Stream = "stdout" | "stderr";

/** Hears a script line by line as it runs: stdout as "info", stderr as "warning", and `codemode.log`. */
export type LogHandler = (level: LogLevel, line: string, origin: Stream | "log") => void;

interface Listeners {
  log?: LogHandler;
  onOutput?: (text: string, stream: Stream) => void;
}

const LEVELS = { stdout: "info", stderr: "warning" } as const;

/** Collects one run's output, and streams it to a program's handlers. One that throws does not harm the run. */
export class Transcript {
  readonly #text = { stdout: "", stderr: "" };
  readonly #openLine = { stdout: "", stderr: "" };
  readonly #listeners: Listeners;
  readonly #gatewayLog: Log;

  constructor(listeners: Listeners, gatewayLog: Log) {
    this.#listeners = listeners;
    this.#gatewayLog = gatewayLog;
  }

  write(text: string, stream: Stream): void {
    this.#text[stream] += text;
    this.#guarded(() => this.#listeners.onOutput?.(text, stream));
    if (!this.#listeners.log) return;
    const [first = "", ...rest] = text.split("\n");
    const lines = [this.#openLine[stream] + first, ...rest];
    this.#openLine[stream] = lines.pop() ?? "";
    for (const line of lines) this.log(LEVELS[stream], line, stream);
  }

  log(level: LogLevel, line: string, origin: Stream | "log" = "log"): void {
    this.#guarded(() => this.#listeners.log?.(level, line, origin));
  }

  end(): Record<Stream, string> {
    for (const stream of ["stdout", "stderr"] as const) {
      if (this.#openLine[stream]) this.log(LEVELS[stream], this.#openLine[stream], stream);
    }
    return this.#text;
  }

  #guarded(call: () => void): void {
    try {
      call();
    } catch (error) {
      this.#gatewayLog("error", `An output handler threw: ${messageOf(error)}`);
    }
  }
}
