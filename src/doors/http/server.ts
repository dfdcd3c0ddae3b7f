import { createServer, type Server } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { personalEntries } from "../../core/caller-values.ts";
import { FIXED_LIMITS } from "../../core/limits.ts";
import type { Caller } from "../../runs/callers/caller.ts";
import { outcomeWord } from "../../runs/lifecycle/run-error.ts";
import type { Run } from "../../runs/lifecycle/run.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { keepRoster } from "../callers/upkeep.ts";
import { SignIns } from "../console/sign-ins.ts";
import { Access } from "./access.ts";
import { type Address, assertServable, consoleUrlOf, listen, MCP_PATH, urlHost } from "./address.ts";
import { hasAuthentication } from "../../core/settings.ts";
import { Endpoint } from "./endpoint.ts";
import { Identities } from "./identity.ts";
import { watchMemory } from "./memory.ts";
import { createMetrics } from "./metrics.ts";
import { router } from "./router.ts";
import { messageOf } from "../../platform/errors.ts";
import { required, resealAccounts } from "../../state/accounts.ts";

/** Longer than the minute that load balancers keep a connection, so that we never close one under a request. */
const KEEP_ALIVE_MS = 75_000;
const POLL_MS = 25;
/** The time that replies get to be sent after their runs have ended. */
const FLUSH_MS = 2000;

export interface HttpServer extends AsyncDisposable {
  /** Where hosts connect. */
  readonly url: string;
  /** Takes no new request, and resolves when the runs have ended, or been stopped at `drainTimeout`. */
  close(): Promise<void>;
}

/** Serves any number of callers over Streamable HTTP. Resolves once it listens. */
export async function serveOverHttp(gateway: Gateway, address: Address): Promise<HttpServer> {
  const { executor, settings, log } = gateway;
  // Node would listen on every interface if it were given an empty name.
  const host = address.host || "127.0.0.1";
  assertServable(host, settings.http);

  executor.servesHttp = true;
  const metrics = createMetrics(gateway);
  const endpoint = new Endpoint(gateway);
  const access = new Access(gateway, endpoint);
  const identities = new Identities(gateway, access);
  const signIns = new SignIns(gateway, identities);
  const listener = createServer(
    { keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: FIXED_LIMITS.requestArrivalMs },
    router(gateway, host, endpoint, metrics, identities, signIns),
  );
  const port = await listen(listener, host, address.port).catch(async (error: unknown) => {
    await access.close();
    throw error;
  });
  const url = `http://${urlHost(host)}:${port}${MCP_PATH}`;
  listener.on("error", (error) => log("error", `A connection was not accepted: ${error.message}`));

  const onRunEnd = ({ id, spec, end, calls, acceptedMs }: Run, { name }: Caller): void => {
    const [outcome, ms] = [outcomeWord(end?.error), performance.now() - acceptedMs];
    metrics.countRun(outcome, ms / 1000, calls.made);
    const facts = { run: id, session: spec.session, outcome, ms: Math.round(ms), calls: calls.made.length };
    log("info", "run", name === undefined ? facts : { caller: name, ...facts });
  };
  executor.observers.add(onRunEnd);
  const unwatchMemory = watchMemory(gateway);
  log("info", "listening", { url, authentication: hasAuthentication(settings.http) });
  const consoleUrl = (): string =>
    consoleUrlOf(url.replace(/\/\/(0\.0\.0\.0|\[::\]):/, "//localhost:"), gateway.settings.http);
  gateway.ownConsoleUrl = consoleUrl;
  if (!identities.isRequired) signIns.offerLinks(consoleUrl(), (link) => log("info", "console", { link }));
  const unfollowKeys = followKeys(gateway);
  const stopKeepingRoster = keepRoster(gateway);

  let closing: Promise<void> | undefined;
  const close = (): Promise<void> =>
    (closing ??= drain(gateway, listener, endpoint).finally(() => {
      unwatchMemory();
      unfollowKeys();
      stopKeepingRoster();
      if (gateway.ownConsoleUrl === consoleUrl) gateway.ownConsoleUrl = undefined;
      executor.observers.delete(onRunEnd);
      return access.close();
    }));
  return { url, close, [Symbol.asyncDispose]: close };
}

/** Takes no new request, gives the runs `drainTimeout` to end, and lets each host hear how its run ended. */
async function drain(gateway: Gateway, listener: Server, endpoint: Endpoint): Promise<void> {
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

/** Keeps the stored accounts sealed with the first of `http.secretKeys`, until the result is called. */
function followKeys(gateway: Gateway): () => void {
  let known: string | undefined;
  const reseal = async (): Promise<void> => {
    const { config, settings, store, log } = gateway;
    const { secretKeys } = settings.http;
    const isUsed = personalEntries(config).length > 0;
    if (!(isUsed || secretKeys) || known === String(secretKeys)) return;
    known = String(secretKeys);
    log("info", "keys", await resealAccounts(store.vault, required(secretKeys)));
  };
  const look = (): void => void reseal().catch((error: unknown) => gateway.log("error", messageOf(error)));
  gateway.listeners.add(look);
  look();
  return () => gateway.listeners.delete(look);
}
