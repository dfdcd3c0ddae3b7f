// Where on the disk a `/workspace` is.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { sha256 } from "../../platform/digest.ts";
import { listFolder } from "../../platform/disk.ts";
import { userFolders } from "../../platform/paths.ts";

/** The folder in `outputDir` that holds each caller's workspace. */
export const CALLERS = "callers";

/** All that decides where a gateway keeps its workspaces. */
export interface WorkspaceHome {
  outputDir?: string;
  /** See `Config.projects`. */
  projects: string[];
}

export function outputFolder(outputDir: string, caller: string): string {
  return join(outputDir, CALLERS, folderNameOf(caller));
}

/** A folder that has a workspace keeps it when a new config or repository above makes it part of a larger project. */
export function defaultFolder(projects: string[], caller: string | undefined): string {
  const folders = projects.map((project) => projectFolder(project, caller));
  return folders.find((folder) => existsSync(folder)) ?? folders.at(-1)!;
}

/** Every folder that may be this caller's workspace, now or after an edit to `outputDir`. */
export function workspaceFolders({ outputDir, projects }: WorkspaceHome, caller: string): string[] {
  const defaults = projects.map((project) => projectFolder(project, caller));
  return outputDir ? [outputFolder(outputDir, caller), ...defaults] : defaults;
}

/** The callers whose names are so plain that their workspace's folder spells them. */
export function callersSpeltIn(home: WorkspaceHome): string[] {
  const parents = home.outputDir ? [projectsFolder(), join(home.outputDir, CALLERS)] : [projectsFolder()];
  const guesses = parents.flatMap(listFolder).map((name) => name.replace(/-[^-]*$/, ""));
  return guesses.filter((name) => workspaceFolders(home, name).some((folder) => existsSync(folder)));
}

function projectFolder(project: string, caller: string | undefined): string {
  return join(projectsFolder(), folderNameOf(caller ?? basename(project), [project, caller]));
}

function projectsFolder(): string {
  return join(userFolders().state, "projects");
}

/** Readable where the name is plain, and different for any two identities on any file system. */
function folderNameOf(name: string, identity: unknown = name): string {
  const digest = sha256(JSON.stringify(identity)).slice(0, 16);
  return `${name.replaceAll(/[^a-z\d]+/gi, "_").slice(0, 40)}-${digest}`;
}
