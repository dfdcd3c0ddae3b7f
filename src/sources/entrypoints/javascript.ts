import { realpathSync, statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type { Config } from "../../core/config.ts";
import { FIXED_LIMITS } from "../../core/limits.ts";
import { stringifyJson } from "../../platform/json.ts";
import { distFile } from "../../platform/paths.ts";
import { startDeno } from "../../sandbox/confine.ts";
import { REFILL_AFTER_RUN_MS } from "../../sandbox/pool.ts";
import { SandboxProcess } from "../../sandbox/process.ts";
import { grantsOf } from "./grants.ts";
import type { Idle } from "./idle.ts";
import type { SourceContext } from "../kind.ts";
import { makeStage, onStage, removeStage } from "./stage.ts";
import type { Order, Worker } from "./entrypoint.ts";

interface Started {
  sandbox: SandboxProcess;
  /** Set for a tool that may write. */
  stage?: string;
}

/** Deno takes its grants when it starts, so a spare fits only calls with the grants of the one before it. */
export type Spare = { key: string; started: Promise<Started>; close(): Promise<void> };

export async function javaScriptWorker(
  order: Order,
  gateway: SourceContext,
  spares: Idle<Spare>,
): Promise<Worker> {
  const config = gateway.config();
  const { memoryLimit, denoPath } = config.settings;
  const workspace = order.view && realpathSync.native(order.view.hostPath());
  const permissions = grantsOf(order, workspace, config);
  // The kernel's wall knows a folder by its inode, so one that was made anew needs a new worker.
  const inodes = permissions.read.map((folder) => statSync(folder, { bigint: true }).ino);
  const key = stringifyJson([permissions, memoryLimit, denoPath, inodes]);
  const fits = (spare: Spare): boolean => spare.key === key;

  function refill(): void {
    if (spares.isClosed || gateway.spares === 0) return;
    const started = spares.take(fits)?.started ?? startWorker(order, workspace, config);
    // A spare's failure is reported when a call needs it.
    started.catch(() => {});
    const spare = { key, started, close: () => started.then(end, () => {}) };
    spares.keep(spare, gateway.config().settings.sandboxIdleTimeout * 1000, FIXED_LIMITS.javaScriptSpares);
  }

  const ready = await spares.take(fits)?.started.catch(() => undefined);
  if (ready?.sandbox.death) await end(ready);
  const started = ready && !ready.sandbox.death ? ready : await startWorker(order, workspace, config);
  const { sandbox, stage } = started;
  const worker: Worker = {
    sandbox,
    service: {},
    file: pathToFileURL(order.path).href,
    workspace: workspace ?? "",
    close: () => {
      if (workspace) setTimeout(refill, REFILL_AFTER_RUN_MS).unref();
      return sandbox.close();
    },
  };
  if (!stage || !order.view) return worker;
  return onStage(worker, stage, order.view.files, config).catch((error: unknown) =>
    end(started).then(() => Promise.reject(error)),
  );
}

async function startWorker(order: Order, workspace: string | undefined, config: Config): Promise<Started> {
  const { memoryLimit, denoPath } = config.settings;
  const stage = workspace && order.capabilities.write ? makeStage() : undefined;
  try {
    const permissions = grantsOf(order, stage ?? workspace, config);
    const program = distFile("guest/worker.js");
    const sandbox = new SandboxProcess(
      await startDeno({ program, args: [], permissions, memoryLimit, denoPath }),
      memoryLimit,
    );
    await sandbox.started;
    return { sandbox, stage };
  } catch (error) {
    await removeStage(stage);
    throw error;
  }
}

async function end({ sandbox, stage }: Started): Promise<void> {
  await sandbox.close();
  await removeStage(stage);
}
