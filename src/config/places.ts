import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { userFolders } from "../core/paths.ts";
import { claudeCode, projectKeys } from "./hosts/claude-code.ts";
import { type Host, listFolder, thisMachine } from "./hosts/host.ts";
import { HOSTS, hostNamed, hostOfPath, nameOfHost } from "./hosts/table.ts";
import { PROJECT_FILES, projectFolders } from "./project.ts";
import { sha256 } from "./record.ts";
import { absolutePath } from "./variables.ts";

export interface PlaceOptions {
  cwd: string;
  /** Read just these. */
  files?: string[];
  /** Take the servers from this host's files. */
  from?: string;
  /** Add the servers that `codemode init` moved out of this host, in place of Claude Desktop's. */
  profile?: string;
}

/** Somewhere to look for servers or settings. */
export interface Place {
  path: string;
  /** Only a project's files need trust, and only named ones must exist. */
  origin: "named" | "project" | "user";
  holds: "servers" | "settings" | "both";
  /** Where its servers start. */
  folder: string;
  /** What `${workspaceFolder}` stands for. */
  workspace: string;
  /** Left out, the content tells the dialect. */
  host?: Host;
  /** The keys that lead to the part of the file that is meant. */
  within?: string[];
  /** A file of codemode's own, whose settings may stand at the top. */
  isOwn?: boolean;
  /** Written by `codemode init`. */
  isStore?: boolean;
}

/** Every place to look, the one that wins first. */
export async function placesFor({ cwd, files = [], from, profile }: PlaceOptions): Promise<Place[]> {
  const named = files.flatMap((file) => namedPlaces(absolutePath(file, cwd), cwd));
  const ofHost = from === undefined ? [] : hostPlaces(hostNamed(from), cwd).flatMap(withStore);
  if (named.length > 0) return distinct([...named, ...ofHost]);

  const project = await projectPlaces(cwd);
  const user = userPlaces(cwd);
  if (from !== undefined) return distinct([...ofHost, ...[...project, ...user].map(settingsOnly)]);
  if (profile === undefined) {
    return distinct([
      ...project.flatMap(withStore),
      ...user,
      ...hostPlaces(HOSTS["claude-desktop"], cwd).flatMap(withStore),
    ]);
  }
  // The host still runs whatever stayed in its own files.
  const moved = hostPlaces(hostNamed(profile), cwd)
    .filter((place) => isUserLevel(place) || existsSync(storeOf(place).path))
    .flatMap((place) => [storeOf(place), ...(place.holds === "both" ? [settingsOnly(place)] : [])]);
  return distinct([...moved.filter((place) => !isUserLevel(place)), ...project, ...moved, ...user]);
}

/** A host's own files, in its order of precedence. */
export function hostPlaces(host: Host, cwd: string): Place[] {
  const candidates = host.userFiles(thisMachine());
  const path = candidates.find(existsSync) ?? candidates[0] ?? "";
  const project = projectFolders(cwd)
    .flatMap((folder) => host.projectFiles.map((file) => ({ ...projectPlace(folder, file), host })))
    .filter((place) => place.path !== path);
  // Claude Desktop knows no projects, and its servers must not pick up programs from one.
  const folder = host === HOSTS["claude-desktop"] ? dirname(path) : cwd;
  const user: Place = {
    path,
    origin: "user",
    holds: host === claudeCode ? "servers" : "both",
    folder,
    workspace: cwd,
    host,
  };
  return [...localPlaces(user, cwd), ...project, user];
}

/** Where `codemode init` keeps the servers that it moved out of `place`. */
export function storeOf(place: Place): Place {
  const hostName = nameOfHost(place.host ?? claudeCode);
  const identity = [place.path, ...(place.within ?? [])].join("\0");
  const project = `${basename(place.folder)}-${sha256(identity).slice(0, 8)}`;
  const path = join(
    userFolders().config,
    "hosts",
    `${hostName}${isUserLevel(place) ? "" : `-${project}`}.json`,
  );
  return { ...place, path, holds: "both", isStore: true };
}

/** Whether its servers are for every project. */
export function isUserLevel(place: Place): boolean {
  return place.origin === "user" && !place.within;
}

/** Whether its file stands in the project, and so may be a stranger's. */
export function isFromProject(place: Place): boolean {
  return place.origin === "project" && !place.isStore;
}

function withStore(place: Place): Place[] {
  const store = storeOf(place);
  return existsSync(store.path) ? [place, store] : [place];
}

function namedPlaces(path: string, cwd: string): Place[] {
  const host = hostOfPath(path);
  const isInHostFolder = host?.projectFiles.some((file) => join(path, "../..", file) === path);
  const folder = resolve(path, isInHostFolder ? "../.." : "..");
  // Any `.mcp.json` may have been written for another host, and Claude Code's switches are for Claude Code.
  const dialect = basename(path) === ".mcp.json" ? undefined : host;
  const place: Place = {
    path,
    origin: "named",
    holds: "both",
    folder,
    workspace: folder,
    host: dialect,
    isOwn: !host,
  };
  return [...localPlaces(place, cwd), place];
}

/** Claude Code keeps servers for single projects in its user-level file. */
function localPlaces(user: Place, cwd: string): Place[] {
  if (user.host !== claudeCode) return [];
  return projectFolders(cwd).map((folder) => ({
    ...user,
    holds: "servers",
    folder,
    workspace: folder,
    within: projectKeys(folder),
  }));
}

async function projectPlaces(cwd: string): Promise<Place[]> {
  const places: Place[] = [];
  for (const folder of projectFolders(cwd)) {
    places.push(...PROJECT_FILES.map((file) => projectPlace(folder, file)));
    for (const file of await settingsFilesIn(folder)) {
      const place = projectPlace(folder, file);
      places.push(file === "package.json" ? settingsOnly(place) : { ...place, isOwn: true });
    }
  }
  return places;
}

/** The files of `folder` that cosmiconfig would look at. It is loaded only where a name suggests one. */
async function settingsFilesIn(folder: string): Promise<string[]> {
  const names = [
    ...listFolder(folder),
    ...listFolder(join(folder, ".config")).map((name) => `.config/${name}`),
  ];
  if (!names.some((name) => /codemode(rc|\.config)/.test(name)))
    return names.filter((name) => name === "package.json");
  const { getDefaultSearchPlaces } = await import("cosmiconfig");
  const dataConfigs = ["json", "yaml", "yml"].map((type) => `codemode.config.${type}`);
  return [...getDefaultSearchPlaces("codemode"), ...dataConfigs].filter((name) => names.includes(name));
}

function userPlaces(cwd: string): Place[] {
  const folder = userFolders().config;
  const others = listFolder(folder).filter((name) =>
    /^(mcp\.json|config(\.ya?ml|\.[cm]?js|\.ts)?)$/.test(name),
  );
  return ["config.json", ...others].map((name) => ({
    path: join(folder, name),
    origin: "user",
    holds: "both",
    folder,
    workspace: cwd,
    isOwn: true,
  }));
}

function projectPlace(folder: string, file: string): Place {
  return { path: join(folder, file), origin: "project", holds: "both", folder, workspace: folder };
}

function settingsOnly(place: Place): Place {
  return { ...place, holds: "settings" };
}

function distinct(places: Place[]): Place[] {
  const keys = places.map((place) => [place.path, place.within].join());
  return places.filter((_place, index) => keys.indexOf(keys[index] ?? "") === index);
}
