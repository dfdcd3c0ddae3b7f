import { isDeepStrictEqual } from "node:util";
import type { ServerConfig } from "../core/config.ts";
import type { UpstreamOptions } from "./options.ts";
import { Upstream } from "./upstream.ts";

/** The upstreams of a config that may be edited. One whose entry is unchanged keeps its connection. */
export class Fleet {
  #members: { entry: ServerConfig; upstream: Upstream }[] = [];
  readonly #leaving = new Set<Promise<void>>();

  get upstreams(): Upstream[] {
    return this.#members.map(({ upstream }) => upstream);
  }

  update(entries: readonly ServerConfig[], options: UpstreamOptions): void {
    const before = new Map(this.#members.map((member) => [member.entry.name, member]));
    this.#members = entries.map((entry) => {
      const kept = before.get(entry.name);
      if (!kept || !isDeepStrictEqual(kept.entry, entry))
        return { entry, upstream: new Upstream(entry, options) };
      before.delete(entry.name);
      return kept;
    });
    for (const { upstream } of before.values()) this.#dismiss(upstream);
  }

  async close(): Promise<void> {
    for (const { upstream } of this.#members.splice(0)) this.#dismiss(upstream);
    await this.settled();
  }

  /** Resolves when those that were dismissed have ended. */
  async settled(): Promise<void> {
    await Promise.all(this.#leaving);
  }

  #dismiss(upstream: Upstream): void {
    const leaving: Promise<void> = upstream.close().finally(() => this.#leaving.delete(leaving));
    this.#leaving.add(leaving);
  }
}
