import type { Executor } from "../../execution/executor.ts";
import { bytesOf, holdingsOf } from "./memory.ts";

export const METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8";

const RUN_BUCKETS_SECONDS = [0.005, 0.025, 0.1, 0.5, 1, 5, 15, 60, 300, Infinity];

/** A sample's suffix and labels, and its value. */
type Sample = [string, number];

/** The gateway in Prometheus's text format. No label names a caller, since every caller may read them. */
export class Metrics {
  readonly #executor: Executor;
  readonly #requests = new Map<number, number>();
  readonly #runs = new Map<string, number>([["done", 0]]);
  readonly #buckets = RUN_BUCKETS_SECONDS.map((seconds) => ({ seconds, runs: 0 }));
  #runSeconds = 0;
  #calls = 0;

  constructor(executor: Executor) {
    this.#executor = executor;
  }

  countRequest(status: number): void {
    increment(this.#requests, status);
  }

  countRun(outcome: string, seconds: number, calls: number): void {
    increment(this.#runs, outcome);
    for (const bucket of this.#buckets) if (seconds <= bucket.seconds) bucket.runs++;
    this.#runSeconds += seconds;
    this.#calls += calls;
  }

  async text(): Promise<string> {
    const sandboxBytes = bytesOf((await Promise.all(this.#executor.callers.map(holdingsOf))).flat());
    const { callers, runs, refusals } = this.#executor;
    const holdings = callers.map((caller) => caller.liveSessions.length).filter(Boolean);
    const { user, system } = process.cpuUsage();
    const durations: Sample[] = [
      ...this.#buckets.map(({ seconds, runs: within }): Sample => {
        return [`_bucket{le="${seconds === Infinity ? "+Inf" : seconds}"}`, within];
      }),
      ["_sum", this.#runSeconds],
      ["_count", sum(this.#runs.values())],
    ];
    return [
      family("codemode_http_requests_total", "counter", "Requests, by status.", by("status", this.#requests)),
      family("codemode_runs_total", "counter", "Runs that ended, by outcome.", by("outcome", this.#runs)),
      family("codemode_run_seconds", "histogram", "From a run's arrival to its end.", durations),
      family("codemode_calls_total", "counter", "Tool calls of runs that ended.", [["", this.#calls]]),
      family("codemode_refusals_total", "counter", "Runs refused for room.", by("setting", refusals)),
      gauge("codemode_runs", "Runs that are waiting or going.", runs.length),
      gauge(
        "codemode_parked_runs",
        "Runs that wait for an answer.",
        runs.filter((run) => run.questions.open).length,
      ),
      gauge("codemode_sessions", "Sessions that hold a sandbox.", sum(holdings)),
      gauge("codemode_callers", "Callers who hold a sandbox.", holdings.length),
      gauge("codemode_sandbox_resident_bytes", "The memory of those sandboxes.", sandboxBytes),
      family("process_cpu_seconds_total", "counter", "The gateway's own CPU time.", [
        ["", (user + system) / 1e6],
      ]),
      gauge("process_resident_memory_bytes", "The gateway's own memory.", process.memoryUsage.rss()),
    ].join("");
  }
}

function family(name: string, type: string, help: string, samples: Sample[]): string {
  const lines = samples.map(([labels, value]) => `${name}${labels} ${value}\n`);
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join("")}`;
}

function gauge(name: string, help: string, value: number): string {
  return family(name, "gauge", help, [["", value]]);
}

function by(label: string, counts: ReadonlyMap<string | number, number>): Sample[] {
  return [...counts].map(([value, amount]) => [`{${label}=${JSON.stringify(String(value))}}`, amount]);
}

function increment<Key>(counts: Map<Key, number>, key: Key): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

function sum(amounts: Iterable<number>): number {
  return [...amounts].reduce((total, amount) => total + amount, 0);
}
