import type { ServerConfig } from "../../core/config.ts";
import { CodemodeError } from "../../core/errors.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import type { Entry } from "../content.ts";
import type { Dialect } from "../hosts/host.ts";
import type { Scope } from "../variables.ts";
import { Fields, mistyped } from "./fields.ts";
import { transportOf } from "./transport.ts";

/** Node fires a longer timer at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** An entry in its normal form, or nothing where it is switched off. Errors say what is wrong with it. */
export function serverOf(
  { name, value, dialect }: Entry,
  scope: Omit<Scope, "syntax">,
): ServerConfig | undefined {
  if (!isObject(value)) throw mistyped(name, 'an object with a "command" or a "url"', value);
  const fields = new Fields(flattened(value), { ...scope, syntax: dialect.variables });
  if (fields.flag("disabled") === true || fields.flag("enabled") === false) return undefined;
  if (name.trim() === "") throw new CodemodeError("config", "it needs a name.");
  if (fields.flag("sandboxEnabled")) {
    const advice = 'Leave it in VS Code, or remove "sandboxEnabled".';
    throw new CodemodeError("config", `it would lose the sandbox that VS Code runs it in. ${advice}`);
  }
  return {
    name,
    transport: transportOf(fields),
    includeTools: fields.list("includeTools", "enabled_tools"),
    excludeTools: fields.list("excludeTools", "disabledTools", "disabled_tools"),
    parallel: fields.flagOrList("parallel"),
    readOnly: fields.flagOrList("readOnly"),
    ...timeoutsOf(fields, dialect),
  };
}

/** Zed may nest the command, and some hosts the transport. */
function flattened(entry: JsonObject): JsonObject {
  if (isObject(entry.command)) return { ...entry, ...entry.command, command: entry.command.path ?? null };
  return isObject(entry.transport) ? { ...entry, transport: null, ...entry.transport } : entry;
}

function timeoutsOf(
  fields: Fields,
  dialect: Dialect,
): Pick<ServerConfig, "callTimeoutMs" | "startTimeoutMs"> {
  const timeout = fields.number("timeout");
  const isClines = ["autoApprove", "alwaysAllow", "transportType"].some((key) => key in fields.entry);
  // Where the host is unknown the size tells: nobody means a limit of under a second.
  const unit = dialect.timeout ?? (isClines || (timeout ?? 0) < 1000 ? "seconds" : "milliseconds");
  const timeoutMs = scaled(timeout, unit === "seconds" ? 1000 : 1);
  const isForStart = unit === "start-milliseconds";
  return {
    callTimeoutMs:
      scaled(fields.number("callTimeout", "tool_timeout_sec"), 1000) ?? (isForStart ? undefined : timeoutMs),
    startTimeoutMs:
      scaled(fields.number("startTimeout", "startup_timeout_sec"), 1000) ??
      scaled(fields.number("startup_timeout_ms"), 1) ??
      (isForStart ? timeoutMs : undefined),
  };
}

function scaled(amount: number | undefined, unitMs: number): number | undefined {
  return amount && Math.min(Math.ceil(amount * unitMs), MAX_TIMER_MS);
}
