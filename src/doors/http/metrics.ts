import { type Health as SourceHealth, healthOf as sourceHealth, isDown } from "../../core/health.ts";
import type { CallRecord } from "../../core/calls.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { bytesOf, holdingsOf } from "./memory.ts";
import { Counter, Gauge, Histogram, Registry } from "./prometheus.ts";
import { masker } from "../../platform/mask.ts";

export interface Metrics {
  countRequest(status: number): void;
  countRun(outcome: string, seconds: number, calls: readonly CallRecord[]): void;
  response(): Promise<Response>;
}

/** The gateway's metrics for Prometheus. No label names a caller, since every caller may read them. */
export function createMetrics(gateway: Gateway): Metrics {
  const totals = new Registry();
  const requests = counter(totals, "codemode_http_requests_total", "Requests, by status.", "status");
  const ended = counter(totals, "codemode_runs_total", "Runs that ended, by outcome.", "outcome");
  const durations = new Histogram({
    name: "codemode_run_seconds",
    help: "From a run's arrival to its end.",
    buckets: [0.005, 0.025, 0.1, 0.5, 1, 5, 15, 60, 300],
    registers: [totals],
  });
  const toolCalls = counter(totals, "codemode_calls_total", "Tool calls of runs that ended.");
  const upstreamCalls = counter(
    totals,
    "codemode_upstream_calls_total",
    "Those calls, by server and end.",
    "upstream",
    "state",
  );
  const callDurations = new Histogram({
    name: "codemode_upstream_call_seconds",
    help: "From the sending of a call to its answer.",
    labelNames: ["upstream"],
    buckets: [0.005, 0.025, 0.1, 0.5, 1, 5, 15, 60],
    registers: [totals],
  });
  ended.inc({ outcome: "done" }, 0);
  return {
    countRequest: (status) => requests.inc({ status }),
    countRun(outcome, seconds, calls) {
      ended.inc({ outcome });
      durations.observe(seconds);
      toolCalls.inc(calls.length);
      for (const { tool, state, ms, replayedBy } of calls) {
        upstreamCalls.inc({ upstream: tool.server, state: replayedBy ? "replayed" : state });
        if (ms !== undefined && !replayedBy) callDurations.observe({ upstream: tool.server }, ms / 1000);
      }
    },
    async response() {
      const text = await Registry.merge([totals, await snapshotOf(gateway)]).metrics();
      return new Response(text, { headers: { "content-type": totals.contentType } });
    },
  };
}

/** The values that the executor and the process keep themselves, as they are now. */
async function snapshotOf(gateway: Gateway): Promise<Registry> {
  const { callers, runs, refusals } = gateway.executor;
  const now = new Registry();
  const gauge = (name: string, help: string, value: number): void =>
    new Gauge({ name, help, registers: [now] }).set(value);
  const refused = counter(now, "codemode_refusals_total", "Runs refused for room.", "setting");
  for (const [setting, amount] of refusals) refused.inc({ setting }, amount);
  const parked = runs.filter((run) => run.questions.open);
  const sessions = callers.map((caller) => caller.liveSessions).filter((live) => live.length > 0);
  const holdings = await Promise.all(callers.map(holdingsOf));
  const { user, system } = process.cpuUsage();
  gauge("codemode_runs", "Runs that are waiting or going.", runs.length);
  gauge("codemode_parked_runs", "Runs that wait for an answer.", parked.length);
  gauge("codemode_sessions", "Sessions that hold a sandbox.", sessions.flat().length);
  gauge("codemode_callers", "Callers who hold a sandbox.", sessions.length);
  gauge("codemode_sandbox_resident_bytes", "The memory of those sandboxes.", bytesOf(holdings.flat()));
  const byUpstream = (name: string, help: string): Gauge =>
    new Gauge({ name, help, labelNames: ["upstream"], registers: [now] });
  const up = byUpstream(
    "codemode_upstream_up",
    "0 for a server that did not load, or whose last start failed.",
  );
  const own = byUpstream("codemode_caller_connections", "Connections with callers' own credentials.");
  for (const [upstream, health] of healthOf(gateway)) {
    if (health.connections === undefined) up.set({ upstream }, Number(!isDown(health.state)));
    else own.set({ upstream }, health.connections);
  }
  counter(now, "process_cpu_seconds_total", "The gateway's own CPU time.").inc((user + system) / 1e6);
  gauge("process_resident_memory_bytes", "The gateway's own memory.", process.memoryUsage.rss());
  return now;
}

function counter(registry: Registry, name: string, help: string, ...labelNames: string[]): Counter {
  return new Counter({ name, help, labelNames, registers: [registry] });
}

interface Health {
  /** "idle" means that nobody has needed it yet, or that its connection has closed since. */
  state: SourceHealth["state"] | "not loaded" | "for each caller";
  reason?: string;
  /** How many callers hold a connection of their own to it. */
  connections?: number;
}

/** How each server and API of the config stands. Looking starts none of them. */
function healthOf({ config, registry, callerConnections }: Gateway): Map<string, Health> {
  const health = new Map<string, Health>();
  for (const { server, message } of config.problems)
    if (server !== undefined)
      health.set(server, { state: "not loaded", reason: masker(config.secrets)(message) });
  for (const { name, credentials } of [...config.servers, ...(config.apis ?? [])]) {
    const status = registry.sources.find((source) => source.name === name)!.status();
    const connections = [...callerConnections].filter((each) => each.name === name).length;
    health.set(name, credentials ? { state: "for each caller", connections } : sourceHealth(status));
  }
  return health;
}

export function healthReply(gateway: Gateway): Response {
  const health = healthOf(gateway);
  const isWell = ![...health.values()].some(({ state }) => isDown(state));
  const body = { status: isWell ? "ok" : "degraded", upstreams: Object.fromEntries(health) };
  return Response.json(body, { status: isWell ? 200 : 503 });
}
