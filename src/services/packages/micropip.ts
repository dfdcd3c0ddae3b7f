// micropip resolves packages but cannot fetch itself, so its wheel is pinned here and fetched directly.
import { execFile } from "node:child_process";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { configError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import type { PackageCache } from "./cache.ts";
import type { Downloader } from "./downloader.ts";
import { DEFAULT_INDEX } from "./pip-config.ts";
import type { Wheel } from "./builds.ts";

/** The version that Pyodide builds too. The hash is that of the wheel on indexes. */
export const MICROPIP = {
  version: "0.11.1",
  sha256: "768de165adb8e66906039d8fec4127a57f522dfdf8e6fbff877a4616941ecfd3",
};

const FILE_NAME = `micropip-${MICROPIP.version}-py3-none-any.whl`;

export interface MicropipSources {
  indexes: string[];
  /** Pyodide's own build of it. */
  build: Wheel;
  downloader: Downloader;
  cache: PackageCache;
  signal: AbortSignal;
}

export async function micropipWheel(sources: MicropipSources): Promise<Uint8Array> {
  const { indexes, build, cache } = sources;
  const cached = (await cache.read(MICROPIP.sha256)) ?? (await cache.read(build.sha256));
  if (cached) return cached;
  const attempts = [
    ...indexes.filter((index) => index !== DEFAULT_INDEX).map((index) => () => fromIndex(index, sources)),
    () => cache.wheel(build),
    // Until micropip is here, only pip knows where the default index is.
    ...(indexes.includes(DEFAULT_INDEX) ? [() => fromPip(sources)] : []),
  ];
  const problems: string[] = [];
  for (const attempt of attempts) {
    try {
      return await attempt();
    } catch (error) {
      problems.push(messageOf(error));
    }
  }
  throw configError(
    `The resolver, micropip ${MICROPIP.version}, could not be fetched. ${problems.join(" ")} ` +
      `Set "packageIndex" or "pyodideMirror" to a source that has it.`,
  );
}

async function fromIndex(index: string, { downloader, cache }: MicropipSources): Promise<Uint8Array> {
  const page = await downloader.get(`${index}/micropip/`, "text/html, */*;q=0.1");
  const text = new TextDecoder().decode(page.bytes);
  const link = [...text.matchAll(/(?:href=|"url":\s*)["']([^"']+)/g)]
    .map(([, url = ""]) => url.replaceAll("&amp;", "&"))
    .find((url) => url.includes(FILE_NAME));
  if (!link) throw new Error(`${new URL(index).host} does not have that version.`);
  return cache.wheel({ url: new URL(link, page.url).href, sha256: MICROPIP.sha256 });
}

async function fromPip({ cache, signal }: MicropipSources): Promise<Uint8Array> {
  // Python imports from its working directory, so it gets an empty one.
  const cwd = await mkdtemp(join(tmpdir(), "codemode-pip-"));
  const python = process.platform === "win32" ? "py" : "python3";
  const download = ["-m", "pip", "download", "--no-input", "--no-deps", "--only-binary=:all:", "--dest=."];
  try {
    const args = [...download, "--python-version=3.14", `micropip==${MICROPIP.version}`];
    await promisify(execFile)(python, args, { cwd, signal }).catch((cause: unknown) => {
      throw new Error("pip is missing or could not fetch it.", { cause });
    });
    return cache.add(await readFile(join(cwd, FILE_NAME)), MICROPIP.sha256, FILE_NAME);
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}
