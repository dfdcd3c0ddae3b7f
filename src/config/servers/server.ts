import type { Overrides, ServerConfig } from "../../core/config.ts";
import { causedBy, configError } from "../../core/errors.ts";
import { isObject, type JsonObject } from "../../platform/json.ts";
import { timerDelay } from "../../platform/timer.ts";
import type { Entry } from "../content.ts";
import type { Dialect } from "../hosts/host.ts";
import type { Scope } from "../variables.ts";
import { Fields, mistyped } from "./fields.ts";
import { withOwnership } from "./ownership.ts";
import { transportOf } from "./transport.ts";
import { messageOf } from "../../platform/errors.ts";
import { builtInProfiles } from "../../core/profiles.ts";

/** An entry in its normal form, or nothing where it is switched off. Errors say what is wrong with it. */
export function serverOf(
  { name, value, dialect }: Entry,
  scope: Omit<Scope, "syntax">,
): ServerConfig | undefined {
  if (!isObject(value)) throw mistyped(name, 'an object with a "command" or a "url"', value);
  const fields = new Fields(flattened(value), { ...scope, syntax: dialect.variables });
  if (fields.flag("disabled") === true || fields.flag("enabled") === false) return undefined;
  if (name.trim() === "") throw configError("it needs a name.");
  if (fields.flag("sandboxEnabled")) {
    const advice = 'Leave it in VS Code, or remove "sandboxEnabled".';
    throw configError(`it would lose the sandbox that VS Code runs it in. ${advice}`);
  }
  const server = {
    name,
    transport: transportOf(fields),
    ...overridesOf(fields),
    ...timeoutsOf(fields, dialect),
  };
  return withOwnership(server, fields);
}

/** Zed may nest the command, and some hosts the transport. */
function flattened(entry: JsonObject): JsonObject {
  if (isObject(entry.command)) return { ...entry, ...entry.command, command: entry.command.path ?? null };
  return isObject(entry.transport) ? { ...entry, transport: null, ...entry.transport } : entry;
}

export function timeoutsOf(
  fields: Fields,
  dialect: Dialect,
): Pick<ServerConfig, "callTimeoutMs" | "startTimeoutMs"> {
  const timeout = fields.number("timeout");
  const isClines = ["autoApprove", "alwaysAllow", "transportType"].some((key) => key in fields.entry);
  // If the host is unknown, a number under 1,000 is taken as seconds, since nobody sets a limit under a second.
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
  return amount && timerDelay(Math.ceil(amount * unitMs));
}

/** What an entry says of its tools. Servers and APIs take the same keys. */
export function overridesOf(fields: Fields): Overrides {
  // In a regular expression, "${" starts no variable.
  const literal = new Fields(fields.entry, { ...fields.scope, syntax: "none" });
  return {
    includeTools: fields.list("includeTools", "enabled_tools"),
    excludeTools: fields.list("excludeTools", "disabledTools", "disabled_tools"),
    parallel: fields.flagOrList("parallel"),
    readOnly: fields.flagOrList("readOnly"),
    repeatable: fields.flagOrList("repeatable"),
    volatile: fields.list("volatile"),
    errorPatterns: literal.list("errorPatterns")?.map(patternOf),
    profile: profileOf(fields),
  };
}

/** Flags may lead the pattern, as in `(?i)error`. */
function patternOf(text: string, index: number): RegExp {
  const [lead = "", flags = ""] = /^\(\?([ims]+)\)/.exec(text) ?? [];
  try {
    return new RegExp(text.slice(lead.length), flags);
  } catch (error) {
    throw causedBy(
      error,
      "config",
      `"errorPatterns[${index}]" cannot be read (${messageOf(error)}). Correct it.`,
    );
  }
}

function profileOf(fields: Fields): Overrides["profile"] {
  const name = fields.text("profile");
  if (name === undefined || name === "false") return name && false;
  const known = builtInProfiles().map((profile) => profile.name);
  if (known.includes(name)) return name;
  throw configError(`there is no profile "${name}". Choose from ${known.join(", ")}, or false.`);
}
