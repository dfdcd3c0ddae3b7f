// Deno's command line, which is the first wall and the only one on every platform. A process gets no
// permission that `Permissions` does not list, and none of the gateway's environment but its time zone.
import { createRequire } from "node:module";
import { basename, resolve } from "node:path";
import { causedBy, configError } from "../core/errors.ts";
import { MB } from "../core/limits.ts";
import { distFile } from "../platform/paths.ts";
import { findOnPath } from "../platform/programs.ts";

/** All that a process may reach. Paths are absolute. */
export interface Permissions {
  read: string[];
  /** The program gives up its read permission before it runs anyone else's code. */
  revokesRead?: boolean;
  /** Folders inside `read` that stay closed. A folder that `read` names inside one of them is open again. */
  hidden?: string[];
  write?: string[];
  /** Any host, or a list of `host[:port]`. */
  net?: true | string[];
  /** Addresses and IPv4 subnets that stay closed, whichever host name leads to them. */
  closedNet?: string[];
  env?: Record<string, string>;
  /** It runs a user's modules, which find packages and unset variables as they would under Node. */
  loadsPackages?: boolean;
}

const WASM_PAGE_BYTES = 64 * 1024;
/** Nearly all of the main thread's stack. V8's default is too little for a cached function 1,000 calls deep. */
const STACK_KB = process.platform === "win32" ? 3500 : 7000;

/** Deno looks for no project around it, and loads no module from a registry or a URL. */
const RUN = ["run", "--no-config", "--no-lock", "--no-remote", "--no-prompt", "--no-code-cache"];
export const RUN_ALONE = [...RUN, "--no-npm", "--node-modules-dir=none"];
/** "manual" reads a `node_modules` that is there, and installs nothing. */
const RUN_WITH_PACKAGES = [...RUN, "--node-modules-dir=manual", "--sloppy-imports", "--ignore-env"];

/** A bare name is looked for here, since the process itself gets no PATH. */
export function denoBinary(denoPath: string | undefined): string {
  if (!denoPath) return bundledDeno();
  if (basename(denoPath) !== denoPath) return resolve(denoPath);
  return findOnPath(denoPath, ["", ".exe"]) ?? denoPath;
}

export function startAdvice(denoPath: string | undefined): string {
  if (!denoPath && usesMusl()) {
    const cause = "This system's C library is musl, as on Alpine, and npm has no Deno for it.";
    return `${cause} Install one, such as with \`apk add deno\`, and set "denoPath" to "deno".`;
  }
  return denoPath
    ? 'Point the "denoPath" setting at a Deno 2 binary, or leave it out.'
    : 'Install codemode again, or point the "denoPath" setting at a Deno 2 binary that runs here.';
}

function usesMusl(): boolean {
  const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
  return process.platform === "linux" && header.glibcVersionRuntime === undefined;
}

/** The binary in Deno's package for this platform. Its `deno` command needs an install script that npm may skip. */
export function bundledDeno(): string {
  const { platform, arch } = process;
  const name = `@deno/${platform}-${arch}${platform === "linux" ? "-glibc" : ""}`;
  try {
    const fromDeno = createRequire(createRequire(import.meta.url).resolve("deno/package.json"));
    return fromDeno.resolve(`${name}/${platform === "win32" ? "deno.exe" : "deno"}`);
  } catch (cause) {
    const problem = `The sandbox needs Deno, and the optional dependency ${name} is not installed.`;
    throw causedBy(cause, "sandbox", `${problem} ${startAdvice(undefined)}`);
  }
}

/** Deno's arguments before the program's name. Unless `isWalled`, it gets every permission. */
export function runArguments(permissions: Permissions, memoryLimit: number, isWalled: boolean): string[] {
  const pages = Math.min(Math.ceil((memoryLimit * MB) / WASM_PAGE_BYTES), 2 ** 16);
  const stacks = `--stack-size=${STACK_KB},--wasm-stack-switching-stack-size=${STACK_KB}`;
  const flags = isWalled ? permissionFlags(permissions) : ["--allow-all"];
  const run = permissions.loadsPackages ? RUN_WITH_PACKAGES : RUN_ALONE;
  return [...run, `--v8-flags=--wasm-max-mem-pages=${pages},${stacks}`, ...flags];
}

function permissionFlags(permissions: Permissions): string[] {
  const { read, revokesRead, hidden = [], write = [], net = [], closedNet = [], env = {} } = permissions;
  const readsAnywhere = revokesRead && read.some(hasComma);
  return [
    ...(readsAnywhere ? ["--allow-read"] : allow("read", [...read, ...write])),
    ...allow("read", hidden, "deny"),
    ...allow("write", write),
    ...(net === true ? ["--allow-net"] : allow("net", net)),
    ...allow("net", closedNet, "deny"),
    ...allow("env", Object.keys(env)),
  ];
}

/**
 * Even with no permissions Deno reads `~/.npmrc`, and keeps `localStorage` and `caches` on disk, where
 * sessions would share them. So its home does not exist, and its cache folder cannot be created.
 */
export function environment({ env }: Permissions): Record<string, string> {
  return {
    // Without it, a JavaScript tool's `Date` would not be the user's.
    ...(process.env.TZ && { TZ: process.env.TZ }),
    ...env,
    DENO_DIR: distFile("guest/main.js/below-a-file"),
    HOME: distFile("guest/no-home"),
    USERPROFILE: distFile("guest/no-home"),
    DENO_NO_PACKAGE_JSON: "1",
    DENO_NO_UPDATE_CHECK: "1",
    NO_COLOR: "1",
  };
}

/** A flag with an empty list would allow everything, and an item with a comma would be taken for two. */
function allow(permission: string, items: string[], verb: "allow" | "deny" = "allow"): string[] {
  const ambiguous = items.find(hasComma);
  if (ambiguous) {
    throw configError(`Deno cannot be granted "${ambiguous}". Use a name with no comma in it.`);
  }
  const list = items.join(",");
  return list ? [`--${verb}-${permission}=${list}`] : [];
}

function hasComma(item: string): boolean {
  return item.includes(",");
}
