import { CodemodeError } from "../../core/errors.ts";
import { FixedSource } from "../fixed-source.ts";
import { type Json, type JsonObject, withRoundedDecimals } from "../../platform/json.ts";
import type { CallContext, Tool, ToolSource } from "../../core/source.ts";
import type { SourceKind } from "../kind.ts";
import { callHost } from "./call.ts";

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
      throw new CodemodeError(
        "config",
        `proxyTools.${name} must be a function: (path, args, kwargs) => result.`,
      );
    });
  const open = (name: string): ToolSource => functionSource(name, functions);
  return functions.size > 0
    ? [{ name: "host", yieldsName: true, builtFrom: functions, open }, ...proxies]
    : proxies;
};

function functionSource(server: string, functions: Map<string, HostTool>): ToolSource {
  const invoke = (tool: Tool, input: JsonObject, { signal }: CallContext): unknown => {
    const handler = functions.get(tool.name)?.handler as (...args: unknown[]) => unknown;
    if (!tool.variadic) return handler(input, { signal });
    const { args, kwargs } = input as Variadic;
    return Object.keys(kwargs).length > 0 ? handler(...args, kwargs) : handler(...args);
  };
  const tools = [...functions].map(([name, definition]) => toolOf(server, name, definition));
  return new FixedSource(server, "functions", tools, (tool, input, context) =>
    callHost(tool, () => invoke(tool, copyOf(input), context), context.signal),
  );
}

function proxySource(name: string, handler: ProxyHandler): ToolSource {
  const source = new FixedSource(name, "object", [], (tool, input, { signal }) => {
    const { args, kwargs } = copyOf(input) as Variadic;
    return callHost(tool, () => handler(tool.name.split(".").filter(Boolean), args, kwargs), signal);
  });
  return Object.assign(source, { toolAt: (path: string) => toolOf(name, path, {}) });
}

function copyOf(input: JsonObject): JsonObject {
  return structuredClone(withRoundedDecimals(input));
}

function toolOf(
  server: string,
  name: string,
  { description = "", schema, readOnly }: Partial<HostTool>,
): Tool {
  return {
    server,
    name,
    description,
    inputSchema: (schema as JsonObject | undefined) ?? { type: "object" },
    effect: readOnly ? "read" : "destructive",
    parallel: true,
    variadic: !schema,
  };
}
