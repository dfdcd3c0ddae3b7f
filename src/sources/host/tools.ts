import { untilAborted } from "../../platform/abort.ts";
import { CodemodeError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import { fixedSource, type OwnTool } from "../fixed-source.ts";
import { type Json, type JsonObject, objectFrom, withRoundedDecimals } from "../../platform/json.ts";
import { fullName, type Tool, type ToolResult, type ToolSource } from "../../core/source.ts";
import type { SourceKind } from "../kind.ts";

/** Gets the script's positional arguments, and then its keywords, if any, as one object. */
export type HostFunction = (...args: never[]) => unknown;

export interface HostTool {
  /** Needed in a list, unless the handler has a name. */
  name?: string;
  description?: string;
  /** A JSON Schema. With it, calls are checked, and the handler gets one object and `{ signal }`. */
  schema?: object;
  /** Says that it changes nothing, for policy and retries. */
  readOnly?: boolean;
  handler: HostFunction;
}

/** Answers `name.a.b(1, c=2)` as `(["a", "b"], [1], { c: 2 })`. */
export type ProxyHandler = (path: string[], args: Json[], kwargs: JsonObject) => unknown;

type Variadic = { args: Json[]; kwargs: JsonObject };

export interface HostGiven {
  functions?: Map<string, HostTool>;
  proxies?: Record<string, ProxyHandler>;
}

/** JavaScript's errors, by `code` or `name`, as Python's. Any other name is passed on, for Python to match. */
const PYTHON_TYPES: Record<string, string> = {
  Error: "RuntimeError",
  RangeError: "ValueError",
  SyntaxError: "ValueError",
  URIError: "ValueError",
  ReferenceError: "NameError",
  ENOENT: "FileNotFoundError",
  EEXIST: "FileExistsError",
  EACCES: "PermissionError",
  EPERM: "PermissionError",
  EISDIR: "IsADirectoryError",
  ENOTDIR: "NotADirectoryError",
  ECONNREFUSED: "ConnectionRefusedError",
  ECONNRESET: "ConnectionResetError",
  ETIMEDOUT: "TimeoutError",
};

/** The functions of the program that uses the library. */
export const hostKind: SourceKind<HostGiven> = (_config, given) => {
  const functions = new Map<string, HostTool>();
  for (const [name, tool] of given.flatMap((each) => Array.from(each.functions ?? []))) {
    if (functions.has(name)) throw new CodemodeError("config", `Two tools are named "${name}". Rename one.`);
    functions.set(name, tool);
  }
  const proxies = given
    .flatMap((each) => Object.entries(each.proxies ?? {}))
    .map(([name, handler]) => {
      if (typeof handler === "function")
        return { name, builtFrom: handler, open: () => proxySource(name, handler) };
      const message = `proxyTools.${name} must be a function: (path, args, kwargs) => result.`;
      throw new CodemodeError("config", message);
    });
  const open = (name: string): ToolSource => fixedSource(name, "functions", [...functions].map(functionTool));
  return functions.size > 0
    ? [{ name: "host", yieldsName: true, builtFrom: functions, open }, ...proxies]
    : proxies;
};

function functionTool([name, definition]: [string, HostTool]): OwnTool {
  const handler = definition.handler as (...args: unknown[]) => unknown;
  const invoke = (input: JsonObject, signal: AbortSignal): unknown => {
    if (definition.schema) return handler(input, { signal });
    const { args, kwargs } = input as Variadic;
    return Object.keys(kwargs).length > 0 ? handler(...args, kwargs) : handler(...args);
  };
  return {
    ...toolOf(name, definition),
    call: (tool, input, { signal }) => callHost(tool, () => invoke(copyOf(input), signal), signal),
  };
}

function proxySource(name: string, handler: ProxyHandler): ToolSource {
  return {
    ...fixedSource(name, "object", []),
    toolAt: (path) => ({ server: name, ...toolOf(path, {}) }),
    call(tool, input, { signal }) {
      const { args, kwargs } = copyOf(input) as Variadic;
      return callHost(tool, () => handler(tool.name.split(".").filter(Boolean), args, kwargs), signal);
    },
  };
}

function copyOf(input: JsonObject): JsonObject {
  return structuredClone(withRoundedDecimals(input));
}

function toolOf(
  name: string,
  { description = "", schema, readOnly }: Partial<HostTool>,
): Omit<Tool, "server"> {
  return {
    name,
    description,
    inputSchema: (schema as JsonObject | undefined) ?? { type: "object" },
    effect: readOnly ? "read" : "destructive",
    parallel: true,
    variadic: !schema,
  };
}

/** Calls one of the program's own functions. A function that ignores `signal` is left to itself. */
async function callHost(tool: Tool, invoke: () => unknown, signal: AbortSignal): Promise<ToolResult> {
  const work = Promise.resolve().then(invoke).catch(raise);
  const value = await untilAborted(work, signal);
  try {
    return { content: [], structuredContent: dataOf(value) };
  } catch {
    const message = `${fullName(tool)} ran, but its result has a cycle or is nested too deeply to pass to Python.`;
    throw new CodemodeError("host", message, { type: "ValueError", mayHaveRun: true });
  }
}

function raise(error: unknown): never {
  const { name = "Error", code = "" }: { name?: string; code?: string } = error instanceof Error ? error : {};
  const type = PYTHON_TYPES[code] ?? PYTHON_TYPES[name] ?? name;
  throw new CodemodeError("host", messageOf(error), { type });
}

/** As `JSON.stringify` would see it, except that maps, sets and bytes keep their content. */
function dataOf(value: unknown): Json {
  if (typeof value === "string" || typeof value === "boolean" || typeof value === "bigint") return value;
  if (typeof value === "number") return Number.isFinite(value) ? value : null;
  if (typeof value !== "object" || value === null) return null;
  if (Array.isArray(value) || value instanceof Set || value instanceof Uint8Array)
    return [...value].map(dataOf);
  if ("toJSON" in value && typeof value.toJSON === "function") return dataOf(value.toJSON());
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return objectFrom(
    entries.flatMap(([key, item]) => (item === undefined ? [] : [[String(key), dataOf(item)] as const])),
  );
}
