import { existsSync } from "node:fs";
import { loadConfig } from "../../config/load.ts";
import type { Config } from "../../core/config.ts";
import { messageOf } from "../../platform/errors.ts";
import { findIn, type Found, type Look, RunStore, sqliteFile } from "../../ledger/store.ts";
import { type ConfigFlags, configOptions } from "./config-flags.ts";
import { tell } from "./terminal.ts";

export const RECENT_RUNS = 50;

/** All the stores in which a gateway of this user may keep runs, for a command that runs nothing itself. */
export class Stores implements AsyncDisposable {
  readonly config: Config;
  readonly all: RunStore[];

  /** With `staysOpen`, the SQLite store counts even if no gateway has made it yet. */
  constructor(config: Config, staysOpen = false) {
    const { settings } = config;
    const open = (url?: string): RunStore => new RunStore(url, () => settings);
    this.config = config;
    this.all = [
      ...(settings.store && settings.store !== "memory" ? [open(settings.store)] : []),
      ...(existsSync(sqliteFile()) || (staysOpen && !settings.store && settings.audit) ? [open()] : []),
    ];
  }

  static async open(flags: ConfigFlags): Promise<Stores> {
    return new Stores(await loadConfig(configOptions(flags)));
  }

  /** What `look` finds in each store. A store that fails is reported, and the others still answer. */
  find<Item>(look: Look<Item>): Promise<Found<Item>[]> {
    return findIn<Item>(this.all, async (store) => {
      const items = await look(store).catch((error: unknown) => {
        tell(`codemode: ${messageOf(error)}`);
        process.exitCode = 1;
        return [];
      });
      store.takeNotices().forEach(tell);
      return items;
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.all.map((store) => store.close()));
  }
}
