import { exec } from "node:child_process";
import { dirname } from "node:path";
import { isObject, jsonIn } from "../../platform/json.ts";
import { clip } from "../../platform/text.ts";
import { notRun } from "../delivery-error.ts";
import type { Remote } from "../../core/remote.ts";

const TIMEOUT_MS = 30_000;
const STDERR_CHARS = 500;

/** Runs an entry's `headersHelper`. What it prints is secret, so no error shows it. */
export function runHeadersHelper(
  command: string,
  remote: Remote,
  inherited: NodeJS.ProcessEnv,
): Promise<Record<string, string>> {
  const { name, file, transport } = remote;
  // The names under which helpers written for Claude Code expect them.
  const env = { ...inherited, CLAUDE_CODE_MCP_SERVER_NAME: name, CLAUDE_CODE_MCP_SERVER_URL: transport.url };
  const options = { cwd: file && dirname(file), env, timeout: TIMEOUT_MS, windowsHide: true };
  return new Promise((resolve, reject) => {
    const fail = (what: string): void => reject(notRun(`got no headers: its "headersHelper" ${what}`));
    const helper = exec(command, options, (error, stdout, stderr) => {
      if (error?.killed) return fail(`did not end within ${TIMEOUT_MS / 1000} s`);
      if (error)
        return fail(`failed (${error.code ?? error.signal}). ${clip(stderr.trim(), STDERR_CHARS)}`.trim());
      const printed = jsonIn(stdout.trim());
      const isValid = isObject(printed) && Object.values(printed).every((value) => typeof value === "string");
      return isValid
        ? resolve(printed as Record<string, string>)
        : fail("must print a JSON object of strings");
    });
    helper.stdin?.end();
  });
}
