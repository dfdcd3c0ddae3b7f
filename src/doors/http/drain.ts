import type { Server } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { FIXED_LIMITS } from "../../core/limits.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import type { Endpoint } from "./endpoint.ts";

const POLL_MS = 25;
/** The time that replies get to be sent after their runs have ended. */
const FLUSH_MS = 2000;

/** Takes no new request, gives the runs `drainTimeout` to end, and lets each host hear how its run ended. */
export async function drain(gateway: Gateway, listener: Server, endpoint: Endpoint): Promise<void> {
  const { executor, settings, log } = gateway;
  endpoint.isDraining = true;
  // Stop listening first: a proxy can safely resend a POST to another replica only if its connection was refused.
  let isClosed = false;
  listener.close(() => (isClosed = true));
  log("info", "draining", { runs: executor.runs.length });

  // A parked run is not waited for: its host could not come back with the answer.
  const isWorking = (): boolean => executor.runs.some((run) => !run.questions.open);
  await waitWhile(() => isWorking() || endpoint.hasCalls, settings.drainTimeout * 1000);
  const runs = executor.interrupt();
  await waitWhile(() => endpoint.hasCalls, FIXED_LIMITS.interruptGraceMs + FLUSH_MS);

  await endpoint.close();
  await waitWhile(() => {
    listener.closeIdleConnections();
    return !isClosed;
  }, FLUSH_MS);
  listener.closeAllConnections();
  log("info", "drained", { stopped: runs.length });
}

async function waitWhile(isBusy: () => boolean, limitMs: number): Promise<void> {
  const endMs = performance.now() + limitMs;
  while (isBusy() && performance.now() < endMs) await sleep(POLL_MS);
}
