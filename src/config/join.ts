import type { Config } from "../core/config.ts";
import { mergeLayers } from "./settings/merge.ts";

/** `base`, with the servers, APIs, entrypoints and restrictions of `more`. What shapes the sandbox stays as in `base`. */
export function joinConfigs(base: Config, more: Config): Config {
  const { tools, policies, readOnly, pinTools, approve, expose, llm, http } = more.settings;
  const layers = [
    approve === "plan" ? { approve } : {},
    base.settings,
    { tools, policies, readOnly, pinTools, expose, llm, http },
  ];
  return {
    servers: [
      ...base.servers,
      ...more.servers.filter(({ name }) => !base.servers.some((own) => own.name === name)),
    ],
    apis: [...(base.apis ?? []), ...(more.apis ?? [])],
    projects: base.projects,
    scripts: base.scripts?.places.length ? base.scripts : more.scripts,
    files: [...base.files, ...more.files],
    problems: [...base.problems, ...more.problems],
    secrets: [...base.secrets, ...more.secrets],
    settings: mergeLayers(layers.map((layer) => ({ layer, isProject: false }))),
  };
}
