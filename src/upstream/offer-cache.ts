import { createHash } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../core/atomic-file.ts";
import type { ServerConfig } from "../core/config.ts";
import { messageOf } from "../core/errors.ts";
import { isObject, parseJson, stringifyJson } from "../core/json.ts";
import { userFolders } from "../core/paths.ts";
import { masker } from "../core/text.ts";
import type { Offer } from "./offer.ts";
import type { UpstreamOptions } from "./options.ts";

const VERSION = 1;

/** A server's last offer, on disk, so that its tools are known before it is started. */
export class OfferCache {
  readonly #path: string;
  readonly #options: UpstreamOptions;

  constructor({ name, file, transport }: ServerConfig, options: UpstreamOptions) {
    const key = createHash("sha256").update(stringifyJson({ name, file, transport })).digest("hex");
    this.#path = join(userFolders().cache, "listings", `${key}.json`);
    this.#options = options;
  }

  /** A file that is missing, damaged or of another version is as good as none. */
  read(): Offer | undefined {
    try {
      const stored = parseJson(readFileSync(this.#path, "utf8"));
      return isObject(stored) && stored.version === VERSION && isOffer(stored.offer)
        ? stored.offer
        : undefined;
    } catch {
      return undefined;
    }
  }

  write(offer: Offer): void {
    try {
      const text = stringifyJson({ version: VERSION, offer });
      // Masking could change a default that is later sent, so an offer that quotes a secret is not kept.
      if (masker(this.#options.secrets)(text) === text) writeFileAtomic(this.#path, text);
      else rmSync(this.#path, { force: true });
    } catch (error) {
      this.#options.log("debug", `A server's tools could not be cached: ${messageOf(error)}`);
    }
  }
}

function isOffer(value: unknown): value is Offer {
  return (
    isObject(value) && [value.tools, value.prompts].every((all) => Array.isArray(all) && all.every(isObject))
  );
}
