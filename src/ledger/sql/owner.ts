// Names a gateway in the store, so that another on the same machine sees at once that it has died.
import { randomUUID } from "node:crypto";
import { existsSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { isAlive } from "../../platform/lock.ts";
import { sha256 } from "../../platform/digest.ts";

/** Containers may share a host name, and each numbers its own processes. */
const NAMESPACE = "/proc/self/ns/pid";
const MACHINE = sha256(hostname() + (existsSync(NAMESPACE) ? readlinkSync(NAMESPACE) : "")).slice(0, 16);

export function newOwner(): string {
  return `${MACHINE} ${process.pid} ${randomUUID()}`;
}

export function isKnownDead(owner: string): boolean {
  const [machine, pid] = owner.split(" ");
  return machine === MACHINE && !isAlive(Number(pid));
}
