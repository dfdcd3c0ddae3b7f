import type { JsonObject } from "../platform/json.ts";

export type LogLevel = "debug" | "info" | "warning" | "error";

/** The gateway's own messages. They never go to stdout, which may be a protocol channel. */
export type Log = (level: LogLevel, message: string, facts?: JsonObject) => void;
