import { type Config, protectedConfigPaths } from "../../core/config.ts";
import { ByCaller } from "../../platform/maps.ts";
import type { Settings } from "../../core/settings.ts";
import type { Workspace } from "../../core/workspace.ts";
import { PrivateFolder } from "./private-folder.ts";
import { createWorkspace } from "./workspace.ts";

/** They last as long as the gateway, so that `/workspace` keeps its files when the settings are edited. */
export class PrivateFolders extends ByCaller<PrivateFolder> {
  constructor() {
    super(() => new PrivateFolder());
  }
}

export class Workspaces extends ByCaller<Workspace> {
  constructor(settings: Settings, folders: PrivateFolders, latest: () => Config) {
    const protectedPaths = (): string[] => protectedConfigPaths(latest());
    const programs = (): Settings => latest().settings;
    super((caller) =>
      createWorkspace({ settings, caller, protectedPaths, programs, privateFolder: folders.of(caller) }),
    );
  }
}
