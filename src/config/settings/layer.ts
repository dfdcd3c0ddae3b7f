import { basename } from "node:path";
import { CodemodeError, messageOf } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import { DEFAULT_LIMITS } from "../../core/limits.ts";
import type { EntrypointTool, HttpSettings, Mount, PolicyRules, Settings } from "../../core/settings.ts";
import { absolutePath, expandValues, type Scope } from "../variables.ts";
import type { WrittenEnvironment, WrittenMount, WrittenSettings, WrittenTool } from "./written.ts";

/** The settings of one file, or of the flags, in their normal form. */
export type Layer = Partial<Omit<Settings, "http" | "allowNet">> & {
  allowNet?: boolean | string[];
  http?: Partial<HttpSettings>;
};

/** `source` names the file, for errors. */
export async function layerOf(written: object, source: string, scope: Scope): Promise<Layer> {
  const given = withoutUndefined(written);
  // Most starts have no settings, and need no validator.
  if (Object.keys(given).length === 0) return {};
  try {
    return normalised(await checked(withNumericLimits(expandValues(given, "", scope))), scope);
  } catch (error) {
    throw new CodemodeError("config", `Bad settings in ${source}: ${messageOf(error)}`, { inSettings: true });
  }
}

/** A variable can only give text. */
function withNumericLimits(settings: JsonObject): JsonObject {
  return mapValues(settings, (value, key) =>
    key in DEFAULT_LIMITS && typeof value === "string" && /^\d+(\.\d+)?$/.test(value) ? Number(value) : value,
  );
}

async function checked(settings: unknown): Promise<WrittenSettings> {
  const [{ ownSchema }, { problemText }] = await Promise.all([
    import("../../validation/own-schemas.ts"),
    import("../../validation/problems.ts"),
  ]);
  const problems = ownSchema("settings.json")(settings);
  if (problems.length === 0) return settings as WrittenSettings;
  const faults = problems.map((problem) => problemText(problem).replace(/(?<![.?])$/, "."));
  throw new Error(`${faults.join(" ")} See docs/config.md for every setting.`);
}

function normalised(written: WrittenSettings, scope: Scope): Layer {
  const { $schema: _, outputDir, files, mounts, env, denoPath, tools, policy, http, llm, ...plain } = written;
  const absolute = (path: string): string => absolutePath(path, scope.folder);
  for (const token of [llm?.apiKey ?? "", ...Object.values(http?.tokens ?? {})])
    scope.findings.secret("token", token);
  for (const url of [plain.packageIndex, plain.pyodideMirror, llm?.baseUrl])
    scope.findings.secret("", url ?? "");
  return withoutUndefined({
    ...plain,
    outputDir: outputDir && absolute(outputDir),
    files: files?.map(absolute),
    mounts: mounts && mountsOf(mounts, scope.folder),
    env: env && environmentOf(env, scope),
    denoPath: denoPath && /[\\/]/.test(denoPath) ? absolute(denoPath) : denoPath,
    tools: tools && mapValues(tools, (tool, name) => toolOf(name, tool, scope)),
    policies: policy && [rulesOf(policy)],
    http: http && { ...withoutUndefined(http), policies: mapValues(http.policies ?? {}, rulesOf) },
    llm: llm && { ...llm, apiKey: llm.apiKey || undefined },
  });
}

function mountsOf(written: NonNullable<WrittenSettings["mounts"]>, folder: string): Mount[] {
  const named: [string | undefined, WrittenMount][] = Array.isArray(written)
    ? written.map((mount) => [undefined, mount])
    : Object.entries(written);
  const mounts = named.map(([key, mount]): Mount => {
    const {
      path,
      name,
      mode = "ro",
    }: Exclude<WrittenMount, string> = typeof mount === "string" ? { path: mount } : mount;
    const absolute = absolutePath(path, folder);
    return { name: key ?? name ?? basename(absolute), path: absolute, mode };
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
  const { entrypoint, description, capabilities }: WrittenTool =
    typeof written === "string" ? { entrypoint: written } : written;
  const [, file, target] = /^(.+):([^:\\/]+)$/.exec(entrypoint) ?? [];
  if (file === undefined) throw new Error(`tools.${name} needs an entrypoint such as "./tools.py:${name}".`);
  return {
    entrypoint: `${absolutePath(file, scope.folder)}:${target}`,
    description,
    capabilities: {
      write: capabilities?.write ?? false,
      net: capabilities?.net || [],
      env: environmentOf(capabilities?.env ?? {}, scope),
    },
  };
}

function rulesOf({ deny = [], ask = [], allow = [] }: Partial<PolicyRules>): PolicyRules {
  return { deny, ask, allow };
}

function mapValues<T, U>(
  record: Record<string, T>,
  convert: (value: T, key: string) => U,
): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, convert(value, key)]));
}

function withoutUndefined<T extends object>(record: T): T {
  return Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined)) as T;
}
