import { isDeepStrictEqual } from "node:util";
import type { Config } from "../core/config.ts";
import { DEFAULT_SETTINGS, type Settings } from "../core/settings.ts";

/** `base`, with the servers, APIs, entrypoints and restrictions of `more`. What shapes the sandbox stays as in `base`. */
export function joinConfigs(base: Config, more: Config): Config {
  const [ours, theirs] = [base.settings, more.settings];
  return {
    servers: [
      ...base.servers,
      ...more.servers.filter(({ name }) => !base.servers.some((own) => own.name === name)),
    ],
    apis: [...(base.apis ?? []), ...(more.apis ?? [])],
    scripts: base.scripts?.places.length ? base.scripts : more.scripts,
    files: [...base.files, ...more.files],
    problems: [...base.problems, ...more.problems],
    secrets: [...base.secrets, ...more.secrets],
    settings: {
      ...ours,
      tools: { ...theirs.tools, ...ours.tools },
      policies: [...ours.policies, ...theirs.policies],
      readOnly: ours.readOnly || theirs.readOnly,
      approve: ours.approve === "plan" ? "plan" : theirs.approve,
      pinTools: ours.pinTools || theirs.pinTools,
      expose: ours.expose ?? theirs.expose,
      llm: ours.llm ?? theirs.llm,
      http: joinHttp(ours.http, theirs.http),
    },
  };
}

/** A door must never be more open than either config asks for. */
function joinHttp(ours: Settings["http"], theirs: Settings["http"]): Settings["http"] {
  if (isDeepStrictEqual(theirs, DEFAULT_SETTINGS.http)) return ours;
  return {
    ...theirs,
    ...ours,
    tokens: { ...theirs.tokens, ...ours.tokens },
    allowedHosts: [...ours.allowedHosts, ...theirs.allowedHosts],
    allowedOrigins: [...ours.allowedOrigins, ...theirs.allowedOrigins],
    policies: { ...ours.policies, ...theirs.policies },
  };
}
