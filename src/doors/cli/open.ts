import { constants } from "node:os";
import type { Log } from "../../core/log.ts";
import { CodeMode, type CodeModeOptions } from "../library/codemode.ts";
import { type ConfigFlags, configOptions } from "./config-flags.ts";
import { tell } from "./terminal.ts";

const isLogged = (level: string): boolean => level !== "debug" || Boolean(process.env.CODEMODE_DEBUG);

export const terminalLog: Log = (level, message) => {
  if (isLogged(level)) tell(`codemode: ${message}`);
};

/** One JSON object a line, on stderr. The escapes that `tell` adds are valid JSON. */
export const jsonLog: Log = (level, message, facts) => {
  if (isLogged(level)) tell(JSON.stringify({ time: new Date().toISOString(), level, message, ...facts }));
};

/** Aborts, with the signal's name, on the first SIGINT, SIGTERM or SIGHUP. A second one ends the process. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(name, () => {
      if (controller.signal.aborted) process.exit(128 + constants.signals[name]);
      controller.abort(name);
    });
  }
  return controller.signal;
}

/** The gateway that a command's flags describe. By default it starts no spare sandbox and does not watch the config. */
export function openCodeMode(flags: ConfigFlags, options: CodeModeOptions = {}): CodeMode {
  const { files, overrides, ...search } = configOptions(flags);
  const defaults = { gatewayLog: terminalLog, spares: 0, lazy: true, keepVariables: false };
  return new CodeMode({ ...search, config: files, settings: overrides, ...defaults, ...options });
}
