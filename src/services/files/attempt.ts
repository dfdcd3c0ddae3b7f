// One try of a job, as the files see it. Every change that the try makes passes through `change`. If it is held, it
// reaches no real file. Otherwise the job's history learns of it first, so that a retry knows what was there before.
import type { HeldChange, Try, TryFiles } from "../../core/workspace.ts";
import { messageOf } from "../../platform/errors.ts";
import { callsOf } from "./calls.ts";
import type { FileSystem } from "./file-system.ts";
import { History } from "./history.ts";
import { Hold } from "./hold.ts";
import { Retry } from "./retry.ts";
import type { How, Tally } from "./tally.ts";
import { guestPathOf, type Place, type Volume } from "./volume.ts";

interface Context {
  /** The files as tools see them. */
  files: FileSystem;
  tally: Tally;
  /** The caller's volumes, and those that the sandbox sees now, which are a hold's while there is one. */
  volumes: { real: Volume[]; shown: Volume[] };
  hostFolders: Record<string, string>;
}

export function beginTry(attempt: Try, { files, tally, volumes, hostFolders }: Context): TryFiles {
  const isDry = attempt.mode === "dry";
  const history = new History(attempt);
  /** The paths that this try has changed, and whether it has only appended to each. */
  const touched = new Map<string, boolean>();
  /** Each with the count of its last change. */
  const heldPaths = new Map<string, number>();
  let changeCount = 0;
  const { beforeChange, ...calls } = callsOf(attempt, { files, hostFolders, history, touched, heldPaths });
  const retry =
    attempt.retry && history.entries.size > 0 ? new Retry(history, attempt.retry, touched) : undefined;
  let hold: Hold | undefined;

  function startHold(): Hold {
    hold ??= new Hold(volumes.real, isDry);
    volumes.shown = hold.volumes;
    return hold;
  }

  function release(): void {
    if (!hold) return;
    volumes.shown = [...volumes.real];
    hold.remove();
    hold = undefined;
    heldPaths.clear();
    retry?.onRelease();
  }

  function held(): HeldChange[] {
    if (!hold || heldPaths.size === 0) return [];
    retry?.mergeAppends();
    const changes = hold.changes(
      (place, action) =>
        tally.change([place], touched.get(guestPathOf(place)) ? "append" : "replace", action),
      tally.locks,
    );
    // What was only rewound stays as the earlier tries left it.
    const isNeeded = (folder: string): boolean =>
      [...heldPaths.keys()].some((path) => path.startsWith(`${folder}/`));
    const own = changes.filter(
      ({ path, kind, isFolder }) => heldPaths.has(path) || (isFolder && kind !== "deleted" && isNeeded(path)),
    );
    // A file that the script left as it was has nothing to lose.
    hold.unapplied.clear();
    for (const { path } of own) hold.unapplied.add(path);
    // A file may have been moved, so it is deleted no sooner than what was listed before it is made.
    let latest = 0;
    return own.map((change) => {
      const since = heldPaths.get(change.path) ?? 0;
      latest = Math.max(latest, since);
      return { ...change, since: change.kind === "deleted" ? latest : since };
    });
  }

  function afterChange(place: Place, how: How): void {
    const path = guestPathOf(place);
    const { heldFor, isPrivate, writer, unapplied, folder, servesTool } = place.volume;
    retry?.afterChange(place, how);
    touched.set(path, how === "append" && touched.get(path) !== false);
    unapplied?.add(path);
    if (heldFor) return void heldPaths.set(path, ++changeCount);
    attempt.onUse?.(folder);
    if (isPrivate || typeof writer === "string" || writer.isOverlay) {
      const isNew = history.entries.get(path)?.was === "absent" && !touched.get(path);
      if (!isNew && !servesTool) attempt.onUnlistedChange?.(path);
      return;
    }
    const info = writer.find(place.path);
    if (!(info ?? place.info)?.stats.isDirectory())
      attempt.onChange?.(path, info ? (place.info ? "modified" : "created") : "deleted");
  }

  tally.attempt = {
    isDry,
    retry,
    change(places, how, action) {
      const real = places.filter(({ volume }) => !volume.heldFor);
      for (const place of places) beforeChange(place, how);
      for (const place of real) history.beforeChange(place, how === "append");
      let result;
      try {
        result = action();
      } finally {
        for (const place of real) history.afterChange(place);
      }
      for (const place of places) afterChange(place, how);
      return result;
    },
  };
  if (retry && attempt.retry?.isSameScript && !retry.rewind(startHold())) release();
  if (attempt.mode) startHold();

  return {
    ...calls,
    get hasHeld() {
      return heldPaths.size > 0 || retry?.isRewound === true;
    },
    get changeCount() {
      return changeCount;
    },
    held,
    release,
    hold() {
      if (attempt.mode) startHold();
    },
    end(hasSucceeded) {
      release();
      tally.attempt = undefined;
      const notes = retry?.notes() ?? [];
      // Python hears only the errno, and may hear it while it collects garbage, where nothing is raised.
      if (tally.refusal?.details.errno === "EBADF") notes.push(tally.refusal.message);
      if (hasSucceeded) history.remove();
      else if (history.failure) {
        const cause = messageOf(history.failure);
        notes.push(`A retry would write this run's files again, since they could not be recorded: ${cause}`);
      }
      return notes;
    },
  };
}
