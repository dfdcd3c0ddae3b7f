// A run as an MCP task, whose id is the run's. A host of 2025-11-25 asks for a task with each call. A later host
// declares the extension, and gets a task in place of the reply that says "still running".
import {
  type CallToolResult,
  MissingRequiredClientCapabilityError,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
  type StandardSchemaV1,
} from "@modelcontextprotocol/server";
import { CodemodeError } from "../../core/errors.ts";
import { isObject, type JsonObject, stringOf } from "../../platform/json.ts";
import { TASKS_EXTENSION } from "../../core/source.ts";
import { attend, type Attended } from "../../runs/lifecycle/attend.ts";
import type { Caller, RunOptions } from "../../runs/callers/caller.ts";
import {
  answerOf,
  canAsk,
  elicitation,
  elicitor,
  type HostLink,
  hostOf,
  isFailure,
  toolResult,
  type UsersBrowser,
} from "./host.ts";
import { notesOf } from "../present/notes.ts";
import { acceptArguments } from "./added-arguments.ts";
import { withNewInstructions } from "./reply-instructions.ts";

const POLL_MS = 500;
const AS_IS: StandardSchemaV1<JsonObject> = {
  "~standard": { version: 1, vendor: "codemode", validate: (value) => ({ value: value as JsonObject }) },
};

export const TASK_CAPABILITIES = {
  legacy: { tasks: { cancel: {}, requests: { tools: { call: {} } } } },
  modern: { extensions: { [TASKS_EXTENSION]: {} } },
};

type Handler = (run: Attended, host: HostLink, params: JsonObject) => object | Promise<object>;

export function takesTasks({ era, capabilities }: HostLink): boolean {
  return era === "modern" && capabilities?.extensions?.[TASKS_EXTENSION] !== undefined;
}

export async function startTask(
  caller: Caller,
  input: object | undefined,
  options: RunOptions,
): Promise<CallToolResult> {
  const run = await asProtocolError(async () => {
    const { request, notes } = acceptArguments(input);
    return caller.submit(request, { ...options, notes });
  });
  await run.leave("away");
  return { content: [], task: { ...taskOf(run, caller), status: "working" }, _meta: relatedTo(run) };
}

export async function asTask(run: Attended, caller: Caller): Promise<CallToolResult> {
  await run.leave("away");
  return { content: [], resultType: "task", ...taskOf(run, caller) };
}

export function serveTasks(
  server: Server,
  caller: Caller,
  era: HostLink["era"],
  browser?: UsersBrowser,
): void {
  const resultOf = async (run: Attended): Promise<CallToolResult> => {
    // A host may fetch a task's result again, so the run keeps its output.
    await markTold(run, caller);
    const outcome = caller.reportOf(run);
    const result = toolResult(outcome, caller.runtime.generation.settings.maxOutputChars);
    return withNewInstructions(result, "", outcome, caller, run.id);
  };
  const handlers: Record<HostLink["era"], Record<string, Handler>> = {
    legacy: {
      async "tasks/cancel"(run) {
        const wasGoing = !run.end;
        await cancel(run);
        const task = taskOf(run, caller);
        if (wasGoing && task.status === "cancelled") return task;
        const message = `Task ${run.id} cannot be cancelled: it has already ended as ${stringOf(task.status)}.`;
        throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
      },
      "tasks/get": (run) => ({
        ...taskOf(run, caller, browser),
        ...(!run.end && run.question && { status: "input_required" }),
      }),
      async "tasks/result"(run, host) {
        const asker = host.capabilities?.elicitation && elicitor(host, relatedTo(run));
        await untilEnd(run, {
          signal: host.mcpReq.signal,
          asker,
          showElsewhere: (open) => browser?.show(open),
        });
        // Nobody reads the reply to a request that was given up.
        return run.end ? { ...(await resultOf(run)), _meta: relatedTo(run) } : {};
      },
    },
    modern: {
      "tasks/cancel": (run) => cancel(run).then(() => ({})),
      async "tasks/get"(run, host) {
        const [task, open] = [taskOf(run, caller, browser), run.question];
        // In the extension, "failed" is for protocol errors. A script's failure is a result.
        if (run.end && task.status !== "cancelled")
          return { ...task, status: "completed", result: await resultOf(run) };
        if (!open || !canAsk(host, open.question)) return task;
        return {
          ...task,
          status: "input_required",
          inputRequests: { [open.token]: elicitation(open.question, host) },
        };
      },
      async "tasks/update"({ question: open }, { mcpReq }, params) {
        const responses = mcpReq.inputResponses ?? params.inputResponses;
        if (open && isObject(responses) && responses[open.token])
          await open.answer(answerOf(responses[open.token]), "host");
        return {};
      },
    },
  };
  for (const [method, handle] of Object.entries(handlers[era])) {
    server.setRequestHandler(method, { params: AS_IS }, async (params, context) => {
      const host = hostOf(era, server, context);
      if (era === "modern" && !takesTasks(host))
        throw new MissingRequiredClientCapabilityError({ requiredCapabilities: TASK_CAPABILITIES.modern });
      const run = await asProtocolError(() =>
        caller.findTry(typeof params.taskId === "string" ? params.taskId : ""),
      );
      // A task's status names the question that it waits for.
      await run.question?.markShown();
      if (!run.end && run.question && !canAsk(host, run.question.question)) void browser?.show(run.question);
      return { ...(await handle(run, host, params)) };
    });
  }
}

function relatedTo({ id }: Attended): JsonObject {
  return { "io.modelcontextprotocol/related-task": { taskId: id } };
}

async function cancel(run: Attended): Promise<void> {
  if (run.end) return;
  await run.stop(new CodemodeError("cancelled", "Cancelled by the host."));
  await untilEnd(run, {});
}

/** The result of an earlier try tells the host nothing of what a retry has written since. */
async function markTold({ id, job }: Attended, caller: Caller): Promise<void> {
  const last = await caller.find(id).catch(() => undefined);
  if (last?.id === id) caller.runtime.store.markToldSoon(job);
}

/** A question that the host cannot put waits for `codemode approve`, and the task waits with it. */
async function untilEnd(run: Attended, watcher: Parameters<typeof attend>[1]): Promise<void> {
  for (let { asker } = watcher; !run.end && !watcher.signal?.aborted; asker = undefined) {
    if (run.question && !asker) run.question.isAnnounced = true;
    await attend(run, { ...watcher, asker });
  }
}

function taskOf(run: Attended, caller: Caller, browser?: UsersBrowser): JsonObject {
  const outcome = { ...caller.reportOf(run), isInBrowser: browser?.shows(run.question) };
  const ttl = caller.runtime.generation.settings.runRetention * 1000;
  const isCancelled = outcome.status === "failed" && outcome.error?.code === "cancelled";
  const ended = isCancelled ? "cancelled" : isFailure(outcome) ? "failed" : "completed";
  return {
    taskId: run.id,
    status: run.end ? ended : "working",
    ...(!run.end || outcome.error
      ? {
          statusMessage: [outcome.error?.message ?? [], notesOf({ ...outcome, unseen: [] })]
            .flat()
            .join("\n"),
        }
      : {}),
    createdAt: new Date(run.startedAt).toISOString(),
    lastUpdatedAt: new Date(run.end ? (run.endedAt ?? run.startedAt) : Date.now()).toISOString(),
    ttl,
    ttlMs: ttl,
    pollInterval: POLL_MS,
    pollIntervalMs: POLL_MS,
  };
}

function asProtocolError<T>(work: () => Promise<T>): Promise<T> {
  return work().catch((error: unknown) => {
    throw error instanceof CodemodeError
      ? new ProtocolError(ProtocolErrorCode.InvalidParams, error.message)
      : error;
  });
}
