import { realpathSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Config } from "../../core/config.ts";
import { limitError } from "../../core/errors.ts";
import { attempt } from "../../platform/errors.ts";
import { stringifyJson } from "../../platform/json.ts";
import { FIXED_LIMITS, MB } from "../../core/limits.ts";
import { distFile } from "../../platform/paths.ts";
import type { Files } from "../../core/workspace.ts";
import { startDeno } from "../../sandbox/confine.ts";
import { REFILL_AFTER_RUN_MS } from "../../sandbox/pool.ts";
import { SandboxProcess } from "../../sandbox/process.ts";
import { grantsOf, hiddenFolders } from "./grants.ts";
import { idleWorkers } from "./idle.ts";
import type { SourceContext } from "../kind.ts";
import { Stage } from "./stage.ts";
import type { Order, Worker } from "./entrypoint.ts";

const QUOTA_CHECK_MS = 250;

interface Started {
  sandbox: SandboxProcess;
  /** Set for a tool that may write. */
  stage?: Stage;
}

/** Deno takes its grants when it starts, so a spare fits only calls with the grants of the one before it. */
export class JavaScriptPool {
  readonly #options: SourceContext;
  readonly #spares = idleWorkers<{ key: string; started: Promise<Started> }>(
    FIXED_LIMITS.javaScriptSpares,
    ({ started }) => started.then(end, () => {}),
  );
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
    const inodes = permissions.read.map((folder) => statSync(folder, { bigint: true }).ino);
    const key = stringifyJson([permissions, memoryLimit, denoPath, inodes]);
    const start = (): Promise<Started> => startWorker(order, workspace, config);
    const ready = await this.#spares.take((spare) => spare.key === key)?.started.catch(() => undefined);
    if (ready?.sandbox.death) await end(ready);
    const started = ready && !ready.sandbox.death ? ready : await start();
    const { sandbox, stage } = started;
    const worker: Worker = {
      sandbox,
      service: {},
      file: pathToFileURL(order.path).href,
      workspace: workspace ?? "",
      close: () => {
        if (workspace) setTimeout(() => this.#refill(key, start), REFILL_AFTER_RUN_MS).unref();
        return sandbox.close();
      },
    };
    if (!stage || !order.view) return worker;
    return onStage(worker, stage, order.view.files, config).catch((error: unknown) =>
      end(started).then(() => Promise.reject(error)),
    );
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#spares.close();
  }

  #refill(key: string, start: () => Promise<Started>): void {
    if (this.#isClosed || this.#options.spares === 0) return;
    const spare = this.#spares.take((each) => each.key === key) ?? { key, started: start() };
    // A spare's failure is reported when a call needs it.
    spare.started.catch(() => {});
    this.#spares.keep(spare, this.#options.config().settings.sandboxIdleTimeout * 1000);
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
async function onStage(worker: Worker, stage: Stage, files: Files, config: Config): Promise<Worker> {
  const { sandbox, workspace } = worker;
  const { maxDiskWrite } = config.settings;
  const hidden = hiddenFolders(config);
  await stage.fill(workspace, (path) => basename(path) === ".git" || hidden.includes(join(workspace, path)));
  const isOverQuota = (): boolean => stage.writtenBytes() > maxDiskWrite * MB;
  // A survey can fail while the tool moves its files. The next one, or the last, counts them.
  const watch = setInterval(() => attempt(isOverQuota) && void sandbox.close(), QUOTA_CHECK_MS).unref();
  return {
    ...worker,
    workspace: stage.path,
    async finish(end) {
      clearInterval(watch);
      await sandbox.close();
      try {
        const what = `It tried to write more than ${maxDiskWrite} MB, so nothing was kept`;
        if (isOverQuota()) throw limitError("maxDiskWrite", what);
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
