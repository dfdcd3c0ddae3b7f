import { isDown } from "../../core/health.ts";
import type { CallRecord } from "../../core/calls.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { bytesOf, holdingsOf } from "./memory.ts";
import { Counter, Gauge, Histogram, Registry } from "./prometheus.ts";
import { upstreamsOf } from "./upstreams.ts";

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
    "0 for a server that did not load, or whose last use failed.",
  );
  const usedAt = byUpstream("codemode_upstream_last_use_timestamp_seconds", "When that use ended.");
  const own = byUpstream("codemode_caller_connections", "Connections with callers' own credentials.");
  const keys = byUpstream(
    "codemode_refused_accounts",
    "Callers' own accounts that their server has refused.",
  );
  for (const [upstream, { state, at, connections, refusedAccounts }] of await upstreamsOf(gateway)) {
    up.set({ upstream }, Number(!isDown(state)));
    if (at !== undefined) usedAt.set({ upstream }, Date.parse(at) / 1000);
    if (connections !== undefined) own.set({ upstream }, connections);
    if (refusedAccounts !== undefined) keys.set({ upstream }, refusedAccounts);
  }
  counter(now, "process_cpu_seconds_total", "The gateway's own CPU time.").inc((user + system) / 1e6);
  gauge("process_resident_memory_bytes", "The gateway's own memory.", process.memoryUsage.rss());
  return now;
}

function counter(registry: Registry, name: string, help: string, ...labelNames: string[]): Counter {
  return new Counter({ name, help, labelNames, registers: [registry] });
}
