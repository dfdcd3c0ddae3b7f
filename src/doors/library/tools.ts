import type { WrittenTool } from "../../config/settings/layer.ts";
import { configError } from "../../core/errors.ts";
import type { HostFunction, HostTool, ProxyHandler } from "../../sources/host/tools.ts";

/** A function in this process, or an entrypoint (`"./tools.py:report"`) that runs in a sandbox of its own. */
export type LibraryTool = HostFunction | HostTool | string | (WrittenTool & { name?: string });

export interface ToolOptions {
  /** A function becomes a Python global, an entrypoint `local.<name>`. */
  tools?: LibraryTool[] | Record<string, LibraryTool>;
  /** Each becomes a Python global on which any attribute path can be called. */
  proxyTools?: Record<string, ProxyHandler>;
}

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
      throw configError(`${cause}. Pass the tools by name: { name: tool }.`);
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
  throw configError('A tool must be a function, "file:function", or have a handler or an entrypoint.');
}
