import { messageOf } from "../../platform/errors.ts";
import type { Log, LogLevel } from "../../core/log.ts";

export type Stream = "stdout" | "stderr";

/** Hears a script line by line as it runs: stdout as "info", stderr as "warning", and `codemode.log`. */
export type LogHandler = (level: LogLevel, line: string, origin: Stream | "log") => void;

export interface Listeners {
  log?: LogHandler;
  /** Hears the script's output as it is written, in pieces of any size. */
  onOutput?: (text: string, stream: Stream) => void;
}

interface Transcript {
  onLog(level: LogLevel, line: string): void;
  onOutput(text: string, stream: Stream): void;
  end(): Record<Stream, string>;
}

const LEVELS = { stdout: "info", stderr: "warning" } as const;

/** Collects one run's output, and streams it to a program's handlers. One that throws does not harm the run. */
export function transcriptFor({ log, onOutput }: Listeners, gatewayLog: Log): Transcript {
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
