import { basename } from "node:path";
import { CodemodeError } from "../../core/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import { type JsonObject, mapValues } from "../../platform/json.ts";
import { DEFAULT_LIMITS } from "../../core/limits.ts";
import {
  type EntrypointTool,
  httpSecrets,
  type HttpSettings,
  type Mount,
  type PolicyRules,
  type Settings,
} from "../../core/settings.ts";
import { absolutePath, expandValues, type Scope } from "../variables.ts";

/** `init` once wrote this key into users' files. What it switched on now always holds, so it is passed over. */
export const RETIRED_SETTING = "netFollowsPolicy";

/** The settings of one file, or of the flags, in their normal form. */
export type Layer = Partial<Omit<Settings, "http" | "allowNet">> & {
  allowNet?: boolean | string[];
  http?: Partial<HttpSettings>;
};

/** A folder, or a folder with its mode. */
export type WrittenMount = string | (Pick<Mount, "path"> & Partial<Mount>);

/** Values by name, or the names of the gateway's own variables to pass on. */
type WrittenEnvironment = Record<string, string | number | boolean> | string[];

export interface WrittenTool {
  entrypoint: string;
  description?: string;
  warm?: boolean;
  capabilities?: { write?: boolean; net?: boolean | string[]; env?: WrittenEnvironment };
}

type WrittenPolicy = Partial<Omit<PolicyRules, "host">>;

/** Settings as users write them. schemas/settings.json describes each. */
export interface WrittenSettings extends Partial<
  Omit<Settings, "mounts" | "allowNet" | "env" | "tools" | "policies" | "readOnlySource" | "http">
> {
  $schema?: string;
  /** HTTP APIs by name, as docs/apis.md describes them. */
  apis?: Record<string, object>;
  mounts?: Record<string, WrittenMount> | WrittenMount[];
  allowNet?: boolean | string[];
  env?: WrittenEnvironment;
  tools?: Record<string, string | WrittenTool>;
  policy?: WrittenPolicy;
  http?: Partial<HttpSettings> & { policies?: Record<string, WrittenPolicy> };
}

/** `source` names the file, for errors. */
export async function layerOf(written: object, source: string, scope: Scope): Promise<Layer> {
  const given = withoutUndefined({ ...written, [RETIRED_SETTING]: undefined });
  // Most starts have no settings, and need no validator.
  if (Object.keys(given).length === 0) return {};
  try {
    return normalised(await checked(withNumericLimits(expandValues(given, "", scope))), scope, source);
  } catch (cause) {
    const message = `Bad settings in ${source}: ${messageOf(cause)}`;
    const outline = cause instanceof CodemodeError ? cause.details.outline : undefined;
    const forCallers = `Bad settings in ${source}${typeof outline === "string" ? `: ${outline}` : "."}`;
    throw new CodemodeError("config", message, { inSettings: true, forCallers }, { cause });
  }
}

/** A limit that comes from a variable arrives as text, so it is converted to a number here. */
function withNumericLimits(settings: JsonObject): JsonObject {
  return mapValues(settings, (value, key) =>
    (key in DEFAULT_LIMITS || key === "auditRetention") &&
    typeof value === "string" &&
    /^\d+(\.\d+)?$/.test(value)
      ? Number(value)
      : value,
  );
}

async function checked(settings: unknown): Promise<WrittenSettings> {
  const { ownSchema } = await import("../../validation/own-schemas.ts");
  const problems = ownSchema("settings.json")(settings);
  if (problems.length === 0) return settings as WrittenSettings;
  throw (await import("./faults.ts")).settingsFault(problems);
}

function normalised(written: WrittenSettings, scope: Scope, source: string): Layer {
  const {
    $schema: _,
    apis: _apis,
    outputDir,
    files,
    mounts,
    env,
    denoPath,
    tools,
    policy,
    http: { policies: callers = {}, ...http } = {},
    llm,
    ...plain
  } = written;
  const absolute = (path: string): string => absolutePath(path, scope.folder);
  for (const token of [llm?.apiKey, ...httpSecrets(http)]) scope.findings.secret("token", token ?? "");
  for (const url of [plain.packageIndex, plain.pyodideMirror, plain.store, llm?.baseUrl])
    scope.findings.secret("", url ?? "");
  return withoutUndefined({
    ...plain,
    outputDir: outputDir && absolute(outputDir),
    files: files?.map(absolute),
    scripts: plain.scripts?.map(absolute),
    mounts: mounts && mountsOf(mounts, scope.folder),
    env: env && environmentOf(env, scope),
    denoPath: denoPath && /[\\/]/.test(denoPath) ? absolute(denoPath) : denoPath,
    tools: tools && mapValues(tools, (tool, name) => toolOf(name, tool, scope)),
    policies: [
      ...(policy ? [rulesOf(policy, source)] : []),
      ...Object.entries(callers).map(([caller, rules]) => ({ ...rulesOf(rules, source), caller })),
    ],
    readOnlySource: plain.readOnly ? source : undefined,
    http: withoutUndefined(http),
    llm: llm && { ...llm, apiKey: llm.apiKey || undefined },
  });
}

function rulesOf({ deny = [], ask = [], allow = [], ...flags }: WrittenPolicy, source: string): PolicyRules {
  return { deny, ask, allow, ...flags, source };
}

function mountsOf(written: NonNullable<WrittenSettings["mounts"]>, folder: string): Mount[] {
  const named: [string | undefined, WrittenMount][] = Array.isArray(written)
    ? written.map((mount) => [undefined, mount])
    : Object.entries(written);
  const mounts = named.map(([key, mount]): Mount => {
    const given: Exclude<WrittenMount, string> = typeof mount === "string" ? { path: mount } : mount;
    const path = absolutePath(given.path, folder);
    return { name: key ?? given.name ?? basename(path), path, mode: given.mode ?? "ro" };
  });
  for (const mount of mounts) {
    if (/^\.{0,2}$|[\\/\0]/.test(mount.name)) {
      throw new Error(`"${mount.name}" cannot name the mount of ${mount.path}. Give it a plain folder name.`);
    }
    if (mounts.some((other) => other !== mount && other.name === mount.name)) {
      throw new Error(`two mounts would be /mnt/${mount.name}. Give each a name of its own.`);
    }
  }
  return mounts;
}

/** A name that the gateway's environment lacks is left out. */
function environmentOf(written: WrittenEnvironment, scope: Scope): Record<string, string> {
  const pairs = Array.isArray(written)
    ? written.map((name) => [name, process.env[name]] as const)
    : Object.entries(written);
  const env = Object.fromEntries(
    pairs.flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]])),
  );
  for (const [name, value] of Object.entries(env)) scope.findings.secret(name, value);
  return env;
}

function toolOf(name: string, written: string | WrittenTool, scope: Scope): EntrypointTool {
  const { entrypoint, description, warm, capabilities }: WrittenTool =
    typeof written === "string" ? { entrypoint: written } : written;
  const [, file, target] = /^(.+):([^:\\/]+)$/.exec(entrypoint) ?? [];
  if (file === undefined) throw new Error(`tools.${name} needs an entrypoint such as "./tools.py:${name}".`);
  return {
    entrypoint: `${absolutePath(file, scope.folder)}:${target}`,
    description,
    ...(warm && { warm }),
    capabilities: {
      write: capabilities?.write ?? false,
      net: capabilities?.net || [],
      env: environmentOf(capabilities?.env ?? {}, scope),
    },
  };
}

function withoutUndefined<T extends object>(record: T): T {
  return Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined)) as T;
}
