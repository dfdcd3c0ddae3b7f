// All that is kept under a caller's name. The list, the removal and the warning read this one table, so whatever is
// newly stored for a caller needs a row here and nothing else.
//
// Some things have no row on purpose. The audit log stays. Pins belong to a server, and all its callers share them.
import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { shapeFolderOf } from "../../catalog/discovery/shape-store.ts";
import { entriesOf } from "../../core/caller-values.ts";
import type { Config } from "../../core/config.ts";
import { exceptionFile, exceptions, removeException } from "../../ledger/exceptions.ts";
import type { RunStore } from "../../ledger/store.ts";
import { listFolder } from "../../platform/disk.ts";
import { grouped } from "../../platform/maps.ts";
import { jobsFolder } from "../../services/files/history.ts";
import { storedOverlays } from "../../services/files/overlay/layers.ts";
import { type WorkspaceHome, workspaceFolders } from "../../services/files/workspace-folders.ts";
import { callersCacheFiles } from "../../sources/cache-files.ts";
import { scriptFolderOf } from "../../sources/scripts/files.ts";
import { versionFolders, versionsIn } from "../../sources/scripts/library.ts";
import { ACCOUNT_PREFIX, accountKey, labelOf, LOGIN_PREFIX } from "../../state/accounts.ts";
import { SIGN_IN_PREFIX, type StoredSignIn } from "../../state/sign-ins.ts";

/** Some things of one kind and one caller. */
export interface Holding {
  /** Undefined for what version 0.1.0 stored under a digest that fits no known name. */
  caller: string | undefined;
  count: number;
  /** When the caller last added to it, in milliseconds since 1970. */
  at?: number;
  remove(): Promise<unknown>;
}

/** Where to look, and for whom. */
export interface Scope {
  config: Config;
  store: RunStore;
  /** The names that are known so far. They find what is kept under a digest. */
  names: string[];
  homesOf(caller: string): WorkspaceHome[];
}

export interface Kind {
  /** For JSON and the audit log. */
  id: string;
  noun: [one: string, many?: string];
  isOnDisk?: true;
  find(scope: Scope): Promise<Holding[]> | Holding[];
}

/** The kinds that record their owner's name come first, since the later ones are found by those names. */
export const KINDS: Kind[] = [
  { id: "runs", noun: ["run"], find: runs },
  { id: "variables", noun: ["set of variables", "sets of variables"], find: variables },
  { id: "signIns", noun: ["sign-in"], find: signIns },
  { id: "logins", noun: ["unfinished login"], find: logins },
  { id: "exceptions", noun: ["exception"], find: exceptionsOfCallers },
  { id: "overlays", noun: ["overlay"], isOnDisk: true, find: overlays },
  { id: "accounts", noun: ["account"], find: accounts },
  {
    id: "jobCopies",
    noun: ["run's copy of files", "runs' copies of files"],
    isOnDisk: true,
    find: jobCopies,
  },
  { id: "workspaces", noun: ["workspace"], isOnDisk: true, find: workspaces },
  { id: "scripts", noun: ["saved script"], isOnDisk: true, find: scripts },
  {
    id: "scriptVersions",
    noun: ["earlier version of a script", "earlier versions of scripts"],
    isOnDisk: true,
    find: scriptVersions,
  },
  { id: "shapes", noun: ["result shape"], isOnDisk: true, find: shapes },
  { id: "listings", noun: ["cached listing"], isOnDisk: true, find: listings },
];

async function runs({ store }: Scope): Promise<Holding[]> {
  const timesByCaller = grouped((await store.callers.jobs()).map(({ caller, at }) => [caller, at]));
  return Array.from(timesByCaller, ([caller, times]) => ({
    caller,
    count: times.length,
    at: times.reduce((a, b) => Math.max(a, b)),
    remove: () => store.callers.removeJobs(caller),
  }));
}

async function variables({ store }: Scope): Promise<Holding[]> {
  const saved = await store.callers.variables();
  return saved.map(({ key, caller }) => ({
    caller,
    count: 1,
    remove: () => store.callers.removeVariables(key),
  }));
}

async function signIns({ store: { vault } }: Scope): Promise<Holding[]> {
  return (await vault.entries(SIGN_IN_PREFIX)).flatMap(([key, text]) => {
    const { name: caller, at }: StoredSignIn = JSON.parse(text);
    return caller === undefined ? [] : { caller, count: 1, at, remove: () => vault.take(key) };
  });
}

async function logins({ store: { vault } }: Scope): Promise<Holding[]> {
  return (await vault.entries(LOGIN_PREFIX)).flatMap(([key, text]) => {
    const label = labelOf(text);
    return label?.caller === undefined ? [] : { ...label, count: 1, remove: () => vault.take(key) };
  });
}

async function exceptionsOfCallers({ store: { lastingVault } }: Scope): Promise<Holding[]> {
  return (await exceptions(lastingVault)).flatMap(({ id, caller }) => {
    const remove = async (): Promise<void> => {
      await rm(exceptionFile(id), { force: true });
      await removeException(lastingVault, id);
    };
    return caller === undefined ? [] : { caller, count: 1, remove };
  });
}

async function accounts({ config, store: { vault }, names }: Scope): Promise<Holding[]> {
  const rows = (await vault.entries(ACCOUNT_PREFIX)).map(([key, text]) => ({ key, label: labelOf(text) }));
  // A row of version 0.1.0 has no label. Its owner is the name that gives its key with one of the config's entries.
  const entries = rows.every(({ label }) => label) ? [] : entriesOf(config);
  const everyone = [undefined, ...names, ...rows.map(({ label }) => label?.caller)];
  const owners = new Map(
    entries.flatMap((entry) => everyone.map((caller) => [accountKey(caller, entry), { caller }])),
  );
  return rows.flatMap(({ key, label }) => {
    const owner = label ?? owners.get(key);
    const isOfUnnamed = owner !== undefined && owner.caller === undefined;
    const remove = (): Promise<unknown> => vault.exclusively(key, () => vault.take(key));
    return isOfUnnamed ? [] : { caller: owner?.caller, count: 1, at: label?.at, remove };
  });
}

function overlays(): Holding[] {
  return storedOverlays().flatMap(({ home, caller }) => (caller === undefined ? [] : onDisk(caller, [home])));
}

async function jobCopies({ store }: Scope): Promise<Holding[]> {
  const folders = new Set(listFolder(jobsFolder()));
  const jobs = folders.size === 0 ? [] : await store.callers.jobs();
  return jobs.flatMap(({ job, caller }) =>
    folders.has(job) ? onDisk(caller, [join(jobsFolder(), job)]) : [],
  );
}

function workspaces({ names, homesOf }: Scope): Holding[] {
  return names.flatMap((caller) => {
    const folders = homesOf(caller).flatMap((home) => workspaceFolders(home, caller));
    return onDisk(caller, [...new Set(folders)]);
  });
}

function scripts({ names }: Scope): Holding[] {
  return names.flatMap((caller) => onDisk(caller, [scriptFolderOf(caller)], filesIn));
}

function scriptVersions({ names }: Scope): Holding[] {
  const foldersFor = versionFolders();
  const countOf = (folder: string): number => versionsIn(folder).length;
  return names.flatMap((caller) => onDisk(caller, foldersFor(scriptFolderOf(caller)), countOf));
}

function shapes({ names }: Scope): Holding[] {
  return names.flatMap((caller) => onDisk(caller, [shapeFolderOf(caller)], filesIn));
}

function listings({ names }: Scope): Holding[] {
  const filesOf = callersCacheFiles("apis", "scripts");
  return names.flatMap((caller) => onDisk(caller, filesOf(caller)));
}

/** A link among or below `paths` is deleted itself, and never followed. */
function onDisk(caller: string, paths: string[], countOf: (path: string) => number = () => 1): Holding[] {
  return paths
    .filter((path) => existsSync(path))
    .map((path) => ({
      caller,
      count: countOf(path),
      remove: () => rm(path, { recursive: true, force: true }),
    }));
}

function filesIn(folder: string): number {
  return listFolder(folder).length;
}
