import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { type Config, NESTED_GATEWAY_VARIABLE } from "../core/config.ts";
import { CodemodeError, configError } from "../core/errors.ts";
import { realLocation } from "../platform/disk.ts";
import { isObject } from "../platform/json.ts";
import { Assembly } from "./assembly.ts";
import { type Content, contentOf, readPlace, withoutHttpSecrets } from "./content.ts";
import { hostNamed, HOSTS } from "./hosts/table.ts";
import { type Place, placeAt, type PlaceOptions, placesFor } from "./places.ts";
import { projectFolders } from "./project.ts";
import { noteSecretFiles } from "./secret-files.ts";
import type { WrittenSettings } from "./settings/layer.ts";
import { distrust, needsTrustIfBroken } from "./trust.ts";

export interface LoadOptions extends PlaceOptions {
  /** Every project file needs trust, not only those that git tracks. */
  strictTrust?: boolean;
  /** Settings that win over every file's. Their paths start from `cwd`. */
  overrides?: WrittenSettings;
  /** For a command that lets nobody in: it learns the names in `http.tokens`, and needs none of the secrets of `http`. */
  withoutHttpSecrets?: boolean;
}

/** Rejects where a named file or any setting is wrong. Whatever else is wrong becomes one of the `problems`. */
export async function loadConfig(options: LoadOptions): Promise<Config> {
  const assembly = new Assembly();
  await assembly.addOverrides(options.overrides ?? {}, "the flags", options.cwd);
  const places = await placesFor(options);
  const isNested = Boolean(process.env[NESTED_GATEWAY_VARIABLE]);
  if (isNested) {
    const message = `No servers are loaded: another gateway started this one (${NESTED_GATEWAY_VARIABLE} is set).`;
    assembly.findings.problem({ message });
  }
  const moved: Content[] = [];
  for (const place of places) {
    const content = await readOrReport(isNested ? { ...place, holds: "settings" } : place, options, assembly);
    if (!content) continue;
    const why = await distrust(content, options.strictTrust === true);
    assembly.findings.file(place.path, why ? "untrusted" : "loaded");
    if (why) await assembly.withhold(content, why);
    else await assembly.add(options.withoutHttpSecrets ? withoutHttpSecrets(content) : content);
    noteSecretFiles(place, assembly.findings, content);
    if (place.isMoved) moved.push(content);
  }
  if (moved.length > 0 && !isNested) {
    const { inheritances } = await import("./hosts/inherit.ts");
    for (const each of await inheritances(moved, assembly.loaded, options.cwd)) assembly.inherit(each);
  }
  const config = assembly.finish(options, projectsOf(options, places));
  if (options.from === undefined) return config;
  const host = hostNamed(options.from);
  const paths = new Set(places.filter((place) => place.host === host).map((place) => place.path));
  if (config.files.some(({ path, state }) => paths.has(path) && state !== "missing")) return config;
  const advice = "If it is elsewhere, name it with --config.";
  throw configError(`${host.title} has no config at ${[...paths].join(" or ")}. ${advice}`);
}

/** The config that a file in `baseFolder` with this content would give. */
export async function configFrom(
  content: unknown,
  baseFolder: string,
  overrides: WrittenSettings = {},
): Promise<Config> {
  if (!isObject(content)) throw configError("A config must be an object, such as { mcpServers: { ... } }.");
  const folder = resolve(baseFolder);
  const place = { ...placeAt(join(folder, "<config>"), "named", folder), isOwn: true };
  const assembly = new Assembly();
  await assembly.addOverrides(overrides, "the options", folder);
  await assembly.add(contentOf(content, place));
  const config = assembly.finish({ cwd: folder }, projectsOf({ cwd: folder }, []));
  const withoutFile = <Entry>(entry: Entry): Entry => ({ ...entry, file: undefined });
  return { ...config, servers: config.servers.map(withoutFile), apis: config.apis?.map(withoutFile) };
}

/** A named config file stands for its project wherever the gateway starts. A profile stands in where a host opens no project. */
function projectsOf({ cwd, profile }: PlaceOptions, places: Place[]): string[] {
  const named = places.find(({ origin, within }) => origin === "named" && !within);
  const folder = realLocation(named?.folder ?? cwd);
  if (named || profile === undefined) return projectFolders(folder);
  const host = hostNamed(profile);
  const isNowhere = folder === realLocation(homedir()) || folder === dirname(folder);
  return isNowhere || host === HOSTS["claude-desktop"] ? [host.title] : projectFolders(folder);
}

async function readOrReport(
  place: Place,
  options: LoadOptions,
  { findings }: Assembly,
): Promise<Content | undefined> {
  try {
    const content = await readPlace(place);
    if (content) return content;
    if (place.origin === "named") throw configError(`There is no config file ${place.path}. Check the path.`);
    if (place.holds !== "settings") findings.file(place.path, "missing");
  } catch (error) {
    if (!(error instanceof CodemodeError) || place.origin === "named") throw error;
    if (error.details.inSettings && !(await needsTrustIfBroken(place, options.strictTrust === true)))
      throw error;
    findings.file(place.path, "broken");
    noteSecretFiles(place, findings);
    findings.problem({ message: `${error.message} Nothing in it is loaded.`, file: place.path });
  }
  return undefined;
}
