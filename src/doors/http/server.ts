import { createServer } from "node:http";
import { FIXED_LIMITS } from "../../core/limits.ts";
import type { Caller } from "../../runs/callers/caller.ts";
import { outcomeWord } from "../../runs/lifecycle/run-error.ts";
import type { Run } from "../../runs/lifecycle/run.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { consoleApp } from "../console/app.ts";
import { SignIns } from "../console/sign-ins.ts";
import { type Address, urlHost } from "./address.ts";
import { assertServable } from "./checks.ts";
import { hasAuthentication } from "../../core/settings.ts";
import { drain } from "./drain.ts";
import { Endpoint } from "./endpoint.ts";
import { Identities } from "./identity.ts";
import { followKeys } from "./keys.ts";
import { listen } from "./listen.ts";
import { watchMemory } from "./memory.ts";
import { createMetrics } from "./metrics.ts";
import { consoleUrlOf, MCP_PATH } from "./resource.ts";
import { router } from "./router.ts";

/** Longer than the minute that load balancers keep a connection, so that we never close one under a request. */
const KEEP_ALIVE_MS = 75_000;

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
  const identities = new Identities(gateway);
  const signIns = new SignIns(gateway, identities);
  const listener = createServer(
    { keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: FIXED_LIMITS.requestArrivalMs },
    router(gateway, host, {
      identities,
      endpoint,
      metrics,
      consoleApp: consoleApp(gateway, [gateway.store], signIns),
    }),
  );
  const url = `http://${urlHost(host)}:${await listen(listener, host, address.port)}${MCP_PATH}`;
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

  let closing: Promise<void> | undefined;
  const close = (): Promise<void> =>
    (closing ??= drain(gateway, listener, endpoint).finally(() => {
      unwatchMemory();
      unfollowKeys();
      if (gateway.ownConsoleUrl === consoleUrl) gateway.ownConsoleUrl = undefined;
      executor.observers.delete(onRunEnd);
    }));
  return { url, close, [Symbol.asyncDispose]: close };
}
