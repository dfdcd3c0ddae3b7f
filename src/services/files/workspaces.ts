import { type Config, protectedConfigPaths } from "../../core/config.ts";
import { ByCaller } from "../../platform/maps.ts";
import type { Settings } from "../../core/settings.ts";
import type { Workspace } from "../../core/workspace.ts";
import { createWorkspace } from "./workspace.ts";

export class Workspaces extends ByCaller<Workspace> {
  constructor({ settings, projects }: Config, latest: () => Config) {
    const protectedPaths = (): string[] => protectedConfigPaths(latest());
    const programs = (): Settings => latest().settings;
    super((caller) => createWorkspace({ settings, caller, protectedPaths, programs, projects }));
  }
}
