import type { Log, LogLevel } from "../../core/log.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Watcher } from "../../runs/lifecycle/attend.ts";

export type Stream = "stdout" | "stderr";

/** Hears a script line by line as it runs: stdout as "info", stderr as "warning", and `codemode.log`. */
export type LogHandler = (level: LogLevel, line: string, origin: Stream | "log") => void;

export interface OutputHandlers {
  log?: LogHandler;
  /** Hears the script's output as it is written, in pieces of any size. */
  onOutput?: (text: string, stream: Stream) => void;
  /** Hears the same output as the bytes that the script wrote, which need not be UTF-8. */
  onBytes?: (bytes: Uint8Array, stream: Stream) => void;
}

type Transcript = Pick<Watcher, "onLog" | "onOutput" | "onBytes"> & { end(): Record<Stream, string> };

const LEVELS = { stdout: "info", stderr: "warning" } as const;

/** Collects one run's output, and streams it to a program's handlers. One that throws does not harm the run. */
export function transcriptFor({ log, onOutput, onBytes }: OutputHandlers, gatewayLog: Log): Transcript {
  const whole = { stdout: "", stderr: "" };
  const openLine = { stdout: "", stderr: "" };
  const guarded = (call: () => void): void => {
    try {
      call();
    } catch (error) {
      gatewayLog("error", `An output handler threw: ${messageOf(error)}`);
    }
  };
  const logLine = (line: string, stream: Stream): void => guarded(() => log?.(LEVELS[stream], line, stream));
  return {
    onLog: (level, line) => guarded(() => log?.(level, line, "log")),
    onBytes: onBytes && ((bytes, stream) => guarded(() => onBytes(Uint8Array.from(bytes), stream))),
    onOutput(text, stream) {
      whole[stream] += text;
      guarded(() => onOutput?.(text, stream));
      if (!log) return;
      const [first = "", ...rest] = text.split("\n");
      const lines = [openLine[stream] + first, ...rest];
      openLine[stream] = lines.pop() ?? "";
      for (const line of lines) logLine(line, stream);
    },
    end() {
      for (const stream of ["stdout", "stderr"] as const)
        if (openLine[stream]) logLine(openLine[stream], stream);
      return whole;
    },
  };
}
