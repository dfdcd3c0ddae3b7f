import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { windowsProgram } from "../platform/programs.ts";

const KB = 1024;

/** The memory that a process has in use, or 0 where it has ended or the system will not say. */
export async function residentBytes(pid: number, platform = process.platform): Promise<number> {
  try {
    if (platform === "linux") return kilobytes(readFileSync(`/proc/${pid}/status`, "latin1"), /VmRSS:(.*)/);
    if (platform !== "win32") return kilobytes(await output("/bin/ps", "-o", "rss=", "-p", `${pid}`), /(.*)/);
    const row = await output(windowsProgram("tasklist"), "/nh", "/fo", "csv", "/fi", `PID eq ${pid}`);
    // The last column, such as "190,512 K".
    return kilobytes(row, /"([^"]*)"\s*$/);
  } catch {
    return 0;
  }
}

async function output(command: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)(command, args, { windowsHide: true })).stdout;
}

function kilobytes(text: string, field: RegExp): number {
  return Number(field.exec(text)?.[1]?.replaceAll(/\D/g, "") ?? 0) * KB;
}
