import { spawn } from "node:child_process";
import { distFile } from "../../src/platform/paths.ts";
import { tempFolder } from "./folders.ts";

export const cliPath = distFile("cli/main.js");

export interface CliOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
  input?: string;
}

/** Runs the built CLI to its end, by default in an empty folder. */
export function codemode(args: string[], { cwd = tempFolder(), env, input = "" }: CliOptions = {}) {
  const child = spawn(process.execPath, [cliPath, ...args], { cwd, env: { ...process.env, ...env } });
  let stdout = "";
  let stderr = "";
  child.stdout.setEncoding("utf8").on("data", (text) => (stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (stderr += text));
  child.stdin.on("error", () => {}).end(input);
  return new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve, reject) => {
    child.on("error", reject).on("close", (code) => resolve({ code, stdout, stderr }));
  });
}
