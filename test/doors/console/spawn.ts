import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { distFile } from "../../../src/platform/paths.ts";

/** The built `codemode console`. `nextLink` gives each link that it prints. */
export function spawnConsole(cwd: string, env: object = {}) {
  const child = spawn(process.execPath, [distFile("cli/main.js"), "console", "--no-browser"], {
    cwd,
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "ignore"],
  });
  const exited = new Promise((resolve) => child.once("close", resolve));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    nextLink: async (): Promise<string> => (await lines.next()).value,
    stop: () => (child.kill(), exited),
  };
}
