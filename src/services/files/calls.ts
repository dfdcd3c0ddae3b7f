// The files of tool calls. Those that a call's arguments name are part of the call, so two uploads of one path differ.
// Those that a call wrote are part of its result, so a replay leaves them as the call did.
import { readFileSync } from "node:fs";
import { posix, relative, sep } from "node:path";
import type { CallFiles, Digests, FileUse, Try, TryFiles } from "../../core/workspace.ts";
import { attempt } from "../../platform/errors.ts";
import type { Json, JsonObject } from "../../platform/json.ts";
import type { How } from "./tally.ts";
import type { FileSystem } from "./file-system.ts";
import { type History, type Output, stampOf } from "./history.ts";
import { fold, isWithin } from "./host-paths.ts";
import { hashFile } from "./overlay/fingerprint.ts";
import { guestPathOf, type Place } from "./volume.ts";
import { wholeFiles } from "./whole-files.ts";

const MAX_PATH_CHARS = 4096;
const ABSOLUTE = /^([/\\]|[a-z]:|file:)/i;

interface Context {
  files: FileSystem;
  hostFolders: Record<string, string>;
  history: History;
  touched: ReadonlyMap<string, boolean>;
  heldPaths: ReadonlyMap<string, number>;
}

interface Calls extends Pick<TryFiles, "ofCall" | "cannotRestore" | "restore"> {
  beforeChange(place: Place, how: How): void;
}

export function callsOf(current: Try, { files, hostFolders, history, touched, heldPaths }: Context): Calls {
  /** What tools have changed since the last call ended. */
  const written = new Map<string, { before: string | undefined; isAppend: boolean }>();
  /** What the script itself has written, apart from appends, and what the calls that were replayed had written. */
  const scripted = new Set<string>();
  const replayed = new Set<string>();
  /** The outputs before this index are those of earlier tries. */
  const firstOwn = history.outputs.length;

  function ofCall(tool: FileUse, args: JsonObject): CallFiles | undefined {
    const { server, usesFiles, outputArgument, effect } = tool;
    const inputs = Object.entries(args).flatMap(([name, value]) =>
      name === outputArgument ? [] : stringsIn(value),
    );
    const named = inputs.flatMap((text) => placeOf(guestPathIn(text, usesFiles)) ?? []);
    // A path may also stand inside a command or a query, where its end cannot be told.
    const isMentioned =
      heldPaths.size > 0 &&
      (inputs.some(mentionsHeld) || (current.isLocal?.(server) === true && namesHeld(inputs)));
    if (named.length === 0 && !usesFiles && !isMentioned) return undefined;
    const folders = named.filter(({ path, info }) => !path || info?.stats.isDirectory()).map(guestPathOf);
    const inFolders = (paths: Iterable<string>): string[] =>
      folders.length > 0
        ? [...paths].filter((path) => folders.some((folder) => isWithin(folder, path, "/")))
        : [];
    const paths = named.map(guestPathOf);
    // A folder may hold any number of files. Those that the script has written are what tells two writes apart.
    const all = [...new Set([...paths, ...inFolders(effect === "read" ? [] : scripted)])].toSorted();
    const digestsBy = (digest: (path: string) => string | undefined): Digests =>
      Object.fromEntries(all.map((path) => [path, digest(path)]).filter(([, each]) => each));
    const digests = digestsBy((path) => digestOf(placeOf(path)));
    const real = usesFiles ? [] : named.map(realOf);
    const stamps = real.map(stampOf);
    return {
      paths,
      digests,
      asFound: digestsBy((path) => asFound(path, digests[path])),
      isHeld:
        isMentioned || inFolders(heldPaths.keys()).length > 0 || paths.some((path) => heldPaths.has(path)),
      changedSince: (earlier) =>
        earlier.paths.find((path) => {
          const made = history.outputs.slice(firstOwn).findLast((output) => output.path === path);
          return digests[path] !== earlier.digests[path] && !(made && made.after === digests[path]);
        }),
      prepare: () => {
        for (const place of real) history.beforeOutsideChange(place);
      },
      keep: (call) => {
        for (const { volume } of named) current.onUse?.(volume.folder);
        for (const [index, place] of real.entries()) {
          const [path, stamp] = [guestPathOf(place), stampOf(place)];
          // The script, too, may have changed it while the call was on its way.
          if (stamp === stamps[index] || stamp === history.entries.get(path)?.stamp) continue;
          history.afterOutsideChange(place, stamps[index]!);
          keepOutput({ call, path, before: digests[path] }, false);
        }
        if (!usesFiles) return;
        for (const [path, { before, isAppend }] of written) keepOutput({ call, path, before }, isAppend);
        written.clear();
      },
    };
  }

  function beforeChange(place: Place, how: How): void {
    const path = guestPathOf(place);
    const { servesTool } = place.volume;
    if (!servesTool && how !== "append") scripted.add(path);
    if (!servesTool) return;
    const { before, isAppend } = written.get(path) ?? { before: digestOf(place), isAppend: true };
    written.set(path, { before, isAppend: isAppend && how === "append" });
  }

  function cannotRestore(call: number): string | undefined {
    for (const { path, after, copy } of toRestore(call)) {
      const place = placeOf(path);
      if (place?.info && !touched.has(path) && !history.isAsLeft(realOf(place)))
        return `it wrote ${path}, which someone else has changed since`;
      if (after && !history.copyNamed(copy)) return `it wrote ${path}, which was too large to keep`;
    }
    return undefined;
  }

  function restore(call: number): void {
    const whole = wholeFiles(files);
    for (const output of history.outputs) if (output.call === call) replayed.add(output.path);
    for (const { path, copy } of toRestore(call)) {
      const kept = history.copyNamed(copy);
      whole.makeFolders(posix.dirname(path));
      if (kept) whole.writePieces(path, [readFileSync(kept.hostPath)]);
      else whole.remove(path);
      written.delete(path);
    }
  }

  function toRestore(call: number): Output[] {
    return history.outputs.filter((output) => {
      if (output.call !== call) return false;
      const place = placeOf(output.path);
      // What was appended after the call's own lines must stay.
      if ((place?.info?.stats.size ?? -1) >= (output.grownTo ?? Infinity)) return false;
      return digestOf(place) !== output.after;
    });
  }

  function keepOutput(output: Output, isAppend: boolean): void {
    const place = placeOf(output.path);
    const after = digestOf(place);
    const info = after ? place?.info : undefined;
    if (after || output.before)
      history.addOutput({ ...output, after, grownTo: isAppend ? info?.stats.size : undefined }, info);
  }

  function asFound(path: string, digest: string | undefined): string | undefined {
    const outputs = history.outputs.filter((output) => output.path === path);
    const last = history.outputs.indexOf(outputs.at(-1)!);
    const isAsCallsLeftIt = last >= 0 && last < firstOwn && outputs.at(-1)!.after === digest;
    return isAsCallsLeftIt && !touched.has(path) && !replayed.has(path) ? outputs[0]!.before : digest;
  }

  /** Only a tool that works on the script's files reads a relative path as one of them. */
  function guestPathIn(text: string, usesFiles: boolean | undefined): string | undefined {
    if (text === "" || text.length > MAX_PATH_CHARS || !(usesFiles || ABSOLUTE.test(text))) return undefined;
    const path = text.replace(/^file:\/\//, "");
    const hosts = Object.keys(hostFolders).filter((folder) => isWithin(folder, path));
    const host = hosts.toSorted((a, b) => b.length - a.length)[0];
    if (host) return posix.join(hostFolders[host]!, relative(host, path).replaceAll(sep, "/"));
    return usesFiles || /^\/(workspace|mnt)(\/|$)/.test(path) ? path : undefined;
  }

  function mentionsHeld(text: string): boolean {
    return Object.entries(hostFolders).some(
      ([host, folder]) =>
        text.indexOf(host) > 0 && [...heldPaths.keys()].some((path) => isWithin(folder, path, "/")),
    );
  }

  /** Whether a text has the name of a held file of the user's or of a folder above it, or is ".". */
  function namesHeld(texts: string[]): boolean {
    const all = wordsOf(texts.join(" "));
    const isTop = texts.includes(".") || texts.includes("./");
    return [...heldPaths.keys()].some((path) => {
      const { folder, isPrivate } = files.volumeOf(path);
      const names = path.slice(folder.length + 1).split("/");
      return !isPrivate && (isTop || names.some((name) => all.includes(wordsOf(name))));
    });
  }

  function placeOf(path: string | undefined): Place | undefined {
    // It may be no path, or none that a script can reach.
    return path === undefined ? undefined : attempt(() => files.resolve(path, "follow"));
  }

  return { ofCall, beforeChange, cannotRestore, restore };
}

function realOf(place: Place): Place {
  return { ...place, volume: place.volume.heldFor ?? place.volume };
}

function digestOf(place: Place | undefined): string | undefined {
  const info = place?.volume.backend.find(place.path);
  return info?.stats.isFile() ? hashFile(info) : undefined;
}

/** With a space around each word, so that "a.txt" is found in "cat ./a.txt" and not in "data.txt". */
function wordsOf(text: string): string {
  return ` ${fold(text)} `.replaceAll(/[^\p{L}\p{N}_.-]+/gu, " ");
}

function stringsIn(value: Json): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}
