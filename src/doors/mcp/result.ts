import type { CallToolResult } from "@modelcontextprotocol/server";
import type { Outcome } from "../../runs/lifecycle/outcome.ts";
import { replyText } from "../present/reply.ts";
import { withSessionNamed } from "./exposed.ts";

export function toolResult(outcome: Outcome, maxChars: number): CallToolResult {
  const images = outcome.images.map(({ mimeType, data }) => ({
    type: "image" as const,
    mimeType,
    data: Buffer.from(data).toString("base64"),
  }));
  const text = replyText(withSessionNamed(outcome), maxChars);
  const content = [{ type: "text" as const, text }, ...images];
  return outcome.error ? { content, isError: true } : { content };
}
