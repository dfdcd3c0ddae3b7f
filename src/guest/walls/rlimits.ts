// Behind these limits a process cannot reserve more than `dataBytes` or dump core, has few descriptors, and
// cannot grow a file unless it has a folder to write to.
import type { KernelWalls } from "../../core/walls.ts";
import { libc, longs } from "./libc.ts";

const RLIMIT_FSIZE = 1;
const RLIMIT_DATA = 2;
const RLIMIT_CORE = 4;
const RLIMIT_NOFILE = 7;
const OPEN_DESCRIPTORS = 256;

export function raiseRlimits({ dataBytes, write }: KernelWalls): boolean {
  const results = [
    limit(RLIMIT_DATA, dataBytes),
    limit(RLIMIT_CORE, 0),
    limit(RLIMIT_NOFILE, OPEN_DESCRIPTORS),
    write.length > 0 || limit(RLIMIT_FSIZE, 0),
  ];
  return results.every(Boolean);
}

/** Sets the hard limit too, so that the process cannot raise it again. */
function limit(resource: number, amount: number): boolean {
  return libc.setrlimit(resource, longs(amount, amount)) === 0;
}
