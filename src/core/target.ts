// Where a source's calls go. Taking two servers for one would let a retry mix them, so a value is left out only if
// its name says that it is a credential. What is masked in output goes by looks too, which is too wide for this.
import { sha256 } from "../platform/digest.ts";
import { realLocation } from "../platform/disk.ts";
import { mapValues, stringifyJson } from "../platform/json.ts";
import type { Config, HttpTransport, StdioTransport } from "./config.ts";
import { CREDENTIAL_NAME, FILE_PATH } from "./credentials.ts";
import { WORKSPACE_FOLDER } from "./files.ts";
import { hasAuthentication } from "./settings.ts";

export interface Target {
  /** A rotated token leaves it as it is. */
  id: string;
  /** A short digest of each setting that it depends on, such as "url" or "env.REGION". */
  parts: Record<string, string>;
  /** A digest of the whole entry, by which version 1 of the approvals and exceptions named a server. */
  entry: string;
}

export function targetOf(settings: Record<string, unknown>, entry: unknown, config?: Config): Target {
  const folder = config && replicaFolder(config);
  const portable = (text: string): string => (folder ? text.replaceAll(folder, '".') : text);
  const parts = mapValues(settings, (value) => sha256(portable(stringifyJson(value ?? null))).slice(0, 12));
  const id = sha256(JSON.stringify(parts, Object.keys(parts).toSorted())).slice(0, 24);
  return { id, parts, entry: sha256(stringifyJson([entry])) };
}

/** Replicas have one config, each in its own folder, so that folder is left out. Gives it as it opens a JSON string. */
function replicaFolder({ settings: { http, store = "memory" }, projects }: Config): string | undefined {
  const isTeam = hasAuthentication(http) || http.publicUrl !== undefined;
  return isTeam && store !== "memory" ? JSON.stringify(projects.at(-1)).slice(0, -1) : undefined;
}

/** Of a script's top folder. It is empty for the default workspace, as for a source that lives in the gateway. */
export function folderTarget(folder: string, config: Config): Target {
  const { outputDir, mounts } = config.settings;
  const mount = mounts.find(({ name }) => folder === `/mnt/${name}`);
  const path = folder === WORKSPACE_FOLDER ? outputDir : mount?.path;
  return targetOf(path ? { path: realLocation(path) } : {}, undefined, config);
}

export function settingsOf(transport: StdioTransport | HttpTransport): Record<string, unknown> {
  if (transport.type !== "stdio")
    return { url: withoutCredential("url", transport.url), ...namedSettings("headers", transport.headers) };
  const { command, args, cwd, env } = transport;
  return { command, cwd, args: args.map(argumentWithoutCredential), ...namedSettings("env", env) };
}

/** Adding a credential that was missing is no change either. */
export function namedSettings(group: string, values: Record<string, string>): Record<string, string> {
  const entries = Object.entries(values).map(([name, value]): [string, string] => [
    `${group}.${name}`,
    withoutCredential(name, value),
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== ""));
}

export function withoutCredential(name: string, value: string): string {
  if (value.includes("://") && URL.canParse(value)) {
    const url = Object.assign(new URL(value), { password: "" });
    for (const [key, item] of new URLSearchParams(url.search))
      if (CREDENTIAL_NAME.test(key)) url.searchParams.delete(key, item);
    return url.href;
  }
  const isCredential = /^bearer /i.test(value) || (CREDENTIAL_NAME.test(name) && !FILE_PATH.test(value));
  return isCredential ? "" : value;
}

/** A value is named by what stands before it: `--token=x`, `TOKEN=x`, `Authorization: x` or `--token x`. */
function argumentWithoutCredential(arg: string, index: number, args: string[]): string {
  const [, name, value = ""] = /^([\w-]+)(?:=|:(?![/\\]) *)(.+)$/s.exec(arg) ?? [];
  if (name !== undefined) return `${name}=${withoutCredential(name, value)}`;
  const flag = args[index - 1] ?? "";
  const takesIt = flag.startsWith("-") && !flag.startsWith("--no-") && !arg.startsWith("-");
  return withoutCredential(takesIt ? flag : "", arg);
}
