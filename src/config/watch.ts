import { isDeepStrictEqual } from "node:util";
import type { Config } from "../core/config.ts";
import { trustFolder } from "../state/trust.ts";
import { stampOf } from "../platform/disk.ts";
import type { LoadOptions } from "./load.ts";
import { placesFor } from "./places.ts";
import { reloader } from "./reload.ts";

const POLL_MS = 400;

/**
 * Calls `onChange` whenever an edit to the files changes the config, until the function that it returns is
 * called. It polls, which also sees files in folders that do not exist yet, and saves made by renaming.
 */
export function watchConfig(
  options: LoadOptions,
  current: Config,
  onChange: (config: Config) => void,
): () => void {
  const reload = reloader(options, current);
  let announced = current;
  // Unknown at first, so that an edit between the load and this call is not missed.
  let loadedStamp: string | undefined;
  let previousStamp: string | undefined;
  let timer: NodeJS.Timeout | undefined = setTimeout(() => void poll(), POLL_MS).unref();

  async function poll(): Promise<void> {
    const stamp = await stampOfFiles(options, announced);
    // An editor may empty a file before it writes it, so a change is loaded only after two polls agree.
    const isSettled = stamp === previousStamp;
    previousStamp = stamp;
    if (isSettled && stamp !== loadedStamp) {
      loadedStamp = stamp;
      const next = await reload();
      if (timer && !isDeepStrictEqual(next, announced)) {
        announced = next;
        onChange(next);
      }
    }
    timer?.refresh();
  }

  return () => {
    clearTimeout(timer);
    timer = undefined;
  };
}

async function stampOfFiles(options: LoadOptions, config: Config): Promise<string> {
  const places = await placesFor(options).catch(() => []);
  const paths = new Set([
    trustFolder(),
    ...(config.watched ?? []),
    ...[...places, ...config.files].map(({ path }) => path),
  ]);
  return [...paths].map((path) => `${path} ${stampOf(path)}`).join("\n");
}
