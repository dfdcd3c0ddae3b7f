import { basename, dirname } from "node:path";
import { CodemodeError } from "../../core/errors.ts";
import { WORKSPACE_FOLDER } from "../../core/files.ts";
import type { Service } from "../../core/sandbox.ts";
import type { WorkspaceView } from "../../core/workspace.ts";
import { networkService } from "../../network/service.ts";
import type { LocalOptions } from "./options.ts";
import type { Order, Worker } from "./worker.ts";

/** A sandbox like a session's. The gateway serves it files and HTTP, as far as its capabilities go. */
export async function pythonWorker(order: Order, { gateway }: LocalOptions): Promise<Worker> {
  const { path, capabilities } = order;
  const { recursionLimit, maxNesting, maxResultSize, packages } = gateway.config.settings;
  // It keeps its name, which is a package's name too.
  const folder = `/tool/${basename(dirname(path)) || "root"}`;
  const narrow = (view: WorkspaceView): WorkspaceView =>
    view.narrow({
      write: capabilities.write,
      read: order.view !== undefined,
      extraFolders: { [folder]: dirname(path) },
    });
  const view = narrow(order.view ?? gateway.workspaceOf(undefined).open());
  const sandbox = await gateway.pool.take({
    globals: {},
    env: capabilities.env,
    recursionLimit,
    maxNesting,
    folders: view.folders,
    packages,
    autoLoadPackages: false,
  });
  const network = advisingCapability(networkService({ allowNet: capabilities.net, maxResultSize }));
  return {
    sandbox,
    service: { ...gateway.packageService, ...network, ...view.service },
    file: `${folder}/${basename(path)}`,
    workspace: WORKSPACE_FOLDER,
    release: () => view.close(),
  };
}

/** A refusal advises `allowNet`, which would do nothing for a tool. */
function advisingCapability(network: Service): Service {
  return {
    async "net.request"(request) {
      try {
        return await network["net.request"]?.(request);
      } catch (error) {
        if (!(error instanceof CodemodeError) || error.details.setting !== "allowNet") throw error;
        const message = error.message
          .replace("Scripts have", "This tool has")
          .replace('the "allowNet" setting', 'the tool\'s "net" capability');
        throw new CodemodeError(error.code, message, error.details);
      }
    },
  };
}
