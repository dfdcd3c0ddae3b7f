// One try of a job, as the files see it. Every change that the try makes passes through `change`. If it is held, it
// reaches no real file. Otherwise the job's history learns of it first, so that a retry knows what was there before.
import type { CallFiles, FileUse, HeldChange, Try, TryFiles } from "../../core/workspace.ts";
import { messageOf } from "../../platform/errors.ts";
import type { JsonObject } from "../../platform/json.ts";
import { Calls } from "./calls.ts";
import type { FileSystem } from "./file-system.ts";
import { History } from "./history.ts";
import { Hold } from "./hold.ts";
import { Retry } from "./retry.ts";
import type { How, Tally, Watcher } from "./tally.ts";
import { guestPathOf, type Place, type Volume } from "./volume.ts";

export interface AttemptContext {
  tally: Tally;
  /** The caller's volumes, and those that the sandbox sees now, which are a hold's while there is one. */
  volumes: { real: Volume[]; shown: Volume[] };
  hostFolders: Record<string, string>;
}

export class Attempt implements TryFiles, Watcher {
  readonly #try: Try;
  readonly #context: AttemptContext;
  readonly #history: History;
  readonly #calls: Calls;
  readonly #retry: Retry | undefined;
  /** The paths that this try has changed, and whether it has only appended to each. */
  readonly #touched = new Map<string, boolean>();
  #hold: Hold | undefined;
  readonly #heldPaths = new Set<string>();

  constructor(attempt: Try, context: AttemptContext, files: FileSystem) {
    const { retry } = attempt;
    this.#try = attempt;
    this.#context = context;
    this.#history = new History(attempt);
    this.#calls = new Calls(files, context.hostFolders, this.#history, this.#touched, this.#heldPaths);
    context.tally.attempt = this;
    this.hold();
    if (!retry || this.#history.entries.size === 0) return;
    this.#retry = new Retry(this.#history, retry, this.#touched);
    if (retry.isSameScript && !this.#retry.rewind(this.#hold ?? this.#startHold())) {
      this.release();
      this.hold();
    }
  }

  get hasHeld(): boolean {
    return this.#heldPaths.size > 0 || this.#retry?.isRewound === true;
  }

  get isDry(): boolean {
    return this.#try.mode === "dry";
  }

  hold(): void {
    if (!this.#hold && this.#try.mode) this.#startHold();
  }

  held(): HeldChange[] {
    if (!this.#hold || this.#heldPaths.size === 0) return [];
    this.#retry?.mergeAppends();
    const changes = this.#hold.changes((place, action) =>
      this.#context.tally.change(
        [place],
        this.#touched.get(guestPathOf(place)) ? "append" : "replace",
        action,
      ),
    );
    // What was only rewound stays as the earlier tries left it.
    const isNeeded = (folder: string): boolean =>
      [...this.#heldPaths].some((path) => path.startsWith(`${folder}/`));
    return changes.filter(
      ({ path, kind, isFolder }) =>
        this.#heldPaths.has(path) || (isFolder && kind !== "deleted" && isNeeded(path)),
    );
  }

  release(): void {
    if (!this.#hold) return;
    const { volumes } = this.#context;
    volumes.shown = [...volumes.real];
    this.#hold.remove();
    this.#hold = undefined;
    this.#heldPaths.clear();
    this.#retry?.onRelease();
  }

  ofCall(tool: FileUse, args: JsonObject): CallFiles | undefined {
    return this.#calls.of(tool, args);
  }

  cannotRestore(id: number): string | undefined {
    return this.#calls.cannotRestore(id);
  }

  restore(id: number): void {
    this.#calls.restore(id);
  }

  end(hasSucceeded: boolean): string[] {
    this.release();
    this.#context.tally.attempt = undefined;
    const { failure } = this.#history;
    if (hasSucceeded) this.#history.remove();
    const notes = this.#retry?.notes() ?? [];
    if (hasSucceeded || !failure) return notes;
    return [
      ...notes,
      `A retry would write this run's files again, since they could not be recorded: ${messageOf(failure)}`,
    ];
  }

  change<T>(places: Place[], how: How, action: () => T): T {
    const real = places.filter(({ volume }) => !volume.options.heldFor);
    for (const place of places) this.#calls.beforeChange(place, how);
    for (const place of real) this.#history.beforeChange(place, how === "append");
    let result: T;
    try {
      result = action();
    } finally {
      for (const place of real) this.#history.afterChange(place);
    }
    for (const place of places) this.#afterChange(place, how);
    return result;
  }

  fresh(place: Place, bytes: Uint8Array): Uint8Array {
    return this.#retry && !place.volume.options.servesTool ? this.#retry.fresh(place, bytes) : bytes;
  }

  onRead(place: Place): void {
    if (!place.volume.options.servesTool) this.#retry?.onRead(place);
  }

  #afterChange(place: Place, how: How): void {
    const path = guestPathOf(place);
    const { heldFor, isPrivate, writer } = place.volume.options;
    this.#retry?.afterChange(place, how);
    this.#touched.set(path, how === "append" && this.#touched.get(path) !== false);
    if (heldFor) return void this.#heldPaths.add(path);
    if (isPrivate || typeof writer === "string" || writer.isOverlay || !this.#try.onChange) return;
    const info = writer.find(place.path);
    if (!(info ?? place.info)?.stats.isDirectory())
      this.#try.onChange(path, info ? (place.info ? "modified" : "created") : "deleted");
  }

  #startHold(): Hold {
    const { volumes } = this.#context;
    this.#hold = new Hold(volumes.real, this.isDry);
    volumes.shown = this.#hold.volumes;
    return this.#hold;
  }
}
