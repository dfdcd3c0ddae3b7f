// Deno's command line, which is the first wall.
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { CodemodeError } from "../core/errors.ts";
import { MB } from "../core/limits.ts";
import { distFile } from "../core/paths.ts";

/** All that a process may reach. Paths are absolute. */
export interface Grants {
  read: string[];
  write?: string[];
  /** Any host, or a list of `host[:port]`. */
  net?: true | string[];
  env?: Record<string, string>;
}

const WASM_PAGE_BYTES = 64 * 1024;
/** Nearly all of the main thread's stack. V8's default is too little for a cached function 1,000 calls deep. */
const STACK_KB = process.platform === "win32" ? 3500 : 7000;

/** Deno looks for no project around it, and loads no module from a registry or a URL. */
export const RUN_ALONE = [
  "run",
  "--no-config",
  "--no-lock",
  "--no-npm",
  "--no-remote",
  "--no-prompt",
  "--no-code-cache",
  "--node-modules-dir=none",
];

/** The binary in Deno's package for this platform. Its `deno` command needs an install script that npm may skip. */
export function bundledDeno(): string {
  const { platform, arch } = process;
  const name = `@deno/${platform}-${arch}${platform === "linux" ? "-glibc" : ""}`;
  try {
    const fromDeno = createRequire(createRequire(import.meta.url).resolve("deno/package.json"));
    return join(
      dirname(fromDeno.resolve(`${name}/package.json`)),
      platform === "win32" ? "deno.exe" : "deno",
    );
  } catch {
    throw new CodemodeError(
      "sandbox",
      `The sandbox needs Deno, and ${name} is not installed. Install codemode again with its optional ` +
        'dependencies, or point the "denoPath" setting at a Deno 2 binary.',
    );
  }
}

export function permissionFlags({ read, write = [], net = [], env = {} }: Grants): string[] {
  return [
    ...allow("read", [...read, ...write]),
    ...allow("write", write),
    ...(net === true ? ["--allow-net"] : allow("net", net)),
    ...allow("env", Object.keys(env)),
  ];
}

export function memoryFlag(memoryLimit: number): string {
  const pages = Math.min(Math.ceil((memoryLimit * MB) / WASM_PAGE_BYTES), 2 ** 16);
  const stacks = `--stack-size=${STACK_KB},--wasm-stack-switching-stack-size=${STACK_KB}`;
  return `--v8-flags=--wasm-max-mem-pages=${pages},${stacks}`;
}

/**
 * Nothing of the gateway's. With no permissions Deno still reads `~/.npmrc`, and keeps `localStorage`
 * and `caches` on disk, where sessions would share them. So it has no home, and a folder that cannot be made.
 */
export function environment({ env }: Grants): Record<string, string> {
  return {
    ...env,
    DENO_DIR: distFile("guest/main.js/below-a-file"),
    HOME: distFile("guest/no-home"),
    USERPROFILE: distFile("guest/no-home"),
    DENO_NO_PACKAGE_JSON: "1",
    DENO_NO_UPDATE_CHECK: "1",
    NO_COLOR: "1",
  };
}

/** A flag with an empty list would allow everything. A comma in an item is written twice. */
function allow(permission: string, items: string[]): string[] {
  const list = items.map((item) => item.replaceAll(",", ",,")).join(",");
  return list ? [`--allow-${permission}=${list}`] : [];
}
