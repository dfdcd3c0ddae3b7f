import { existsSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { writeFileAtomic } from "../../platform/atomic-file.ts";
import { causedBy, CodemodeError } from "../../core/errors.ts";
import { attempt, messageOf } from "../../platform/errors.ts";
import { userFolders } from "../../platform/paths.ts";
import { sha256 as hashOf } from "../../platform/digest.ts";
import { ownSchema } from "../../validation/own-schemas.ts";
import type { Downloader } from "./downloader.ts";
import type { Wheel } from "./builds.ts";

/** A new format gets a new folder. */
const FORMAT = "v1";

const HASH_CHARS = 64;

/**
 * Wheels by their hash, and for each requirement the wheels that it came to. Every file is written
 * whole under a name that its content or inputs decide, so gateways share the folder without a lock.
 */
export class PackageCache {
  readonly #folder = join(userFolders().cache, "packages", FORMAT);
  readonly #downloader: Downloader;

  constructor(downloader: Downloader) {
    this.#downloader = downloader;
  }

  /** A wheel's bytes, fetched where the cache lacks them or has them damaged. */
  async wheel({ url, sha256 }: Pick<Wheel, "url" | "sha256">): Promise<Uint8Array> {
    const cached = await this.read(sha256);
    if (cached) return cached;
    const { bytes } = await this.#downloader.get(url);
    const { host, pathname } = new URL(url);
    return this.add(bytes, sha256, `${pathname.split("/").at(-1)} from ${host}`);
  }

  async read(sha256: string): Promise<Uint8Array | undefined> {
    const bytes = await readFile(this.#wheelFile(sha256)).catch(() => undefined);
    return bytes && hashOf(bytes) === sha256 ? bytes : undefined;
  }

  add(bytes: Uint8Array, sha256: string, label: string): Uint8Array {
    if (hashOf(bytes) !== sha256)
      throw new CodemodeError("validation", `${label} does not match its SHA-256 hash.`);
    this.#write(this.#wheelFile(sha256), bytes);
    return bytes;
  }

  /** The wheels that were saved under `key`, if all are still here. */
  resolution(key: string): Wheel[] | undefined {
    const wheels: Wheel[] = attempt(() => JSON.parse(readFileSync(this.#resolutionFile(key), "utf8"))) ?? [];
    if (ownSchema("sandbox/packages.json", "#/$defs/resolved")({ wheels }).length > 0) return undefined;
    const isWhole = wheels.length > 0 && wheels.every(({ sha256 }) => existsSync(this.#wheelFile(sha256)));
    return isWhole ? wheels : undefined;
  }

  saveResolution(key: string, wheels: Wheel[]): void {
    this.#write(this.#resolutionFile(key), JSON.stringify(wheels));
  }

  /** The file starts with the hash of the rest, so that a damaged one counts as missing. */
  async compiled(key: string): Promise<Uint8Array | undefined> {
    const file = await readFile(join(this.#folder, "compiled", key)).catch(() => Buffer.alloc(0));
    const bytes = file.subarray(HASH_CHARS);
    return file.toString("ascii", 0, HASH_CHARS) === hashOf(bytes) ? bytes : undefined;
  }

  saveCompiled(key: string, bytes: Uint8Array): void {
    this.#write(join(this.#folder, "compiled", key), Buffer.concat([Buffer.from(hashOf(bytes)), bytes]));
  }

  #wheelFile(sha256: string): string {
    return join(this.#folder, "wheels", sha256);
  }

  #resolutionFile(key: string): string {
    return join(this.#folder, "resolutions", `${hashOf(key)}.json`);
  }

  #write(file: string, content: string | Uint8Array): void {
    try {
      writeFileAtomic(file, content);
    } catch (cause) {
      const message = `The package cache cannot be written (${messageOf(cause)}).`;
      throw causedBy(cause, "config", message);
    }
  }
}
