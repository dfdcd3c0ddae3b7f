// The files of tool calls. Those that a call's arguments name are part of the call, so two uploads of one path differ.
// Those that a call wrote are part of its result, so a replay leaves them as the call did.
import { readFileSync } from "node:fs";
import { posix, relative, sep } from "node:path";
import type { CallFiles, Digests, FileUse } from "../../core/workspace.ts";
import type { Json, JsonObject } from "../../platform/json.ts";
import type { How } from "./tally.ts";
import type { FileSystem } from "./file-system.ts";
import { type History, type Output, stampOf } from "./history.ts";
import { isWithin } from "./host-paths.ts";
import { hashFile } from "./overlay/fingerprint.ts";
import { guestPathOf, type Place } from "./volume.ts";
import { wholeFiles } from "./whole-files.ts";

const MAX_PATH_CHARS = 4096;
const ABSOLUTE = /^([/\\]|[a-z]:|file:)/i;

export class Calls {
  readonly #files: FileSystem;
  readonly #hostFolders: Record<string, string>;
  readonly #history: History;
  readonly #touched: ReadonlyMap<string, boolean>;
  readonly #held: ReadonlySet<string>;
  /** What tools have changed since the last call ended. */
  readonly #written = new Map<string, { before: string | undefined; isAppend: boolean }>();
  /** What the script itself has written, apart from appends, and what the calls that were replayed had written. */
  readonly #scripted = new Set<string>();
  readonly #replayed = new Set<string>();
  /** The outputs before this index are those of earlier tries. */
  readonly #firstOwn: number;

  constructor(
    files: FileSystem,
    hostFolders: Record<string, string>,
    history: History,
    touched: ReadonlyMap<string, boolean>,
    held: ReadonlySet<string>,
  ) {
    this.#files = files;
    this.#hostFolders = hostFolders;
    this.#history = history;
    this.#touched = touched;
    this.#held = held;
    this.#firstOwn = history.outputs.length;
  }

  of({ usesFiles, outputArgument, effect }: FileUse, args: JsonObject): CallFiles | undefined {
    const inputs = Object.entries(args).flatMap(([name, value]) =>
      name === outputArgument ? [] : stringsIn(value),
    );
    const named = inputs.flatMap((text) => this.#placeOf(this.#guestPathIn(text, usesFiles)) ?? []);
    // A path may also stand inside a command or a query, where its end cannot be told.
    const isMentioned = this.#held.size > 0 && inputs.some((text) => this.#mentionsHeld(text));
    if (named.length === 0 && !usesFiles && !isMentioned) return undefined;
    const folders = named.filter(({ path, info }) => !path || info?.stats.isDirectory()).map(guestPathOf);
    const inFolders = (paths: Iterable<string>): string[] =>
      folders.length > 0
        ? [...paths].filter((path) => folders.some((folder) => isWithin(folder, path, "/")))
        : [];
    const paths = named.map(guestPathOf);
    // A folder may hold any number of files. Those that the script has written are what tells two writes apart.
    const all = [...new Set([...paths, ...inFolders(effect === "read" ? [] : this.#scripted)])].toSorted();
    const digestsBy = (digest: (path: string) => string | undefined): Digests =>
      Object.fromEntries(all.map((path) => [path, digest(path)]).filter(([, each]) => each));
    const digests = digestsBy((path) => this.#digestAt(path));
    const real = usesFiles ? [] : named.map(realOf);
    const stamps = real.map(stampOf);
    return {
      paths,
      digests,
      asFound: digestsBy((path) => this.#asFound(path, digests[path])),
      isHeld: isMentioned || inFolders(this.#held).length > 0 || paths.some((path) => this.#held.has(path)),
      changedSince: (earlier) =>
        earlier.paths.find((path) => {
          const made = this.#history.outputs.slice(this.#firstOwn).findLast((output) => output.path === path);
          return digests[path] !== earlier.digests[path] && !(made && made.after === digests[path]);
        }),
      keep: (call) => {
        for (const [index, place] of real.entries()) {
          const [path, stamp] = [guestPathOf(place), stampOf(place)];
          // The script, too, may have changed it while the call was on its way.
          if (stamp === stamps[index] || stamp === this.#history.entries.get(path)?.stamp) continue;
          this.#history.afterOutsideChange(place, stamps[index] !== "absent");
          this.#keep({ call, path, before: digests[path] }, false);
        }
        if (!usesFiles) return;
        for (const [path, { before, isAppend }] of this.#written)
          this.#keep({ call, path, before }, isAppend);
        this.#written.clear();
      },
    };
  }

  beforeChange(place: Place, how: How): void {
    const path = guestPathOf(place);
    const { servesTool } = place.volume.options;
    if (!servesTool && how !== "append") this.#scripted.add(path);
    if (!servesTool) return;
    const { before, isAppend } = this.#written.get(path) ?? { before: digestOf(place), isAppend: true };
    this.#written.set(path, { before, isAppend: isAppend && how === "append" });
  }

  cannotRestore(call: number): string | undefined {
    for (const { path, after, copy } of this.#toRestore(call)) {
      const place = this.#placeOf(path);
      if (place?.info && !this.#touched.has(path) && !this.#history.isAsLeft(realOf(place)))
        return `it wrote ${path}, which someone else has changed since`;
      if (after && !this.#history.copyNamed(copy)) return `it wrote ${path}, which was too large to keep`;
    }
    return undefined;
  }

  restore(call: number): void {
    const files = wholeFiles(this.#files);
    for (const output of this.#history.outputs) if (output.call === call) this.#replayed.add(output.path);
    for (const { path, copy } of this.#toRestore(call)) {
      const kept = this.#history.copyNamed(copy);
      files.makeFolders(posix.dirname(path));
      if (kept) files.writePieces(path, [readFileSync(kept.hostPath)]);
      else files.remove(path);
      this.#written.delete(path);
    }
  }

  #toRestore(call: number): Output[] {
    return this.#history.outputs.filter((output) => {
      if (output.call !== call) return false;
      const place = this.#placeOf(output.path);
      // What was appended after the call's own lines must stay.
      if ((place?.info?.stats.size ?? -1) >= (output.grownTo ?? Infinity)) return false;
      return (place && digestOf(place)) !== output.after;
    });
  }

  #keep(output: Output, isAppend: boolean): void {
    const place = this.#placeOf(output.path);
    const after = place && digestOf(place);
    const info = after ? place.info : undefined;
    if (after || output.before)
      this.#history.addOutput({ ...output, after, grownTo: isAppend ? info?.stats.size : undefined }, info);
  }

  #asFound(path: string, digest: string | undefined): string | undefined {
    const outputs = this.#history.outputs.filter((output) => output.path === path);
    const last = this.#history.outputs.indexOf(outputs.at(-1)!);
    const isAsCallsLeftIt = last >= 0 && last < this.#firstOwn && outputs.at(-1)!.after === digest;
    return isAsCallsLeftIt && !this.#touched.has(path) && !this.#replayed.has(path)
      ? outputs[0]!.before
      : digest;
  }

  /** Only a tool that works on the script's files reads a relative path as one of them. */
  #guestPathIn(text: string, usesFiles: boolean | undefined): string | undefined {
    if (text === "" || text.length > MAX_PATH_CHARS || !(usesFiles || ABSOLUTE.test(text))) return undefined;
    const path = text.replace(/^file:\/\//, "");
    const hosts = Object.keys(this.#hostFolders).filter((folder) => isWithin(folder, path));
    const host = hosts.toSorted((a, b) => b.length - a.length)[0];
    if (host) return posix.join(this.#hostFolders[host]!, relative(host, path).replaceAll(sep, "/"));
    return usesFiles || /^\/(workspace|mnt)(\/|$)/.test(path) ? path : undefined;
  }

  #mentionsHeld(text: string): boolean {
    return Object.entries(this.#hostFolders).some(
      ([host, folder]) =>
        text.indexOf(host) > 0 && [...this.#held].some((path) => isWithin(folder, path, "/")),
    );
  }

  #digestAt(path: string): string | undefined {
    const place = this.#placeOf(path);
    return place && digestOf(place);
  }

  #placeOf(path: string | undefined): Place | undefined {
    try {
      return path === undefined ? undefined : this.#files.resolve(path, "follow");
    } catch {
      // It is no path, or none that a script can reach.
      return undefined;
    }
  }
}

function realOf(place: Place): Place {
  return { ...place, volume: place.volume.options.heldFor ?? place.volume };
}

function digestOf({ volume, path }: Place): string | undefined {
  const info = volume.backend.find(path);
  return info?.stats.isFile() ? hashFile(info) : undefined;
}

function stringsIn(value: Json): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}
