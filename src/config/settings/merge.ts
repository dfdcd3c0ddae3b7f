import { DEFAULT_SETTINGS, type Settings } from "../../core/settings.ts";
import type { Layer } from "./layer.ts";
import type { Config } from "../../core/config.ts";

export interface RankedLayer {
  layer: Layer;
  isProject: boolean;
}

/** The first layer wins. Lists add up and maps merge by key; no layer can lift another's restrictions. */
export function mergeLayers(ranked: RankedLayer[]): Settings {
  const merged = ranked.reduceRight(
    (under, { layer }) => onTop(layer, under),
    structuredClone(DEFAULT_SETTINGS),
  );
  // A project must not switch off or shorten the record that its user keeps.
  for (const key of ["audit", "auditRetention", "maxAuditSize"] as const) {
    const users = ranked.find(({ layer, isProject }) => !isProject && layer[key] !== undefined);
    if (users) Object.assign(merged, { [key]: users.layer[key] });
  }
  // Neither a project nor the file that `init` wrote may open a browser if the user has turned that off.
  if (ranked.some(({ layer }) => layer.openApprovals === false)) merged.openApprovals = false;
  return merged;
}

function onTop(layer: Layer, under: Settings): Settings {
  const mounts = layer.mounts ?? [];
  return {
    ...under,
    ...layer,
    files: union(layer.files, under.files),
    mounts: [...mounts, ...under.mounts.filter(({ name }) => !mounts.some((mount) => mount.name === name))],
    allowNet: allowNetOnTop(layer.allowNet, under.allowNet),
    packages: union(layer.packages, under.packages),
    ...(layer.expose && { expose: union(layer.expose, under.expose ?? []) }),
    env: { ...under.env, ...layer.env },
    globals: { ...under.globals, ...layer.globals },
    tools: { ...under.tools, ...layer.tools },
    policies: [...(layer.policies ?? []), ...under.policies],
    readOnly: under.readOnly || layer.readOnly === true,
    pinTools: under.pinTools || layer.pinTools === true,
    http: {
      ...under.http,
      ...layer.http,
      tokens: { ...under.http.tokens, ...layer.http?.tokens },
      allowedHosts: union(layer.http?.allowedHosts, under.http.allowedHosts),
      allowedOrigins: union(layer.http?.allowedOrigins, under.http.allowedOrigins),
    },
  };
}

function allowNetOnTop(given: Layer["allowNet"], under: Settings["allowNet"]): Settings["allowNet"] {
  if (given === undefined) return under;
  if (typeof given === "boolean") return given || [];
  return under === true ? given : union(given, under);
}

function union(first: string[] | undefined, second: string[]): string[] {
  return [...new Set([...(first ?? []), ...second])];
}

/** `base`, with the servers, APIs, entrypoints and restrictions of `more`. What shapes the sandbox stays as in `base`. */
export function joinConfigs(base: Config, more: Config): Config {
  const { tools, policies, readOnly, readOnlySource, pinTools, approve, http, openApprovals } = more.settings;
  const { expose = more.settings.expose, llm = more.settings.llm } = base.settings;
  const layers = [
    approve === "plan" ? { approve } : {},
    base.settings,
    openApprovals === undefined ? {} : { openApprovals },
    { tools, policies, readOnly, readOnlySource, pinTools, http },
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
    barred: [...(base.barred ?? []), ...(more.barred ?? [])],
    heldNames: [...(base.heldNames ?? []), ...(more.heldNames ?? [])],
    secrets: [...base.secrets, ...more.secrets],
    secretFiles: [...(base.secretFiles ?? []), ...(more.secretFiles ?? [])],
    settings: { ...mergeLayers(layers.map((layer) => ({ layer, isProject: false }))), expose, llm },
  };
}
