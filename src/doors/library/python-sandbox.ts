import { randomUUID } from "node:crypto";
import { configFrom } from "../../config/load.ts";
import type { WrittenSettings } from "../../config/settings/layer.ts";
import { Gateway } from "../../gateway/gateway.ts";
import { configError } from "../../core/errors.ts";
import { missingInputs } from "../../services/files/missing.ts";
import { splitTools, type ToolOptions } from "./tools.ts";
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
  const config = await configFrom(
    { codemode: { store: "memory", scripts: [], ...settings, tools: entrypoints } },
    process.cwd(),
  );
  // It has no log, so a wrong mount, file or host is an error now, before a script comes to use it.
  (await import("../../services/network/access.ts")).parseRules(config.settings.allowNet);
  const [missing] = missingInputs(config.settings);
  if (missing) throw configError(missing);
  // It belongs to no project, so its workspace is its own.
  const projects = [`sandbox-${randomUUID().slice(0, 13)}`];
  return new Gateway({ ...config, projects }, { given: { functions, proxies: proxyTools } });
}
