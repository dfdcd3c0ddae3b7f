// Behind Landlock a process can open only Deno's own code, a few system files and the listed paths. The
// kernel checks the file that a path leads to, so a link does not get round it. Newer kernels also refuse
// TCP to a process with no network, and signals to other processes.
import type { KernelWalls } from "../../core/walls.ts";
import { addressOf, cString, libc, longs, syscall } from "./libc.ts";

// The same on every architecture.
const CREATE_RULESET = 444;
const ADD_RULE = 445;
const RESTRICT_SELF = 446;
const ASK_VERSION = 1n;
const RULE_PATH_BENEATH = 1n;
const O_PATH = 0o10000000;

const EXECUTE = 1 << 0;
const WRITE_FILE = 1 << 1;
const READ_FILE = 1 << 2;
const READ_DIR = 1 << 3;
const REMOVE_DIR = 1 << 4;
const REMOVE_FILE = 1 << 5;
const MAKE_DIR = 1 << 7;
const MAKE_FILE = 1 << 8;
const REFER = 1 << 13;
const TRUNCATE = 1 << 14;
const BIND_TCP = 1 << 0;
const CONNECT_TCP = 1 << 1;
const SCOPE_SOCKETS_AND_SIGNALS = 0b11;

const READ = READ_FILE | READ_DIR;
const WRITE = READ | WRITE_FILE | TRUNCATE | MAKE_FILE | MAKE_DIR | REMOVE_FILE | REMOVE_DIR | REFER;
const FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE;
/** How many rights over files each version of Landlock knows, from version 1. */
const RIGHTS_BY_VERSION = [13, 14, 15, 15, 16];

const SYSTEM_FILES = [
  "/etc/ld.so.cache",
  "/dev/urandom",
  "/proc/self/maps",
  "/sys/devices/system/cpu/online",
];
const RESOLVER_FILES = [
  "/etc/resolv.conf",
  "/etc/hosts",
  "/etc/nsswitch.conf",
  "/etc/host.conf",
  "/etc/gai.conf",
];

/** False where the kernel has no Landlock. */
export function raiseLandlock({ read, write, hasNetwork }: KernelWalls): boolean {
  const version = syscall(CREATE_RULESET, 0n, 0n, ASK_VERSION);
  if (version < 1) return false;
  const known = 2 ** (RIGHTS_BY_VERSION[Math.min(version, RIGHTS_BY_VERSION.length) - 1] ?? 0) - 1;
  const denied = longs(
    known,
    version < 4 ? 0 : BIND_TCP | (hasNetwork ? 0 : CONNECT_TCP),
    version < 6 ? 0 : SCOPE_SOCKETS_AND_SIGNALS,
  );
  const ruleset = syscall(CREATE_RULESET, addressOf(denied), BigInt(denied.byteLength));
  if (ruleset < 0) return false;

  for (const path of runningCode()) allow(ruleset, path, READ | EXECUTE);
  for (const path of [...SYSTEM_FILES, ...(hasNetwork ? RESOLVER_FILES : []), ...read])
    allow(ruleset, path, READ);
  for (const path of write) allow(ruleset, path, WRITE & known);
  const isRaised = syscall(RESTRICT_SELF, BigInt(ruleset)) === 0;
  libc.close(ruleset);
  return isRaised;
}

/** Deno and its libraries, wherever this system keeps them: the launcher has the same ones loaded. */
function runningCode(): Set<string> {
  const mappings = Deno.readTextFileSync("/proc/self/maps").matchAll(/^\S+ r-xp [^/\n]*(\/.*)$/gm);
  return new Set(Array.from(mappings, ([, path = ""]) => path));
}

function allow(ruleset: number, path: string, rights: number): void {
  const descriptor = libc.open(cString(path), O_PATH);
  if (descriptor < 0) return;
  const rule = longs(Deno.statSync(path).isDirectory ? rights : rights & FILE_RIGHTS, descriptor);
  syscall(ADD_RULE, BigInt(ruleset), RULE_PATH_BENEATH, addressOf(rule));
  libc.close(descriptor);
}
