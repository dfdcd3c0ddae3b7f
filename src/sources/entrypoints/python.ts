import { basename, dirname } from "node:path";
import { WORKSPACE_FOLDER } from "../../core/files.ts";
import { bareSetup } from "../../core/sandbox.ts";
import { networkService } from "../../services/network/service.ts";
import type { SourceContext } from "../kind.ts";
import { NET_CAPABILITY, type Order, type Worker } from "./entrypoint.ts";

/** A sandbox like a session's. The gateway serves it files and HTTP, as far as its capabilities go. */
export async function pythonWorker(order: Order, gateway: SourceContext): Promise<Worker> {
  const { path, capabilities } = order;
  const { settings } = gateway.config();
  const { maxResultSize, packages } = settings;
  // The folder keeps its name, since Python may import it as a package.
  const folder = `/tool/${basename(dirname(path)) || "root"}`;
  const grant = { write: capabilities.write, read: !!order.view, extraFolders: { [folder]: dirname(path) } };
  const view = (order.view ?? gateway.workspaceOf(undefined).open()).narrow(grant);
  const sandbox = await gateway.pool.take(
    bareSetup(settings, { env: capabilities.env, folders: view.folders, packages }),
  );
  const network = networkService({ allowNet: capabilities.net, maxResultSize }, NET_CAPABILITY);
  return {
    sandbox,
    service: { ...gateway.packageService, ...network, ...view.service },
    file: `${folder}/${basename(path)}`,
    workspace: WORKSPACE_FOLDER,
    close() {
      view.close();
      return sandbox.close();
    },
  };
}
