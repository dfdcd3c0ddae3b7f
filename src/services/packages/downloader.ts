import { unescape } from "node:querystring";
import { causedBy, CodemodeError, configError, limitError } from "../../core/errors.ts";
import { rootCause } from "../../platform/errors.ts";
import { proxiedFetch } from "../../platform/fetch.ts";
import { readAll } from "../../platform/buffers.ts";
import { MB } from "../../core/limits.ts";

export interface Download {
  /** Where the redirects ended. */
  url: string;
  contentType: string;
  bytes: Uint8Array;
}

/** How long a server may stay silent. */
const STALL_MS = 30_000;

/** Fetches from indexes and mirrors, and never shows their passwords to a sandbox. */
export class Downloader {
  readonly #authorizations = new Map<string, string>();
  readonly #maxResultSize: number;
  readonly #signal: AbortSignal;

  constructor(maxResultSize: number, signal: AbortSignal) {
    this.#maxResultSize = maxResultSize;
    this.#signal = signal;
  }

  /** Gives `address` without its credentials, which from now on go with requests to its origin. */
  adopt(address: string, source: string): string {
    const url = URL.canParse(address) ? new URL(address) : undefined;
    if (url?.protocol !== "http:" && url?.protocol !== "https:") {
      throw configError(`${source} must be an http or https URL.`);
    }
    if (url.username || url.password) {
      const credentials = Buffer.from(unescape(`${url.username}:${url.password}`));
      this.#authorizations.set(url.origin, `Basic ${credentials.toString("base64")}`);
    }
    return (url.origin + url.pathname).replace(/\/+$/, "");
  }

  /** Errors name only the host, since scripts read them and some indexes put a token in the path. */
  async get(url: string, accept = "*/*"): Promise<Download> {
    const { origin, host } = new URL(url);
    const authorization = this.#authorizations.get(origin);
    const stall = new AbortController();
    const timer = setTimeout(() => stall.abort(new Error(`no answer in ${STALL_MS / 1000} s`)), STALL_MS);
    try {
      const response = await proxiedFetch(url, {
        headers: { accept, ...(authorization && { authorization }) },
        signal: AbortSignal.any([this.#signal, stall.signal]),
      });
      const { ok, status, headers, body } = response;
      if (!ok) throw new CodemodeError("os", `${host} answered with status ${status}.`, { status });
      const bytes = await readAll(body, (size) => {
        timer.refresh();
        if (size > this.#maxResultSize * MB)
          throw limitError("maxResultSize", `A file from ${host} is larger than ${this.#maxResultSize} MB`);
      });
      return { url: response.url, contentType: headers.get("content-type") ?? "", bytes };
    } catch (error) {
      if (error instanceof CodemodeError) throw error;
      throw causedBy(error, "os", `${host} could not be reached (${rootCause(error).message}).`);
    } finally {
      clearTimeout(timer);
      // Frees the connection of a body that was not read.
      stall.abort();
    }
  }
}
