import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { ancestors } from "../platform/paths.ts";

export const PROJECT_FILES = [".mcp.json", "mcp.json", "claude_desktop_config.json"];

const REPOSITORY_MARKS = [".git", ".hg", ".jj"];
const PROJECT_MARKS = [...PROJECT_FILES, "package.json", "pyproject.toml", ".cursor", ".vscode"];
const WRITABLE_BY_ALL = 0o002;

/** From `cwd` up to the project's root: the repository's, or else the nearest folder that looks like a project. */
export function projectFolders(cwd: string): string[] {
  const chain = ancestors(cwd);
  const end = chain.findIndex((folder, index) => index > 0 && isOutsideProjects(folder));
  const folders = cwd === homedir() || end < 0 ? [cwd] : chain.slice(0, end);
  for (const marks of [REPOSITORY_MARKS, PROJECT_MARKS]) {
    const root = folders.findIndex((folder) => marks.some((mark) => existsSync(join(folder, mark))));
    if (root >= 0) return folders.slice(0, root + 1);
  }
  return [cwd];
}

/** The search stops below home, the root, and shared folders such as /tmp, where anyone can leave a config. */
function isOutsideProjects(folder: string): boolean {
  if (folder === homedir() || folder === dirname(folder)) return true;
  const mode = statSync(folder, { throwIfNoEntry: false })?.mode ?? 0;
  return process.platform !== "win32" && (mode & WRITABLE_BY_ALL) !== 0 && !existsSync(join(folder, ".git"));
}
