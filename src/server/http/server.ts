import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { CodemodeError, errnoOf, messageOf } from "../../core/errors.ts";
import { FIXED_LIMITS } from "../../core/limits.ts";
import type { Caller } from "../../execution/caller.ts";
import type { Run } from "../../execution/run.ts";
import type { Gateway } from "../../gateway.ts";
import { type Address, urlHost } from "./address.ts";
import { assertServable, hasAuthentication } from "./checks.ts";
import { drain } from "./drain.ts";
import { watchMemory } from "./memory.ts";
import { Metrics } from "./metrics.ts";
import { MCP_PATH } from "./resource.ts";
import { Router } from "./router.ts";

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
  // Node takes an empty host for every interface.
  const host = address.host || "127.0.0.1";
  assertServable(host, settings.http);

  const metrics = new Metrics(executor);
  const router = new Router(gateway, host, metrics);
  const listener = createServer(
    { keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: FIXED_LIMITS.requestArrivalMs },
    (request, response) => void router.handle(request, response),
  );
  const url = `http://${urlHost(host)}:${await listen(listener, host, address.port)}${MCP_PATH}`;
  listener.on("error", (error) => log("error", `A connection was not accepted: ${error.message}`));

  const onRunEnd = ({ id, plan, end, calls, acceptedMs }: Run, { name }: Caller): void => {
    const [outcome, ms] = [end?.error?.code ?? "done", performance.now() - acceptedMs];
    metrics.countRun(outcome, ms / 1000, calls.length);
    const facts = { run: id, session: plan.session, outcome, ms: Math.round(ms), calls: calls.length };
    log("info", "run", name === undefined ? facts : { caller: name, ...facts });
  };
  executor.observers.add(onRunEnd);
  const unwatchMemory = watchMemory(gateway);
  log("info", "listening", { url, authentication: hasAuthentication(settings.http) });

  let closing: Promise<void> | undefined;
  const close = (): Promise<void> =>
    (closing ??= drain(gateway, listener, router).finally(() => {
      unwatchMemory();
      executor.observers.delete(onRunEnd);
    }));
  return { url, close, [Symbol.asyncDispose]: close };
}

/** Gives the port. */
async function listen(listener: Server, host: string, port: number): Promise<number> {
  try {
    await once(listener.listen(port, host), "listening");
    return (listener.address() as AddressInfo).port;
  } catch (error) {
    const cause = errnoOf(error) === "EADDRINUSE" ? "the port is in use" : messageOf(error);
    throw new CodemodeError(
      "usage",
      `Cannot listen on ${urlHost(host)}:${port}: ${cause}. Choose another address.`,
    );
  }
}
