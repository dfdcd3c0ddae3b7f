// Skips among a plan's changes to files. One change may need another, as a new file needs its new folder.
import { posix } from "node:path";
import { type CallRecord, isSkipped, keyOf } from "../../../core/calls.ts";
import type { HeldChange } from "../../../core/workspace.ts";
import { grouped } from "../../../platform/maps.ts";
import type { RunCalls } from "../../lifecycle/run-calls.ts";
import { skipsWithNeeds } from "./skips.ts";
import type { Step } from "../step.ts";

export type ChangeRow = readonly [HeldChange, CallRecord];

export class FileSkips {
  /** The changes that the user skipped in earlier tries of the job, by key, and their paths. */
  readonly #earlier: Map<string | undefined, CallRecord>;
  readonly #paths: Set<string>;
  readonly #calls: RunCalls;

  constructor(calls: RunCalls) {
    const skipped = calls.earlier.filter((row) => row.isFileChange && isSkipped(row));
    this.#earlier = new Map(skipped.map((row) => [keyOf(row), row]));
    this.#paths = new Set(skipped.flatMap(({ files = {} }) => Object.keys(files)));
    this.#calls = calls;
  }

  /** Whether the user skipped a change to this file in an earlier try. They are then asked about any change to it. */
  wasSkipped({ path }: HeldChange): boolean {
    return this.#paths.has(path);
  }

  /** Gives the rows their `needs`, and skips again what an earlier try had skipped. `writes` come after the changes. */
  link(changes: ChangeRow[], writes: Step[]): void {
    if (changes.length === 0) return;
    const byPath = new Map(changes.map((each) => [each[0].path, each]));
    for (const [{ path, kind }, row] of changes) {
      const [, ofFolder] = byPath.get(posix.dirname(path)) ?? [];
      // A folder is made before what it holds, and deleted after that.
      if (kind !== "deleted") this.#need(row, ofFolder);
      else if (ofFolder) this.#need(ofFolder, row);
      const decision = this.#earlier.get(keyOf(row))?.decision;
      if (decision) this.#calls.move(row, { to: "skipped", decision });
    }
    this.#linkMoves(changes);
    for (const { row, call } of writes)
      for (const path of call.files?.paths ?? []) this.#need(row, byPath.get(path)?.[1]);
    this.spread(changes);
  }

  /** Skips the changes that need a skipped one. A file may have been moved to one that is listed after it. */
  spread(changes: ChangeRow[]): void {
    const dependents = grouped(
      changes.flatMap(([, row]) => (row.needs ?? []).map((id) => [id, row] as const)),
    );
    const skipped = new Set(changes.map(([, row]) => row).filter(isSkipped));
    for (const { id } of skipped)
      for (const row of dependents.get(id) ?? []) if (skipsWithNeeds(row, this.#calls)) skipped.add(row);
  }

  /** A file whose content goes to another place must not be deleted or overwritten unless it gets there. */
  #linkMoves(changes: ChangeRow[]): void {
    if (changes.length < 2 || changes.every(([{ kind }]) => kind === "created")) return;
    const contents = changes.map(([change, row]) => ({ row, ...change.contents() }));
    const moved = contents.filter(({ before, after }) => before !== after);
    const places = grouped(moved.toReversed().map(({ after, row }) => [after, row]));
    for (const { row, before } of moved) if (before) this.#need(row, places.get(before)?.pop());
  }

  #need(row: CallRecord, needed: CallRecord | undefined): void {
    if (!needed) return;
    const needs = row.needs ?? [];
    needs.push(needed.id);
    this.#calls.amend(row, { needs });
  }
}
