// What a host can do, how it is asked a question, and how it is given a result.
import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type ElicitRequest,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { isObject, type JsonObject, objectOf } from "../../platform/json.ts";
import { APPS_EXTENSION } from "../../core/apps.ts";
import { isForHost, isForOthers } from "../../core/questions.ts";
import type { Answer, Question } from "../../core/source.ts";
import { timerDelay } from "../../platform/timer.ts";
import type { OpenQuestion } from "../../runs/approvals/questions.ts";
import type { Asker } from "../../runs/lifecycle/attend.ts";
import type { RunOptions } from "../../runs/callers/caller.ts";
import type { Outcome } from "../../runs/lifecycle/outcome.ts";
import { replyText } from "../present/reply.ts";
import { withSessionNamed } from "./exposed.ts";

/**
 * Over HTTP, a legacy host names its capabilities only in its first request, and we keep no sessions. But it repeats a
 * session id that it is given, so the id of a host that shows apps starts with this.
 */
export const APPS_MARK = "apps-";

/** Shows a question that the host cannot ask. */
export interface UsersBrowser {
  /** Gives nothing if it does not try to show the question, and false as soon as it knows that it has failed to. */
  show(open: OpenQuestion): Promise<boolean> | undefined;
  shows(open: OpenQuestion | undefined): boolean;
}

/** The host at the other end of one request. */
export interface HostLink extends Pick<ServerContext, "mcpReq" | "http"> {
  era: "legacy" | "modern";
  capabilities: ClientCapabilities | undefined;
  showsApps: boolean;
  /** Set where the host runs on the gateway's own machine, and has it to itself. */
  browser?: UsersBrowser;
}

export function hostOf(
  era: HostLink["era"],
  server: Server,
  { mcpReq, http }: ServerContext,
  browser?: UsersBrowser,
): HostLink {
  const envelope: Record<string, unknown> = mcpReq.envelope ?? {};
  const declared = envelope[CLIENT_CAPABILITIES_META_KEY] as ClientCapabilities | undefined;
  const capabilities = era === "modern" ? declared : server.getClientCapabilities();
  const isMarked = http?.req?.headers.get("mcp-session-id")?.startsWith(APPS_MARK) === true;
  return { era, capabilities, showsApps: declaresApps(capabilities) || isMarked, mcpReq, http, browser };
}

export function declaresApps(capabilities: unknown): boolean {
  return isObject(capabilities) && isObject(objectOf(capabilities.extensions)[APPS_EXTENSION]);
}

/** How to run what this request asks for. Over HTTP, a host may send its trace context as headers instead. */
export function runOptionsOf(tool: string, { capabilities, mcpReq, http }: HostLink): RunOptions {
  const textOf = (key: string): string | undefined => {
    const value = mcpReq._meta?.traceparent ? mcpReq._meta[key] : http?.req?.headers.get(key);
    return typeof value === "string" ? value : undefined;
  };
  return {
    origin: {
      tool,
      requestId: String(mcpReq.id),
      traceparent: textOf("traceparent"),
      tracestate: textOf("tracestate"),
    },
    opensPages: capabilities?.elicitation?.url !== undefined,
  };
}

/** `meta` goes with each question. */
export function elicitor(host: HostLink, meta?: JsonObject): Asker {
  const ask: Asker["ask"] = async (question, closed) => {
    if (!canAsk(host, question)) throw new Error("The host cannot ask this kind of question.");
    const asked = meta ? { ...question, _meta: { ...objectOf(question._meta), ...meta } } : question;
    // The run's own `approvalTimeout` closes the question.
    return answerOf(
      await host.mcpReq.send(elicitation(asked, host), { signal: closed, timeout: timerDelay(Infinity) }),
    );
  };
  return { routeOf: () => "host", ask };
}

/**
 * Codex accepts a form without fields by itself in just the mode in which it runs every tool unasked: with full access
 * and approvals off. It declines any other form there. So a question that only takes the place of its own has no field.
 */
export function elicitation(question: Question, { mcpReq }: HostLink): ElicitRequest {
  const { approval: _ours, ...params } = question;
  const turn = mcpReq._meta?.["x-codex-turn-metadata"];
  if (isForHost(question) && isObject(turn) && turn.sandbox_mode === "danger-full-access")
    params.requestedSchema = { type: "object", properties: {} };
  return { method: "elicitation/create", params: params as unknown as ElicitRequest["params"] };
}

export function canAsk({ capabilities }: HostLink, question: Question): boolean {
  const modes = capabilities?.elicitation;
  if (!modes || isForOthers(question)) return false;
  return question.mode === "url"
    ? modes.url !== undefined
    : modes.form !== undefined || modes.url === undefined;
}

export function answerOf(response: unknown): Answer {
  if (!isObject(response)) return { action: "cancel" };
  const { action, content } = response;
  if (action === "decline") {
    const { reason } = objectOf(content);
    return typeof reason === "string" ? { action, content: { reason } } : { action };
  }
  if (action === "accept" && isObject(content)) return { action, content };
  // Content that cannot be read may have been meant to skip a write.
  return { action: action === "accept" && (content ?? undefined) === undefined ? action : "cancel" };
}

export function toolResult(outcome: Outcome, maxChars: number): CallToolResult {
  const images = outcome.images.map(({ mimeType, data }) => ({
    type: "image" as const,
    mimeType,
    data: Buffer.from(data).toString("base64"),
  }));
  const text = replyText(withSessionNamed(outcome), maxChars);
  const content = [{ type: "text" as const, text }, ...images];
  return isFailure(outcome) ? { content, isError: true } : { content };
}

/** A flag on a write is a guess from its words, which the model can judge. So a script that ended well is no error. */
export function isFailure({ error }: Outcome): boolean {
  return error !== undefined && error.details?.hasScriptEnded !== true;
}
