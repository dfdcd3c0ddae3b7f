import type { WrittenTool } from "../config/settings/written.ts";
import { CodemodeError } from "../core/errors.ts";
import { FixedSource } from "../core/fixed-source.ts";
import type { Json, JsonObject } from "../core/json.ts";
import type { CallContext, Tool, ToolSource } from "../core/source.ts";
import { callHost } from "./host-call.ts";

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

/** A function in this process, or an entrypoint (`"./tools.py:report"`) that runs in a sandbox of its own. */
export type LibraryTool = HostFunction | HostTool | string | (WrittenTool & { name?: string });

/** Answers `name.a.b(1, c=2)` as `(["a", "b"], [1], { c: 2 })`. */
export type ProxyHandler = (path: string[], args: Json[], kwargs: JsonObject) => unknown;

export interface ToolOptions {
  /** A function becomes a Python global, an entrypoint `local.<name>`. */
  tools?: LibraryTool[] | Record<string, LibraryTool>;
  /** Each becomes a Python global on which any attribute path can be called. */
  proxyTools?: Record<string, ProxyHandler>;
}

type Variadic = { args: Json[]; kwargs: JsonObject };

export function splitTools(tools: ToolOptions["tools"] = {}): {
  functions: Map<string, HostTool>;
  entrypoints: Record<string, WrittenTool>;
} {
  const functions = new Map<string, HostTool>();
  const entrypoints: Record<string, WrittenTool> = {};
  const pairs = Array.isArray(tools)
    ? tools.map((tool) => [undefined, tool] as const)
    : Object.entries(tools);
  for (const [key, tool] of pairs) {
    const { name: given, ...definition } = definitionOf(tool);
    const own = "handler" in definition ? definition.handler.name : definition.entrypoint.split(":").at(-1);
    const name = key ?? given ?? own;
    if (!name || functions.has(name) || Object.hasOwn(entrypoints, name)) {
      const cause = name ? `Two tools are named "${name}"` : "A tool in the list has no name";
      throw new CodemodeError("config", `${cause}. Pass the tools by name: { name: tool }.`);
    }
    if ("handler" in definition) functions.set(name, definition);
    else entrypoints[name] = definition;
  }
  return { functions, entrypoints };
}

function definitionOf(tool: LibraryTool): HostTool | (WrittenTool & { name?: string }) {
  if (typeof tool === "function") return { handler: tool };
  if (typeof tool === "string") return { entrypoint: tool };
  const { handler, entrypoint }: { handler?: unknown; entrypoint?: unknown } = { ...tool };
  if (typeof handler === "function" || typeof entrypoint === "string") return tool;
  throw new CodemodeError(
    "config",
    'A tool must be a function, "file:function", or have a handler or an entrypoint.',
  );
}

export function hostSources(
  functions: Map<string, HostTool>,
  proxies: ToolOptions["proxyTools"] = {},
): ToolSource[] {
  const sources = Object.entries(proxies).map(([name, handler]) => proxySource(name, handler));
  return functions.size > 0 ? [functionSource(functions), ...sources] : sources;
}

function functionSource(functions: Map<string, HostTool>): ToolSource {
  const invoke = (tool: Tool, input: JsonObject, { signal }: CallContext): unknown => {
    const handler = functions.get(tool.name)?.handler as (...args: unknown[]) => unknown;
    if (!tool.variadic) return handler(input, { signal });
    const { args, kwargs } = input as Variadic;
    return Object.keys(kwargs).length > 0 ? handler(...args, kwargs) : handler(...args);
  };
  const tools = [...functions].map(([name, definition]) => toolOf("host", name, definition));
  return new FixedSource("host", "functions", tools, (tool, input, context) =>
    callHost(tool, () => invoke(tool, structuredClone(input), context), context.signal),
  );
}

function proxySource(name: string, handler: ProxyHandler): ToolSource {
  if (typeof handler !== "function") {
    throw new CodemodeError(
      "config",
      `proxyTools.${name} must be a function: (path, args, kwargs) => result.`,
    );
  }
  const source = new FixedSource(name, "object", [], (tool, input, { signal }) => {
    const { args, kwargs } = structuredClone(input) as Variadic;
    return callHost(tool, () => handler(tool.name.split(".").filter(Boolean), args, kwargs), signal);
  });
  return Object.assign(source, { toolAt: (path: string) => toolOf(name, path, {}) });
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
