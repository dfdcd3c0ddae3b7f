import { exec } from "node:child_process";
import { dirname } from "node:path";
import { isObject } from "../../core/json.ts";
import { clip } from "../../core/text.ts";
import { ChannelError } from "../channel.ts";
import type { Remote } from "./remote.ts";

const TIMEOUT_MS = 30_000;
const STDERR_CHARS = 500;

/** Runs an entry's `headersHelper`. What it prints is secret, so no error shows it. */
export function runHeadersHelper(command: string, remote: Remote): Promise<Record<string, string>> {
  const options = {
    cwd: remote.file && dirname(remote.file),
    // The names under which helpers written for Claude Code expect them.
    env: {
      ...process.env,
      CLAUDE_CODE_MCP_SERVER_NAME: remote.name,
      CLAUDE_CODE_MCP_SERVER_URL: remote.transport.url,
    },
    timeout: TIMEOUT_MS,
    windowsHide: true,
  };
  return new Promise((resolve, reject) => {
    const fail = (what: string): void =>
      reject(new ChannelError(`got no headers: its "headersHelper" ${what}`, { mayHaveRun: false }));
    const helper = exec(command, options, (error, stdout, stderr) => {
      if (error?.killed) return fail(`did not end within ${TIMEOUT_MS / 1000} s`);
      if (error)
        return fail(`failed (${error.code ?? error.signal}). ${clip(stderr.trim(), STDERR_CHARS)}`.trim());
      const headers = headersIn(stdout);
      return headers ? resolve(headers) : fail("must print a JSON object of strings");
    });
    helper.stdin?.end();
  });
}

function headersIn(output: string): Record<string, string> | undefined {
  try {
    const printed: unknown = JSON.parse(output.trim());
    if (!isObject(printed)) return undefined;
    const fields = Object.entries(printed);
    return fields.every((field): field is [string, string] => typeof field[1] === "string")
      ? Object.fromEntries(fields)
      : undefined;
  } catch {
    return undefined;
  }
}
