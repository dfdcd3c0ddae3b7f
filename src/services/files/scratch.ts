import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { mkdirSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { sha256 } from "../../platform/digest.ts";
import { listFolder } from "../../platform/disk.ts";
import { isAlive, OWNER } from "../../platform/lock.ts";
import { userFolders } from "../../platform/paths.ts";

/** Replicas may share a state folder, and one cannot tell whether another's process lives. */
const MACHINE = sha256(hostname()).slice(0, 8);

/** A path for copies that last no longer than this process. Its name tells whose it is. */
export function scratchPath(): string {
  return join(userFolders().state, "scratch", `${MACHINE}.${OWNER}.${randomUUID().slice(0, 8)}`);
}

export function makeScratch(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  sweepScratch();
}

/** Removes what killed processes left behind. */
export function sweepScratch(): void {
  const folder = dirname(scratchPath());
  for (const name of listFolder(folder)) {
    const [machine, pid] = name.split(".");
    if (machine !== MACHINE || name.startsWith(`${MACHINE}.${OWNER}.`)) continue;
    if (Number(pid) !== process.pid && isAlive(Number(pid))) continue;
    // What cannot be removed now is tried again the next time.
    rm(join(folder, name), { recursive: true, force: true }).catch(() => {});
  }
}
