import { CodemodeError, usageError } from "../../core/errors.ts";
import type { Exchange } from "../../core/exchange.ts";
import type { JsonObject } from "../../platform/json.ts";
import type { GuestReply } from "../../core/sandbox.ts";
import type { Settings } from "../../core/settings.ts";
import type { ToolResult, ToolSource } from "../../core/source.ts";
import { networkService } from "../../services/network/service.ts";
import { fixedSource, type OwnTool } from "../fixed-source.ts";

const READS = new Set<unknown>(["GET", "HEAD", "OPTIONS"]);
/** After any other failure, the server may have got the request. */
const NEVER_LEFT = new Set<unknown>(["EACCES", "EINVAL", "ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN"]);

/** The requests that `allowNet` lets out, as one tool, so that they pass the gate like any other call. */
export function netSource(name: string, settings: Pick<Settings, "allowNet" | "maxResultSize">): ToolSource {
  const text = { type: "string" };
  const send = networkService(settings)["net.request"]!;
  const request: OwnTool = {
    name: "request",
    description: "An HTTP request that a script makes.",
    inputSchema: {
      type: "object",
      properties: { method: text, url: text, host: text, body: {}, headers: text },
    },
    effect: "read",
    effectOf: ({ method }) => (READS.has(method) ? "read" : "destructive"),
    parallel: true,
    async call({ effect }, _args, { attachment, signal }) {
      const exchange = attachment as Exchange | undefined;
      if (!exchange) throw usageError("Make HTTP requests with urllib, requests or httpx.");
      const { params, body } = exchange.request;
      try {
        exchange.response = (await send({ params, body, signal } as never)) as GuestReply;
      } catch (error) {
        if (error instanceof CodemodeError) error.details.mayHaveRun = !NEVER_LEFT.has(error.details.errno);
        throw error;
      }
      return resultOf(exchange.response, effect !== "read");
    },
  };
  return { ...fixedSource(name, "none", [request]), role: "net" };
}

function resultOf({ result, body = "" }: GuestReply, isWrite: boolean): ToolResult {
  const head = result as JsonObject & { status: number };
  const { status } = head;
  return {
    content: [{ type: "text", text: `HTTP ${status}` }],
    structuredContent: isWrite ? { head, base64: Buffer.from(body).toString("base64") } : undefined,
    isError: status >= 400,
    mayHaveRun: status >= 500,
    status,
  };
}
