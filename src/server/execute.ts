import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type ElicitRequest,
  type InputRequiredResult,
  inputRequired,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { CodemodeError } from "../core/errors.ts";
import { isObject } from "../core/json.ts";
import type { Answer, Question } from "../core/source.ts";
import { timerDelay } from "../core/timer.ts";
import { attend } from "../execution/attend.ts";
import type { Caller } from "../execution/caller.ts";
import type { Run } from "../execution/run.ts";
import { hostWatcher } from "./progress.ts";
import { replyText } from "./reply.ts";
import { readRequest } from "./tool.ts";

/** The host at the other end of one request. */
export interface Host {
  era: "legacy" | "modern";
  capabilities: ClientCapabilities | undefined;
}

/** Clients give up on a call after eight to ten rounds of questions. */
const MAX_ROUNDS = 6;
/** The part of `replyWithin` that is spent waiting. The rest is for the reply's way to the host. */
const PATIENCE = 0.96;

export function hostOf(
  era: Host["era"],
  atHandshake: ClientCapabilities | undefined,
  context: ServerContext,
): Host {
  const envelope: Record<string, unknown> = context.mcpReq.envelope ?? {};
  const declared = envelope[CLIENT_CAPABILITIES_META_KEY] as ClientCapabilities | undefined;
  return { era, capabilities: era === "modern" ? declared : atHandshake };
}

/** Answers one `execute_code` request. */
export async function executeCode(
  caller: Caller,
  input: object | undefined,
  host: Host,
  context: ServerContext,
): Promise<CallToolResult | InputRequiredResult> {
  const { replyWithin, maxOutputChars } = caller.runtime.settings;
  let run: Run;
  let round: number;
  try {
    ({ run, round } = returning(caller, context) ?? { run: caller.submit(readRequest(input)), round: 0 });
  } catch (error) {
    if (!(error instanceof CodemodeError)) throw error;
    return { content: [{ type: "text", text: error.message }], isError: true };
  }

  // A modern host is asked by a reply, after which it sends the request again.
  const mayRelay = (): boolean =>
    host.era === "modern" && run.questions.open !== undefined && canAsk(host, run.questions.open.question);
  if (!mayRelay()) {
    const watcher = hostWatcher(context, replyWithin * 1000 * PATIENCE);
    if (host.era === "legacy" && host.capabilities?.elicitation) watcher.ask = elicitor(host, context);
    await attend(run, watcher);
    watcher.stop();
  }
  // Nobody reads the reply to a cancelled request. The session's next one tells what happened.
  if (context.mcpReq.signal.aborted) return { content: [] };

  const { open } = run.questions;
  if (open && mayRelay() && round < MAX_ROUNDS) {
    run.isHostAway = true;
    return inputRequired({
      inputRequests: { answer: elicitation(open.question) },
      requestState: [run.id, open.token, round + 1].join(" "),
    });
  }
  if (open && mayRelay())
    run.notes.add(`The host can ask no more in this call: send just resume="${run.id}" now.`);
  else if (open && caller.name !== undefined)
    run.notes.add("This gateway is shared: its operator gives answers, on the gateway's machine.");

  const outcome = run.report();
  const images = outcome.images.map(({ mimeType, data }) => ({
    type: "image" as const,
    mimeType,
    data: Buffer.from(data).toString("base64"),
  }));
  const content = [{ type: "text" as const, text: replyText(outcome, maxOutputChars) }, ...images];
  return outcome.status === "failed" ? { content, isError: true } : { content };
}

/** The run that a modern host comes back to. The state is untrusted: only the question's token lets it answer. */
function returning(caller: Caller, { mcpReq }: ServerContext): { run: Run; round: number } | undefined {
  const [id, token, round] = mcpReq.requestState<string>()?.split(" ") ?? [];
  if (!id || !token) return undefined;
  const run = caller.runs.find(id);
  run.isHostAway = false;
  const { open } = run.questions;
  if (open?.token === token) open.answer(answerOf(mcpReq.inputResponses?.answer));
  return { run, round: Number(round) || 0 };
}

function elicitor(
  host: Host,
  { mcpReq }: ServerContext,
): (question: Question, closed: AbortSignal) => Promise<Answer> {
  return async (question, closed) => {
    if (!canAsk(host, question)) throw new Error("The host cannot ask this kind of question.");
    // The run's own `approvalTimeout` closes the question.
    return answerOf(
      await mcpReq.send(elicitation(question), { signal: closed, timeout: timerDelay(Infinity) }),
    );
  };
}

function elicitation({ approval: _ours, ...params }: Question): ElicitRequest {
  return { method: "elicitation/create", params: params as unknown as ElicitRequest["params"] };
}

function canAsk({ capabilities }: Host, question: Question): boolean {
  const modes = capabilities?.elicitation;
  if (!modes) return false;
  return question.mode === "url"
    ? modes.url !== undefined
    : modes.form !== undefined || modes.url === undefined;
}

function answerOf(response: unknown): Answer {
  if (!isObject(response)) return { action: "cancel" };
  const { action, content } = response;
  if (action === "accept") return isObject(content) ? { action, content } : { action };
  return { action: action === "decline" ? action : "cancel" };
}
