import type { Log } from "../core/log.ts";
import type { Settings } from "../core/settings.ts";
import type { Root } from "../core/source.ts";

export interface UpstreamOptions {
  settings: Pick<Settings, "startTimeout" | "maxResultSize">;
  /** Values that are masked in errors and kept out of the cache. */
  secrets: readonly string[];
  log: Log;
  roots: () => Promise<Root[]>;
  /** The listing was replaced, or a start failed. */
  onChange: () => void;
}
