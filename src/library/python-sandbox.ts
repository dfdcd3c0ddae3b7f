import { configFrom } from "../config/load.ts";
import type { WrittenSettings } from "../config/settings/written.ts";
import { checkReach, Gateway } from "../gateway.ts";
import { hostSources, splitTools, type ToolOptions } from "./host-tools.ts";
import { Runner, type RunnerOptions } from "./runner.ts";

export interface PythonSandboxOptions extends Omit<WrittenSettings, "tools">, RunnerOptions, ToolOptions {}

/** A confined Python with your functions in it. It reads no config file; its paths start from the working directory. */
export class PythonSandbox extends Runner {
  constructor(options: PythonSandboxOptions = {}) {
    super(open(options), options);
  }
}

async function open(options: PythonSandboxOptions): Promise<Gateway> {
  const { log: _log, ask: _ask, tools, proxyTools, ...settings } = options;
  const { functions, entrypoints } = splitTools(tools);
  const config = await configFrom({ codemode: { ...settings, tools: entrypoints } }, process.cwd());
  // It has no log in which a mistake could show.
  await checkReach(config.settings);
  const sources = hostSources(functions, proxyTools);
  const gateway = new Gateway(config);
  gateway.attach({ sources });
  return gateway;
}
