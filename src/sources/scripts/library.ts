// Reads, saves and removes scripts. A script that is replaced or removed is first put among its earlier versions.
import { readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { readRecord, writeFileAtomic } from "../../platform/atomic-file.ts";
import type { ScriptPlaces } from "../../core/config.ts";
import { decode } from "../../platform/decode.ts";
import { listFolder, pathsIn } from "../../platform/disk.ts";
import { type CodemodeError, usageError } from "../../core/errors.ts";
import { FIXED_LIMITS, MB } from "../../core/limits.ts";
import { stringOf } from "../../platform/json.ts";
import { grouped } from "../../platform/maps.ts";
import { userFolders } from "../../platform/paths.ts";
import { count } from "../../platform/text.ts";
import { sha256 } from "../../platform/digest.ts";
import { saveTrust } from "../../state/trust.ts";
import { type ScriptFile, scriptFiles } from "./files.ts";

const { scriptBytes, scriptVersions, scriptsPerCaller } = FIXED_LIMITS;
/** Beside a script's versions, this file has the script's path, since the script itself may be removed. */
const ORIGIN = "origin.json";
/** Windows keeps the last few for devices, whatever the extension. */
const NAME = /^(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z][\w-]{0,63}$/i;

export function readScriptFile({ path, isRegular }: ScriptFile): { text: string; hash: string } {
  // A link's target could lie in a mount, where a script can write it.
  if (!isRegular) throw usageError('it is a link. List its own folder under "scripts" instead');
  if (statSync(path).size > scriptBytes) throw usageError(`it is larger than ${scriptBytes / MB} MB`);
  const { text } = decode(readFileSync(path));
  return { text, hash: sha256(text) };
}

/** Gives the file's path. */
export function saveScript(
  { places, saveTo }: ScriptPlaces,
  name: string,
  text: string,
  caller?: string,
): string {
  const refuse = (why: string): CodemodeError => usageError(`The script was not saved: ${why}.`);
  if (!saveTo) throw refuse('the "scripts" setting names no folder');
  if (!NAME.test(name)) throw refuse("its name must be a letter and then up to 63 letters, digits, _ or -");
  if (Buffer.byteLength(text) > scriptBytes) throw refuse(`it is larger than ${scriptBytes / MB} MB`);
  const path = join(saveTo.path, `${name}.py`);
  const files = scriptFiles(places);
  const earlier = files.find((file) => file.name.toLowerCase() === name.toLowerCase());
  if (earlier && earlier.path !== path) throw refuse(`${earlier.path} has that name. Choose another`);
  if (caller !== undefined && !earlier && listFolder(saveTo.path).length >= scriptsPerCaller)
    throw refuse(
      `a caller may keep ${count(scriptsPerCaller, "script")}. Save it under the name of one that is not needed`,
    );
  if (earlier) keepVersion(earlier);
  writeFileAtomic(path, text);
  // The user's policy has let this very text through.
  if (saveTo.needsTrust !== "never") saveTrust(path, sha256(text));
  return path;
}

/** Puts an earlier version back as it was. That grants no trust, since the user may never have seen it. */
export function restoreScript(path: string, version: string): void {
  const bytes = readFileSync(version);
  const [current] = scriptFiles([{ path, needsTrust: "never" }]);
  if (current) keepVersion(current);
  writeFileAtomic(path, bytes);
}

export function removeScript(file: ScriptFile): void {
  keepVersion(file);
  rmSync(file.path);
}

/** The paths of the earlier versions of the script at `path`, the latest first. */
export function versionsOf(path: string): string[] {
  return versionsIn(versionsFolder(path));
}

export function versionsIn(folder: string): string[] {
  const names = listFolder(folder).filter((name) => name.endsWith(".py"));
  return names.toSorted((a, b) => parseInt(b) - parseInt(a)).map((name) => join(folder, name));
}

/** Gives the function that finds the folders of earlier versions, of all scripts that are or were in one folder. */
export function versionFolders(): (scriptFolder: string) => string[] {
  const byOrigin = grouped(
    pathsIn(allVersions()).map((folder) => [
      dirname(stringOf(readRecord(join(folder, ORIGIN))?.script)),
      folder,
    ]),
  );
  // Version 0.1.0 noted no origin, so its folders are found through the scripts that are still there.
  return (scriptFolder) => [
    ...new Set([...(byOrigin.get(scriptFolder) ?? []), ...pathsIn(scriptFolder).map(versionsFolder)]),
  ];
}

function keepVersion({ path, isRegular }: ScriptFile): void {
  if (!isRegular) return;
  const earlier = versionsOf(path);
  const latest = Number(/(\d+)\.py$/.exec(earlier[0] ?? "")?.[1] ?? 0);
  writeFileAtomic(join(versionsFolder(path), ORIGIN), JSON.stringify({ script: path }));
  writeFileAtomic(join(versionsFolder(path), `${latest + 1}.py`), readFileSync(path));
  for (const old of earlier.slice(scriptVersions - 1)) rmSync(old, { force: true });
}

function versionsFolder(path: string): string {
  return join(allVersions(), sha256(path).slice(0, 32));
}

function allVersions(): string {
  return join(userFolders().state, "script-versions", "1");
}
