import { realpathSync, statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { stringifyJson } from "../../core/json.ts";
import { FIXED_LIMITS } from "../../core/limits.ts";
import { distFile } from "../../core/paths.ts";
import { type Confinement, startDeno } from "../../sandbox/confine.ts";
import { keepingAlive, REFILL_AFTER_RUN_MS, START_TIMEOUT_MS } from "../../sandbox/pool.ts";
import { SandboxProcess } from "../../sandbox/process.ts";
import { grantsOf } from "./grants.ts";
import type { LocalOptions } from "./options.ts";
import type { Order, Worker } from "./worker.ts";

/** Deno takes its grants when it starts, so a spare fits only calls with the grants of the one before it. */
export class JavaScriptPool {
  readonly #options: LocalOptions;
  /** Oldest first. */
  readonly #spares = new Map<string, Promise<SandboxProcess>>();
  #isClosed = false;

  constructor(options: LocalOptions) {
    this.#options = options;
  }

  async take(order: Order): Promise<Worker> {
    const { config } = this.#options.gateway;
    const { memoryLimit, denoPath } = config.settings;
    const workspace = order.view && realpathSync.native(order.view.hostPath());
    const grants = grantsOf(order, workspace, config);
    const confinement = { program: distFile("guest/worker.js"), args: [], grants, memoryLimit, denoPath };
    // The kernel's wall knows a folder by its inode, so one that was made anew needs a new worker.
    const key = stringifyJson([confinement, grants.read.map((folder) => statSync(folder).ino)]);
    const spare = this.#spares.get(key)?.catch(() => undefined);
    this.#spares.delete(key);
    const sandbox = await keepingAlive(
      Promise.resolve(spare).then((ready) => (ready && !ready.death ? ready : start(confinement))),
    );
    return {
      sandbox,
      service: {},
      file: pathToFileURL(order.path).href,
      workspace: workspace ?? "",
      release: () => {
        if (workspace) setTimeout(() => this.#refill(key, confinement), REFILL_AFTER_RUN_MS).unref();
      },
    };
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await keepingAlive(Promise.all([...this.#spares.keys()].map((key) => this.#drop(key))));
  }

  #refill(key: string, confinement: Confinement): void {
    if (this.#isClosed || this.#options.spares === 0 || this.#spares.has(key)) return;
    const spare = start(confinement);
    // A spare's failure is reported when a call needs it.
    spare.catch(() => {});
    this.#spares.set(key, spare);
    const [oldest = key] = this.#spares.keys();
    if (this.#spares.size > FIXED_LIMITS.javaScriptSpares) void this.#drop(oldest);
  }

  async #drop(key: string): Promise<void> {
    const spare = this.#spares.get(key);
    this.#spares.delete(key);
    await (await spare?.catch(() => undefined))?.close();
  }
}

async function start(confinement: Confinement): Promise<SandboxProcess> {
  const deno = await startDeno(confinement);
  const sandbox = new SandboxProcess(deno, confinement.memoryLimit);
  const timeout = setTimeout(() => deno.kill(), START_TIMEOUT_MS).unref();
  await sandbox.started.finally(() => clearTimeout(timeout));
  return sandbox;
}
