import { realpathSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Config } from "../../core/config.ts";
import { realLocation } from "../../platform/disk.ts";
import { limitError } from "../../core/errors.ts";
import { stringifyJson } from "../../platform/json.ts";
import { FIXED_LIMITS, MB } from "../../core/limits.ts";
import { distFile, userFolders } from "../../platform/paths.ts";
import { timerDelay } from "../../platform/timer.ts";
import type { Files } from "../../core/workspace.ts";
import { startDeno } from "../../sandbox/confine.ts";
import { REFILL_AFTER_RUN_MS } from "../../sandbox/pool.ts";
import { SandboxProcess } from "../../sandbox/process.ts";
import { CALLERS } from "../../services/files/workspace.ts";
import { grantsOf } from "./grants.ts";
import type { SourceContext } from "../kind.ts";
import { Stage } from "./stage.ts";
import type { Order, Worker } from "./worker.ts";

const QUOTA_CHECK_MS = 250;

interface Started {
  sandbox: SandboxProcess;
  /** Set for a tool that may write. */
  stage?: Stage;
}

/** Deno takes its grants when it starts, so a spare fits only calls with the grants of the one before it. */
export class JavaScriptPool {
  readonly #options: SourceContext;
  /** Oldest first. */
  readonly #spares = new Map<string, Promise<Started>>();
  #isClosed = false;

  constructor(options: SourceContext) {
    this.#options = options;
  }

  async take(order: Order): Promise<Worker> {
    const config = this.#options.config();
    const { memoryLimit, denoPath } = config.settings;
    const workspace = order.view && realpathSync.native(order.view.hostPath());
    const permissions = grantsOf(order, workspace, config);
    // The kernel's wall knows a folder by its inode, so one that was made anew needs a new worker.
    const key = stringifyJson([
      permissions,
      memoryLimit,
      denoPath,
      permissions.read.map((folder) => statSync(folder, { bigint: true }).ino),
    ]);
    const start = (): Promise<Started> => startWorker(order, workspace, config);
    const spare = this.#spares.get(key)?.catch(() => undefined);
    this.#spares.delete(key);
    const ready = await spare;
    if (ready?.sandbox.death) await end(ready);
    const started = ready && !ready.sandbox.death ? ready : await start();
    const { sandbox, stage } = started;
    const worker: Worker = {
      sandbox,
      service: {},
      file: pathToFileURL(order.path).href,
      workspace: workspace ?? "",
      release: () => {
        if (workspace) setTimeout(() => this.#refill(key, start), REFILL_AFTER_RUN_MS).unref();
      },
    };
    if (!stage || !order.view) return worker;
    return onStage(worker, stage, order.view.files, config).catch((error: unknown) =>
      end(started).then(() => Promise.reject(error)),
    );
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#spares.keys()].map((key) => this.#drop(key)));
  }

  #refill(key: string, start: () => Promise<Started>): void {
    if (this.#isClosed || this.#options.spares === 0 || this.#spares.has(key)) return;
    const spare = start();
    // A spare's failure is reported when a call needs it.
    spare.catch(() => {});
    this.#spares.set(key, spare);
    const idleMs = timerDelay(this.#options.config().settings.sandboxIdleTimeout * 1000);
    setTimeout(() => this.#spares.get(key) === spare && void this.#drop(key), idleMs).unref();
    const [oldest = key] = this.#spares.keys();
    if (this.#spares.size > FIXED_LIMITS.javaScriptSpares) void this.#drop(oldest);
  }

  async #drop(key: string): Promise<void> {
    const spare = this.#spares.get(key);
    this.#spares.delete(key);
    await spare?.then(end, () => {});
  }
}

async function startWorker(order: Order, workspace: string | undefined, config: Config): Promise<Started> {
  const { memoryLimit, denoPath } = config.settings;
  const stage = workspace && order.capabilities.write ? new Stage() : undefined;
  try {
    const permissions = grantsOf(order, stage?.path ?? workspace, config);
    const program = distFile("guest/worker.js");
    const sandbox = new SandboxProcess(
      await startDeno({ program, args: [], permissions, memoryLimit, denoPath }),
      memoryLimit,
    );
    await sandbox.started;
    return { sandbox, stage };
  } catch (error) {
    await stage?.remove();
    throw error;
  }
}

async function end({ sandbox, stage }: Started): Promise<void> {
  await sandbox.close();
  await stage?.remove();
}

/** `worker`, working on a copy of its workspace. */
async function onStage(worker: Worker, stage: Stage, files: Files, { settings }: Config): Promise<Worker> {
  const { sandbox, workspace } = worker;
  const { outputDir, maxDiskWrite } = settings;
  const hidden = [...Object.values(userFolders()), ...(outputDir ? [join(outputDir, CALLERS)] : [])].map(
    (each) => realLocation(each),
  );
  await stage.fill(workspace, (path) => basename(path) === ".git" || hidden.includes(join(workspace, path)));
  const isOverQuota = (): boolean => stage.writtenBytes() > maxDiskWrite * MB;
  const watch = setInterval(() => {
    // A survey can fail while the tool moves its files. The next one, or the last, counts them.
    void Promise.resolve()
      .then(() => (isOverQuota() ? sandbox.close() : undefined))
      .catch(() => {});
  }, QUOTA_CHECK_MS).unref();
  return {
    ...worker,
    workspace: stage.path,
    async finish(end) {
      clearInterval(watch);
      await sandbox.close();
      try {
        if (isOverQuota())
          throw limitError(
            "maxDiskWrite",
            `It tried to write more than ${maxDiskWrite} MB, so nothing was kept`,
          );
        stage.apply(files);
      } finally {
        await stage.remove();
      }
      // A path that the tool returns must lead to the real workspace.
      const inJson = (path: string): string => JSON.stringify(path).slice(1, -1);
      if (end?.value) end.value.text = end.value.text.replaceAll(inJson(stage.path), () => inJson(workspace));
    },
  };
}
