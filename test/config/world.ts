import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, vi } from "vitest";
import { loadConfig, type LoadOptions } from "../../src/config/load.ts";
import type { Config } from "../../src/core/config.ts";
import { tempFolder } from "../support/folders.ts";

afterEach(() => vi.unstubAllEnvs());

type Content = string | Uint8Array | object;

export const DESKTOP = "~/.config/Claude/claude_desktop_config.json";
export const USER_CONFIG = "~/.config/codemode/config.json";

/** A home and a project of their own. Names that start with `~/` are in the home, others in the project. */
export function world(files: Record<string, Content> = {}) {
  const home = tempFolder();
  const project = tempFolder();
  vi.stubEnv("HOME", home);
  vi.stubEnv("XDG_CONFIG_HOME", join(home, ".config"));
  vi.stubEnv("XDG_STATE_HOME", join(home, ".local/state"));
  for (const name of ["CODEMODE_NESTED", "CLAUDE_CONFIG_DIR", "CODEX_HOME"]) vi.stubEnv(name, undefined);

  const path = (name: string) => (name.startsWith("~/") ? join(home, name.slice(2)) : join(project, name));
  const write = (name: string, content: Content) => {
    const isRaw = typeof content === "string" || content instanceof Uint8Array;
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), isRaw ? content : JSON.stringify(content, null, 2));
  };
  const git = (...args: string[]) => execFileSync("git", args, { cwd: project, stdio: "pipe" });
  for (const [name, content] of Object.entries(files)) write(name, content);
  return {
    home,
    project,
    path,
    write,
    git,
    load: (options: Partial<LoadOptions> = {}) => loadConfig({ cwd: project, ...options }),
    track: (...names: string[]) => [git("init", "-q"), git("add", "--", ...names)],
  };
}

export const hasGit = (() => {
  try {
    return Boolean(execFileSync("git", ["--version"]));
  } catch {
    return false;
  }
})();

/** A config with one plain server of each name. */
export function servers(...names: string[]) {
  return { mcpServers: Object.fromEntries(names.map((name) => [name, { command: name }])) };
}

export function namesIn(config: Config): string[] {
  return config.servers.map((server) => server.name);
}

export function messagesIn(config: Config): string {
  return config.problems.map((problem) => problem.message).join("\n");
}
