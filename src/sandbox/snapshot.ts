// Starts Pyodide, and caches its memory after start-up. Restoring it takes a tenth of the time of starting.
import { addAbortListener } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { writeFileAtomic } from "../platform/atomic-file.ts";
import { DEFAULT_LIMITS, MB } from "../core/limits.ts";
import { withLock } from "../platform/lock.ts";
import { distFile, userFolders } from "../platform/paths.ts";
import { sha256 } from "../platform/digest.ts";
import { type Confinement, startDeno } from "./confine.ts";
import { type ConfinedDeno, deathOf } from "./confined-deno.ts";
import { denoBinary } from "./deno.ts";

export type GuestOptions = Pick<Confinement, "memoryLimit" | "denoPath" | "walls">;

const pyodideFolder = dirname(createRequire(import.meta.url).resolve("pyodide/package.json"));
/** Older snapshots may belong to other installs that share the cache. */
const OLDER_SNAPSHOTS_KEPT = 2;
const DRAFT_LIFETIME_MS = 10 * 60_000;

/** Starts one of the programs that load Pyodide. It can read what it loads, and nothing else. */
export function startGuest(
  program: "main" | "snapshot",
  options: GuestOptions,
  snapshot?: string,
): Promise<ConfinedDeno> {
  const pythonFolder = distFile("guest/python");
  const files = { pyodideFolder, pythonFolder, ...(snapshot && { snapshotFile: snapshot }) };
  return startDeno({
    ...options,
    program: distFile(`guest/${program}.js`),
    args: [JSON.stringify({ ...files, pyodideUrl: pathToFileURL(pyodideFolder) })],
    permissions: { read: Object.values(files), revokesRead: true },
  });
}

/** A snapshot fits only the Pyodide, the Deno and the guest code that made it. */
export function snapshotFile(denoPath: string | undefined): string {
  const deno = statSync(denoBinary(denoPath), { throwIfNoEntry: false });
  const name = nameOf(`${denoPath} ${deno?.size} ${denoPath && deno?.mtimeMs}`);
  return join(userFolders().cache, "snapshots", name);
}

/** The one that the build has made and compressed. It fits the bundled Deno, whose version the package pins, on every platform. */
export function shippedSnapshot(): string {
  return distFile(`guest/${nameOf("bundled")}.gz`);
}

function nameOf(deno: string): string {
  const { version } = JSON.parse(readFileSync(join(pyodideFolder, "package.json"), "utf8"));
  const key = sha256(readFileSync(distFile("guest/fingerprint"), "utf8") + version + deno);
  return `${key.slice(0, 24)}.snapshot`;
}

/** Unpacks or builds `file` unless it is there. Of several gateways that start together, one does and the others wait. */
export async function ensureSnapshot(
  file: string,
  options: GuestOptions,
  signal: AbortSignal,
  mayUnpack = true,
): Promise<void> {
  if (existsSync(file)) return;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  await withLock(`${file}.lock`, signal, async () => {
    if (existsSync(file)) return;
    const shipped = mayUnpack && !options.denoPath ? await unpack().catch(() => undefined) : undefined;
    writeFileAtomic(file, shipped ?? (await build(options, signal)));
    prune(file);
  });
}

async function unpack(): Promise<Buffer> {
  const { gunzip } = await import("node:zlib");
  return promisify(gunzip)(readFileSync(shippedSnapshot()), { chunkSize: 33 * MB });
}

async function build(options: GuestOptions, signal: AbortSignal): Promise<Buffer> {
  const { memoryLimit } = DEFAULT_LIMITS;
  const deno = await startGuest("snapshot", { ...options, memoryLimit });
  using _killOnAbort = addAbortListener(signal, () => deno.kill());
  const [content, exit] = await Promise.all([buffer(deno.stdout), deno.exited]);
  if (exit.code !== 0) throw deathOf(exit, memoryLimit);
  return content;
}

function prune(current: string): void {
  const others = readdirSync(dirname(current))
    .filter((name) => !name.startsWith(basename(current)))
    .map((name) => join(dirname(current), name))
    .map((path) => ({ path, madeAtMs: statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .toSorted((a, b) => b.madeAtMs - a.madeAtMs);
  const snapshots = others.filter(({ path }) => path.endsWith(".snapshot"));
  const leftovers = others.filter(
    (file) => !snapshots.includes(file) && Date.now() - file.madeAtMs > DRAFT_LIFETIME_MS,
  );
  for (const { path } of [...snapshots.slice(OLDER_SNAPSHOTS_KEPT), ...leftovers])
    rmSync(path, { force: true });
}
