import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { promisify } from "node:util";
import { ancestors, packageRoot } from "../platform/paths.ts";

const GIT_TIMEOUT_MS = 5000;

/** Whether a file, or the one that it links to, may have come with a clone. It is true if git cannot answer. */
export async function isTracked(path: string): Promise<boolean> {
  try {
    const spellings = new Set([join(realpathSync(dirname(path)), basename(path)), realpathSync(path)]);
    return (await Promise.all([...spellings].map(isInIndex))).includes(true);
  } catch {
    return true;
  }
}

async function isInIndex(path: string): Promise<boolean> {
  // Left to search for itself, git would also accept a bare repository that the clone brought along.
  const root = ancestors(dirname(path)).find((folder) => existsSync(join(folder, ".git")));
  if (root === undefined) return false;
  const { execFile } = await import("node:child_process");
  const pathspec = `:(literal,icase)${relative(root, path).replaceAll("\\", "/")}`;
  const { stdout } = await promisify(execFile)(
    "git",
    // `ls-files` would run the repository's own `core.fsmonitor` command.
    ["-C", root, "-c", "core.fsmonitor=false", "ls-files", "--", pathspec],
    {
      // Windows looks for a program in the working directory first.
      cwd: packageRoot,
      // A hook's variables would point git at another index. An empty protocol list rules out lazy fetches.
      env: {
        ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("GIT_"))),
        GIT_ALLOW_PROTOCOL: "",
      },
      timeout: GIT_TIMEOUT_MS,
      windowsHide: true,
    },
  );
  return stdout !== "";
}
