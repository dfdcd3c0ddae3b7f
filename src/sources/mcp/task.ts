// A server may answer a call with a task, and deliver the result later. Tasks are part of MCP 2025-11-25, and an
// extension with other methods from 2026-07-28 on.
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../platform/errors.ts";
import { isObject, type JsonObject, objectOf } from "../../platform/json.ts";
import { maybeRun } from "../delivery-error.ts";
import type { Connection } from "./connection.ts";
import type { RequestOptions } from "./peer.ts";
import { RpcError } from "./wire.ts";

const POLL_MS = { least: 20, usual: 500, most: 30_000 };

/** Waits for the task's result. The task is cancelled if the call is. */
export async function followTask(
  connection: Connection,
  task: JsonObject,
  options: RequestOptions,
): Promise<JsonObject> {
  const { peer } = connection;
  const { signal, context } = options;
  const named = { taskId: task.taskId ?? null };
  const ask = (method: string, params: JsonObject = {}): Promise<JsonObject> =>
    peer.request(method, { ...named, ...params }, options).catch((error: unknown) => {
      if (error instanceof RpcError && method === "tasks/result" && task.status !== "completed") throw error;
      // The task was started, so the call must not pass for one that never ran.
      throw maybeRun(`lost track of its task (${messageOf(error)})`, error);
    });
  const answered = new Set<string>();
  try {
    for (let polls = 1; ; polls++) {
      const { status, statusMessage, result, error, inputRequests } = task;
      if (typeof statusMessage === "string") context?.onProgress({ progress: polls, message: statusMessage });
      if (status === "cancelled") throw maybeRun("cancelled its task");
      // The older protocol delivers a task's questions while `tasks/result` waits.
      if (status !== "working" && !peer.envelope) return await ask("tasks/result");
      if (status === "completed" && isObject(result)) return result;
      if (status === "completed" && polls > 1) throw maybeRun("completed its task and gave no result");
      if (status === "failed" && polls > 1)
        throw new RpcError(isObject(error) ? error : { message: statusMessage ?? null });

      const open = Object.entries(objectOf(inputRequests)).filter(([key]) => !answered.has(key));
      for (const [key] of open) answered.add(key);
      const asked = { inputRequests: Object.fromEntries(open) };
      if (open.length > 0) await ask("tasks/update", await connection.inputFor(asked, context));
      const wishMs = Number(task.pollIntervalMs ?? task.pollInterval) || POLL_MS.usual;
      await sleep(Math.min(Math.max(wishMs, POLL_MS.least), POLL_MS.most), undefined, { signal });
      task = await ask("tasks/get");
    }
  } catch (error) {
    if (!signal?.aborted) throw error;
    peer.request("tasks/cancel", named).catch(() => {});
    throw signal.reason;
  }
}
