import type { Server } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { CodemodeError } from "../../core/errors.ts";
import { FIXED_LIMITS } from "../../core/limits.ts";
import type { Gateway } from "../../gateway.ts";
import type { Router } from "./router.ts";

const POLL_MS = 25;
/** For replies to leave once their runs have ended. */
const FLUSH_MS = 2000;

/** Takes no new request, gives the runs `drainTimeout` to end, and lets each host hear how its run ended. */
export async function drain(gateway: Gateway, listener: Server, router: Router): Promise<void> {
  const { executor, settings, log } = gateway;
  router.isDraining = true;
  // A refused connection is the one failure after which a proxy may safely send a POST to another replica.
  let isClosed = false;
  listener.close(() => (isClosed = true));
  log("info", "draining", { runs: executor.runs.length });

  // A parked run is not waited for: its host could not come back with the answer.
  const isWorking = (): boolean => executor.runs.some((run) => !run.questions.open);
  await waitWhile(() => isWorking() || router.endpoint.hasCalls, settings.drainTimeout * 1000);
  const { runs } = executor;
  for (const run of runs) run.stop(new CodemodeError("cancelled", "The gateway is shutting down."));
  await waitWhile(() => router.endpoint.hasCalls, FIXED_LIMITS.interruptGraceMs + FLUSH_MS);

  await router.endpoint.close();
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
