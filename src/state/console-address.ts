// `codemode console` leaves its address here, so that this user's other gateways can link to it.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { readRecord, writeFileAtomic } from "../platform/atomic-file.ts";
import { isAlive } from "../platform/lock.ts";
import { userFolders } from "../platform/paths.ts";

const VERSION = 1;

const file = (): string => join(userFolders().state, "console.json");

export function runningConsole(): string | undefined {
  const { version, pid, url } = readRecord(file()) ?? {};
  return version === VERSION && typeof pid === "number" && typeof url === "string" && isAlive(pid)
    ? url
    : undefined;
}

/** Gives the function that takes the address away again. */
export function announceConsole(url: string): () => void {
  writeFileAtomic(file(), JSON.stringify({ version: VERSION, pid: process.pid, url }));
  return () => {
    if (runningConsole() === url) rmSync(file(), { force: true });
  };
}
