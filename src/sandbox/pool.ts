import { rmSync } from "node:fs";
import { causedBy, CodemodeError } from "../core/errors.ts";
import { messageOf } from "../platform/errors.ts";
import type { Log } from "../core/log.ts";
import type { SandboxPool, SessionSetup } from "../core/sandbox.ts";
import { timerDelay } from "../platform/timer.ts";
import { startAdvice } from "./deno.ts";
import { SandboxProcess } from "./process.ts";
import { ensureSnapshot, type GuestOptions, snapshotFile, startGuest } from "./snapshot.ts";

export interface PoolOptions extends GuestOptions {
  log: Log;
  /** Sandboxes kept warm. The default is one. */
  spares?: number;
  /** Spares are ended when none has been taken for this long. */
  idleMs?: () => number;
}

/** A taken spare is replaced when its first run has ended, so that the two do not compete, or after this long. */
const REFILL_WITHIN_MS = 1000;
/** The delay lets the run's reply be sent first, and lets a one-shot command close the pool before a refill. */
export const REFILL_AFTER_RUN_MS = 25;

export class Pool implements SandboxPool {
  readonly #options: PoolOptions;
  readonly #spares: Promise<SandboxProcess>[] = [];
  readonly #starts = new Set<Promise<unknown>>();
  readonly #living = new Set<SandboxProcess>();
  readonly #closing = new AbortController();
  #usesSnapshot = true;
  #resting: NodeJS.Timeout | undefined;

  constructor(options: PoolOptions) {
    this.#options = options;
    this.#refill();
  }

  async take(setup: SessionSetup): Promise<SandboxProcess> {
    const spare = await this.#spares.shift()?.catch(() => undefined);
    const sandbox = spare && !spare.death ? spare : await this.#start();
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
    clearTimeout(this.#resting);
    const ends = [...this.#living].map((sandbox) => sandbox.close());
    await Promise.allSettled([...ends, ...this.#starts]);
  }

  #refillAfter(delayMs: number): void {
    setTimeout(() => this.#refill(), delayMs).unref();
  }

  #refill(): void {
    while (this.#spares.length < (this.#options.spares ?? 1)) this.#spares.push(this.#start());
    clearTimeout(this.#resting);
    this.#resting = setTimeout(() => this.#rest(), timerDelay(this.#options.idleMs?.() ?? Infinity)).unref();
  }

  #rest(): void {
    for (const spare of this.#spares.splice(0)) spare.then((sandbox) => sandbox.close()).catch(() => {});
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
    await ensureSnapshot(file, this.#options, signal, !isRetry);
    return this.#boot(file).catch((error: CodemodeError) => {
      if (isRetry || signal.aborted || error.code === "limit") throw error;
      rmSync(file, { force: true });
      return this.#restore(true);
    });
  }

  /** Starts a sandbox without the snapshot. Only if that works does the pool stop using snapshots. */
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
    try {
      await Promise.all([sandbox.started, signal.aborted && sandbox.close()]);
    } catch (death) {
      signal.throwIfAborted();
      if (sandbox.death?.code === "limit") throw death;
      const message = `Python did not start. ${messageOf(death)} ${startAdvice(denoPath)}`;
      throw causedBy(death, "sandbox", message);
    }
    const raised = Object.entries(sandbox.walls).flatMap(([wall, isUp]) => (isUp ? [wall] : []));
    log("debug", `Sandbox ${sandbox.pid} has started. Its walls: ${raised.join(", ")}.`);
    return sandbox;
  }
}
