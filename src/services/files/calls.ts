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

export class Calls {
  readonly #files: FileSystem;
  readonly #hostFolders: Record<string, string>;
  readonly #history: History;
  readonly #touched: ReadonlyMap<string, boolean>;
  readonly #held: ReadonlySet<string>;
  /** What tools have changed since the last call ended. */
  readonly #written = new Map<string, { before: string | undefined; isAppend: boolean }>();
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
    if (named.length === 0 && !usesFiles) return undefined;
    // A folder may hold any number of files. Those that this try has changed are what tells two writes apart.
    const folders = named.filter(({ path, info }) => !path || info?.stats.isDirectory()).map(guestPathOf);
    const inFolders = (paths: Iterable<string>): string[] =>
      folders.length > 0
        ? [...paths].filter((path) => folders.some((folder) => isWithin(folder, path, "/")))
        : [];
    const inner = inFolders(effect === "read" ? [] : this.#touched.keys()).flatMap(
      (path) => this.#placeOf(path) ?? [],
    );
    const places = new Map([...named, ...inner].map((place) => [guestPathOf(place), place]));
    const stamps = new Map([...places].map(([path, place]) => [path, stampOf(place)]));
    const digestsBy = (digest: (path: string, place: Place) => string | undefined): Digests =>
      Object.fromEntries(
        [...places].map(([path, place]) => [path, digest(path, place)]).filter(([, each]) => each),
      );
    const digests = digestsBy((_path, place) => digestOf(place));
    return {
      digests,
      asFound: digestsBy((path) => this.#asFound(path, digests[path])),
      isHeld: inFolders(this.#held).length > 0 || [...places.keys()].some((path) => this.#held.has(path)),
      changedSince: (earlier) =>
        Object.keys({ ...earlier, ...digests }).find((path) => {
          const made = this.#history.outputs.slice(this.#firstOwn).findLast((output) => output.path === path);
          return digests[path] !== earlier[path] && !(made && made.after === digests[path]);
        }),
      keep: (call) => {
        for (const [path, place] of usesFiles ? [] : places) {
          if (place.volume.options.heldFor || stampOf(place) === stamps.get(path)) continue;
          // The script may have changed it while the call was on its way.
          if (this.#history.entries.get(path)?.stamp === stampOf(place)) continue;
          this.#history.afterOutsideChange(place, stamps.get(path) !== "absent");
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
    if (!place.volume.options.servesTool) return;
    const path = guestPathOf(place);
    const { before, isAppend } = this.#written.get(path) ?? { before: digestOf(place), isAppend: true };
    this.#written.set(path, { before, isAppend: isAppend && how === "append" });
  }

  cannotRestore(call: number): string | undefined {
    for (const { path, after, copy } of this.#toRestore(call)) {
      const place = this.#placeOf(path);
      const real = place?.info && { ...place, volume: place.volume.options.heldFor ?? place.volume };
      if (real && !this.#touched.has(path) && !this.#history.isAsLeft(real))
        return `it wrote ${path}, which someone else has changed since`;
      if (after && !this.#history.copyNamed(copy)) return `it wrote ${path}, which was too large to keep`;
    }
    return undefined;
  }

  restore(call: number): void {
    const files = wholeFiles(this.#files);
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
    return isAsCallsLeftIt && !this.#touched.has(path) ? outputs[0]!.before : digest;
  }

  /** Only a tool that works on the script's files reads a relative path as one of them. */
  #guestPathIn(text: string, usesFiles: boolean | undefined): string | undefined {
    if (text === "" || text.length > MAX_PATH_CHARS) return undefined;
    const path = text.replace(/^file:\/\//, "");
    const hosts = Object.keys(this.#hostFolders).filter((folder) => isWithin(folder, path));
    const host = hosts.toSorted((a, b) => b.length - a.length)[0];
    if (host) return posix.join(this.#hostFolders[host]!, relative(host, path).replaceAll(sep, "/"));
    return usesFiles || /^\/(workspace|mnt)(\/|$)/.test(path) ? path : undefined;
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

function digestOf({ volume, path }: Place): string | undefined {
  const info = volume.backend.find(path);
  return info?.stats.isFile() ? hashFile(info) : undefined;
}

function stringsIn(value: Json): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}
