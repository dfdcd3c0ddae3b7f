import { untilAborted } from "../../platform/abort.ts";
import { CodemodeError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Json } from "../../platform/json.ts";
import { fullName, type Tool, type ToolResult } from "../../core/source.ts";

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

/** Calls one of the program's own functions. A function that ignores `signal` is left to itself. */
export async function callHost(tool: Tool, invoke: () => unknown, signal: AbortSignal): Promise<ToolResult> {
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
  return Object.fromEntries(
    entries.flatMap(([key, item]) => (item === undefined ? [] : [[key, dataOf(item)]])),
  );
}
