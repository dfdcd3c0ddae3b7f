import { constants } from "node:os";
import type { Log } from "../core/log.ts";
import { CodeMode, type CodeModeOptions } from "../library/codemode.ts";
import { type ConfigFlags, configOptions } from "./config-flags.ts";
import { tell } from "./terminal.ts";

export const terminalLog: Log = (level, message) => {
  if (level !== "debug" || process.env.CODEMODE_DEBUG) tell(`codemode: ${message}`);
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

/** The gateway that a command's flags describe. By default it is for one job: no spare, no watching. */
export function openCodeMode(flags: ConfigFlags, options: CodeModeOptions = {}): CodeMode {
  const { files, overrides, ...search } = configOptions(flags);
  return new CodeMode({
    ...search,
    config: files,
    settings: overrides,
    gatewayLog: terminalLog,
    spares: 0,
    lazy: true,
    ...options,
  });
}
