import { isDeepStrictEqual } from "node:util";
import type { Config, ConfigProblem } from "../core/config.ts";
import { messageOf } from "../platform/errors.ts";
import { trustFolder } from "../state/trust.ts";
import { stampOf } from "../platform/disk.ts";
import { loadConfig, type LoadOptions } from "./load.ts";
import { placesFor } from "./places.ts";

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
  let lastGood = current;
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

  async function reload(): Promise<Config> {
    try {
      const next = await loadConfig(options);
      const breakage = next.problems.find(
        ({ file }) => stateIn(next, file) === "broken" && stateIn(lastGood, file) === "loaded",
      );
      if (breakage) return keptWith(lastGood, breakage);
      lastGood = next;
      return next;
    } catch (error) {
      return keptWith(lastGood, { message: messageOf(error) });
    }
  }

  return () => {
    clearTimeout(timer);
    timer = undefined;
  };
}

function keptWith(config: Config, { message, file }: ConfigProblem): Config {
  const problem = { message: `The last working config stays in use until this is fixed: ${message}`, file };
  return { ...config, problems: [...config.problems, problem] };
}

function stateIn(config: Config, path: string | undefined): string | undefined {
  return config.files.find((file) => file.path === path)?.state;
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
