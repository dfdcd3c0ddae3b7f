import { rmSync } from "node:fs";
import { CodemodeError, messageOf } from "../core/errors.ts";
import type { Log } from "../core/log.ts";
import type { SandboxPool, SessionSetup } from "../core/sandbox.ts";
import { startAdvice } from "./deno.ts";
import { type GuestOptions, startGuest } from "./guest.ts";
import { SandboxProcess } from "./process.ts";
import { ensureSnapshot, snapshotFile } from "./snapshot.ts";

export interface PoolOptions extends GuestOptions {
  log: Log;
  /** Sandboxes kept warm. The default is one. */
  spares?: number;
}

/** A taken spare is replaced when its first run has ended, so that the two do not compete, or after this long. */
const REFILL_WITHIN_MS = 1000;
/** Lets the run's reply leave first, and a one-shot command close the pool. */
export const REFILL_AFTER_RUN_MS = 25;
export const START_TIMEOUT_MS = 120_000;

export function createPool(options: PoolOptions): Pool {
  return new Pool(options);
}

export class Pool implements SandboxPool {
  readonly #options: PoolOptions;
  readonly #spares: Promise<SandboxProcess>[] = [];
  readonly #starts = new Set<Promise<unknown>>();
  readonly #living = new Set<SandboxProcess>();
  readonly #closing = new AbortController();
  #usesSnapshot = true;

  constructor(options: PoolOptions) {
    this.#options = options;
    this.#refill();
  }

  async take(setup: SessionSetup): Promise<SandboxProcess> {
    const sandbox = await keepingAlive(this.#takeLiving());
    sandbox.assign(setup);
    this.#refillAfter(REFILL_WITHIN_MS);
    sandbox.onIdle = () => {
      sandbox.onIdle = undefined;
      this.#refillAfter(REFILL_AFTER_RUN_MS);
    };
    return sandbox;
  }

  /** Ends every sandbox that came from this pool. */
  async close(): Promise<void> {
    this.#closing.abort(new CodemodeError("sandbox", "The gateway is closing."));
    const ends = [...this.#living].map((sandbox) => sandbox.close());
    await keepingAlive(Promise.allSettled([...ends, ...this.#starts]));
  }

  async #takeLiving(): Promise<SandboxProcess> {
    const spare = await this.#spares.shift()?.catch(() => undefined);
    return spare && !spare.death ? spare : this.#start();
  }

  #refillAfter(delayMs: number): void {
    setTimeout(() => this.#refill(), delayMs).unref();
  }

  #refill(): void {
    while (this.#spares.length < (this.#options.spares ?? 1)) this.#spares.push(this.#start());
  }

  #start(): Promise<SandboxProcess> {
    const start = this.#usesSnapshot ? this.#restore().catch((why) => this.#fallBack(why)) : this.#boot();
    // A spare's failure is reported when a run needs it.
    const settled: Promise<unknown> = start.catch(() => {}).then(() => this.#starts.delete(settled));
    this.#starts.add(settled);
    return start;
  }

  /** A snapshot that does not start is built again, once. */
  async #restore(isRetry = false): Promise<SandboxProcess> {
    const { signal } = this.#closing;
    signal.throwIfAborted();
    const file = snapshotFile(this.#options.denoPath);
    await ensureSnapshot(file, this.#options, signal);
    return this.#boot(file).catch((error: CodemodeError) => {
      if (isRetry || signal.aborted || error.code === "limit") throw error;
      rmSync(file, { force: true });
      return this.#restore(true);
    });
  }

  /** The snapshot is given up only where a sandbox does start without it. */
  async #fallBack(why: unknown): Promise<SandboxProcess> {
    const sandbox = await this.#boot();
    if (this.#usesSnapshot) {
      this.#options.log("warning", `Sandboxes will start slowly, without a snapshot: ${messageOf(why)}`);
    }
    this.#usesSnapshot = false;
    return sandbox;
  }

  async #boot(snapshot?: string): Promise<SandboxProcess> {
    const { signal } = this.#closing;
    const { memoryLimit, denoPath, log } = this.#options;
    signal.throwIfAborted();
    const deno = await startGuest("main", this.#options, snapshot);
    const sandbox = new SandboxProcess(deno, memoryLimit);
    this.#living.add(sandbox);
    void deno.exited.then(() => this.#living.delete(sandbox));
    const timeout = setTimeout(() => deno.kill(), START_TIMEOUT_MS).unref();
    try {
      await Promise.all([sandbox.started, signal.aborted && sandbox.close()]);
    } catch (death) {
      signal.throwIfAborted();
      if (sandbox.death?.code === "limit") throw death;
      throw new CodemodeError(
        "sandbox",
        `Python did not start. ${messageOf(death)} ${startAdvice(denoPath)}`,
      );
    } finally {
      clearTimeout(timeout);
    }
    const raised = Object.entries(sandbox.walls).flatMap(([wall, isUp]) => (isUp ? [wall] : []));
    log("debug", `Sandbox ${sandbox.pid} has started. Its walls: ${raised.join(", ")}.`);
    return sandbox;
  }
}

/** Nothing in an idle pool keeps Node running, so whoever waits for it must. */
export async function keepingAlive<T>(work: Promise<T>): Promise<T> {
  const timer = setInterval(() => {}, START_TIMEOUT_MS);
  return work.finally(() => clearInterval(timer));
}
