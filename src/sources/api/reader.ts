// Reads the files and URLs that make up a description, and can tell later whether any has changed.
import { readFileSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { decode } from "../../platform/decode.ts";
import { realLocation, stampOf } from "../../platform/disk.ts";
import { FIXED_LIMITS, MB } from "../../core/limits.ts";
import type { Settings } from "../../core/settings.ts";
import { clip } from "../../platform/text.ts";
import { fold, isWithin } from "../../services/files/host-paths.ts";
import { sha256 } from "../../platform/digest.ts";
import { DeliveryError } from "../delivery-error.ts";
import { hasFailed } from "./answer.ts";
import type { ApiClient, Deadline } from "./client.ts";
import { requireNoCloser } from "./distance.ts";

const { descriptionBytes, descriptionFiles } = FIXED_LIMITS;

export interface Stamp {
  /** Left out for the entry's own address, which may hold a secret. */
  location?: string;
  /** What was posted to get it. */
  body?: string;
  isRemote: boolean;
  version: string;
  etag?: string;
}

interface Reading extends Stamp {
  /** Missing where the server has said that nothing changed. */
  bytes?: Buffer;
}

export class Reader {
  readonly root: URL;
  readonly stamps: Stamp[] = [];
  /** Set once something could not be read. What was compiled without it must not be cached. */
  isPartial = false;
  readonly #client: ApiClient;
  readonly #deadline: Deadline;
  /** What a check has already fetched, so that compiling need not fetch it again. */
  readonly #fetched = new Map<string | undefined, Reading>();
  #bytes = 0;

  constructor(client: ApiClient, signal: AbortSignal, waitMs = 10_000) {
    this.root = new URL(client.api.description ?? client.api.transport.url);
    this.#client = client;
    this.#deadline = { signal, endsInMs: () => waitMs };
  }

  /** The text at `location`, which is the entry's own description unless given. */
  async text(location?: string, body?: string): Promise<string> {
    try {
      if (this.stamps.length >= descriptionFiles)
        throw new Error(`it has more than ${descriptionFiles} files`);
      const { bytes = Buffer.of(), ...stamp } =
        this.#fetched.get(location) ?? (await this.#read({ location, body }));
      if ((this.#bytes += bytes.length) > descriptionBytes) throw tooLarge();
      this.stamps.push(stamp);
      return decode(bytes).text;
    } catch (error) {
      this.isPartial = true;
      throw error;
    }
  }

  /** Forgets what has been read, before the description is asked for in another way. */
  startOver(): void {
    this.stamps.length = 0;
    this.#fetched.clear();
    this.isPartial = false;
  }

  async isUnchanged(stamps: Stamp[]): Promise<boolean> {
    for (const stamp of stamps) {
      if (!stamp.isRemote && stampOf(fileURLToPath(stamp.location ?? this.root)) !== stamp.version)
        return false;
      if (!stamp.isRemote) continue;
      const now = await this.#read(stamp);
      if (now.version === stamp.version) continue;
      this.#fetched.set(stamp.location, now);
      return false;
    }
    return true;
  }

  async #read(known: Partial<Stamp>): Promise<Reading> {
    const { location, body, etag } = known;
    const url = new URL(location ?? this.root);
    if (url.protocol === "file:" && this.root.protocol === "file:") {
      const path = fileURLToPath(url);
      if (location !== undefined) requireOutOfReach(path, this.#client.context.config().settings);
      const stats = statSync(url);
      if (!stats.isFile()) throw new Error(`${path} is not a file`);
      if (stats.size > descriptionBytes) throw tooLarge();
      return { location, isRemote: false, version: stampOf(path), bytes: readFileSync(url) };
    }
    if (!/^https?:$/.test(url.protocol)) throw new Error("a description from the web cannot refer to a file");
    await requireNoCloser(this.root, url);
    const { baseUrl } = this.#client.api;
    const headers = {
      accept: "application/json, */*;q=0.8",
      ...(body && { "content-type": "application/json" }),
      ...(etag && { "if-none-match": etag }),
    };
    const request = { method: body ? "POST" : "GET", url, headers, body, maxBytes: descriptionBytes };
    // Until it has been read, nobody knows whether the description's origin is the API's.
    const isAnonymous = baseUrl === undefined;
    const answer = await this.#client.send({ ...request, isRead: true, isAnonymous }, this.#deadline);
    if (answer.status === 304 && known.version) return known as Stamp;
    if (!hasFailed(answer)) {
      const tag = body ? undefined : (answer.headers.get("etag") ?? undefined);
      return { location, body, isRemote: true, version: sha256(answer.body), etag: tag, bytes: answer.body };
    }
    const isRefused = answer.status === 401 || answer.status === 403;
    const needsBase = isRefused && !baseUrl && 'gets credentials only once its entry has a "baseUrl"';
    const said = clip(this.#client.mask(answer.body.toString().trim()), 200);
    const reason = `${url.host} answered with HTTP ${answer.status}${/^[{\w]/.test(said) ? ` (${said})` : ""}`;
    const advice = needsBase || answer.advice;
    const step = advice ? `It ${advice}` : "Check the address in its entry";
    const fault = { mayHaveRun: false, status: answer.status };
    throw new DeliveryError(`has a description that cannot be fetched: ${reason}. ${step}`, fault);
  }
}

/**
 * A script that rewrote part of a description could make an allowed tool send any request. The entry's own file is
 * protected as a config file is, but the files that it refers to are not known until it is read.
 */
function requireOutOfReach(path: string, { mounts, outputDir, readOnly }: Settings): void {
  const writable = mounts.flatMap((mount) => (mount.mode === "rw" ? mount.path : [])).concat(outputDir ?? []);
  const holdsIt = (root: string): boolean =>
    isWithin(fold(root), fold(path), "/") ||
    isWithin(fold(realLocation(root)), fold(realLocation(path)), "/");
  const folder = writable.find(holdsIt);
  if (folder !== undefined && !readOnly)
    throw new Error(
      `scripts can write to ${folder}, which holds that file. Move the description out of it, or join its files into one`,
    );
}

function tooLarge(): Error {
  return new Error(`it is larger than ${descriptionBytes / MB} MB`);
}
