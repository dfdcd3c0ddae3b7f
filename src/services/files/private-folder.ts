import { randomBytes } from "node:crypto";
import { mkdirSync, utimesSync } from "node:fs";
import { readdir, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { FIXED_LIMITS } from "../../core/limits.ts";
import { userFolders } from "../../platform/paths.ts";

const DAY_MS = 24 * 60 * 60 * 1000;

/** A folder in our state that outlives its gateway, since replies have shown its files' paths. */
export class PrivateFolder {
  readonly path = join(userFolders().state, "workspaces", randomBytes(6).toString("hex"));
  #sweep: Promise<void> | undefined;

  /** Makes the folder, or keeps it from counting as old. */
  use(): void {
    mkdirSync(this.path, { recursive: true, mode: 0o700 });
    utimesSync(this.path, new Date(), new Date());
    // What cannot be removed now is tried again by the next gateway.
    this.#sweep ??= removeOldFolders(dirname(this.path)).catch(() => {});
  }

  async close(): Promise<void> {
    await this.#sweep;
  }
}

async function removeOldFolders(parent: string): Promise<void> {
  const oldestMs = Date.now() - FIXED_LIMITS.workspaceKeepDays * DAY_MS;
  const removeIfOld = async (folder: string): Promise<void> => {
    if ((await stat(folder)).mtimeMs < oldestMs) await rm(folder, { recursive: true, force: true });
  };
  await Promise.allSettled((await readdir(parent)).map((name) => removeIfOld(join(parent, name))));
}
