import type { Log } from "../core/log.ts";
import { tell } from "./terminal.ts";

/** One JSON object a line, on stderr. What `tell` spells out are escapes in JSON too. */
export const jsonLog: Log = (level, message, facts) => {
  if (level === "debug" && !process.env.CODEMODE_DEBUG) return;
  tell(JSON.stringify({ time: new Date().toISOString(), level, message, ...facts }));
};
