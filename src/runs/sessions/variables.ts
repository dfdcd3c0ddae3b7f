import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../platform/errors.ts";
import type { RunRecord } from "../../core/records.ts";
import type { Variables } from "../../core/store.ts";
import type { RunStore } from "../../ledger/store.ts";
import type { Retry } from "../replay/retry.ts";
import { sha256 } from "../../platform/digest.ts";

/** How long a gateway waits for the variables that another is still saving. */
const WAIT_MS = 3000;
const POLL_MS = 25;

export const MAY_BE_BEHIND =
  "The session's variables are as they were after another of its runs, so some may be out of date.";
const NOT_AS_AT_START =
  "The variables that this script had started with were not saved, so it has them as its last try left them.";
const NOT_SAVED = "The store does not have the variables that earlier scripts left for the resumed run.";

/** Variables to put into a sandbox. */
export interface Restorable {
  bytes: Uint8Array;
  /** Set if they are from another point of the session than the one that was asked for. */
  isBehind: boolean;
  /** Set if they come from another gateway's run of this session, and take the place of ours. */
  isNewer?: boolean;
  /** Set if they come from another session, in which a retried run had run: that session's key. */
  adoptedFrom?: string;
  /** Names that a script has assigned since this time keep their values. */
  keepsSince?: number;
}

/** One session's variables in the store. To the gateway they are only bytes. */
export class SavedVariables {
  readonly key: string;
  /** Whether the last save left nothing out. */
  isWhole = false;
  /** The session's last run whose variables a sandbox had, or has. */
  #lastRun: string | undefined;
  #savedRun: string | undefined;
  /** The runs whose variables may still come, oldest first. */
  #awaited: string[] = [];
  /** Runs whose variables we already have. If the store's copy comes from another run, it is newer than ours. */
  #seenRuns = new Set<string>();
  /** Orders the store's notes of a shared session. */
  #writing: Promise<unknown> = Promise.resolve();
  readonly #adopted = new Set<string>();
  readonly #store: RunStore["variables"];
  readonly #isShared: boolean;
  readonly #caller: string | undefined;

  /** Gateways that give the same `sharedName` share the session. Without one it is this gateway's alone. */
  constructor(store: RunStore["variables"], sharedName: unknown[] | undefined, caller?: string) {
    this.key = sharedName ? sha256(JSON.stringify(sharedName)) : randomUUID();
    this.#store = store;
    this.#caller = caller;
    this.#isShared = sharedName !== undefined;
  }

  get reference(): RunRecord["variables"] {
    return { key: this.key, after: this.#lastRun };
  }

  get isCurrent(): boolean {
    return this.#savedRun === this.#lastRun;
  }

  /** Call it before the run's reply. Another gateway that gets the next request then knows to wait for the save. */
  expect(run: string): Promise<unknown> | undefined {
    this.#lastRun = run;
    this.#awaited.push(run);
    if (!this.#isShared) return undefined;
    return (this.#writing = this.#writing
      .then(() => this.#store.expect(this.key, run, this.#caller))
      .then(
        () => (this.#seenRuns = new Set([run])),
        () => this.#seenRuns.add(run),
      ));
  }

  /** Variables that were not expected, such as those of an interrupted run, are dropped. */
  save(variables: Variables, isWhole: boolean): void {
    const place = this.#awaited.indexOf(variables.run);
    if (place === -1) return;
    this.#awaited = this.#awaited.slice(place + 1);
    [this.#savedRun, this.isWhole] = [variables.run, isWhole];
    const urgency = this.#isShared ? "now" : "soon";
    this.#writing = this.#writing
      .then(() => this.#store.save(this.key, variables, urgency, this.#caller))
      .catch(() => (this.isWhole = false));
  }

  /** Call it for a run that has failed, before `expect`. A retry with the same script then starts where it did. */
  keepStartOf(run: string): void {
    this.#writing = this.#writing.then(() => this.#store.copy(this.key, startKey(run))).catch(() => {});
  }

  settled(): Promise<unknown> {
    return this.#writing;
  }

  /** What a sandbox lacks, if anything: the session's variables if it `isNew`, or those that another gateway made. */
  async missing(isNew: boolean): Promise<Restorable | string | undefined> {
    if (!this.#isShared && !(isNew && this.#lastRun)) return undefined;
    const known = isNew ? undefined : this.#savedRun;
    try {
      if (isNew) await this.#writing;
      let stored = await this.#store.read(this.key, known);
      const isForeign =
        this.#isShared &&
        stored !== undefined &&
        stored.expected !== this.#lastRun &&
        !this.#seenRuns.has(stored.expected);
      if (!isNew && !isForeign) return undefined;
      const isComing = (): boolean => isForeign && stored?.run !== stored?.expected;
      for (let waitedMs = 0; isComing() && waitedMs < WAIT_MS; waitedMs += POLL_MS) {
        await sleep(POLL_MS);
        stored = await this.#store.read(this.key, known);
      }
      if (!stored?.bytes) return isNew ? undefined : MAY_BE_BEHIND;
      const isBehind = stored.run !== (isForeign ? stored.expected : this.#lastRun);
      if (isForeign) this.#seenRuns.add((this.#lastRun = this.#savedRun = stored.expected));
      return { bytes: stored.bytes, isBehind, isNewer: !isNew };
    } catch (error) {
      return `The session's saved variables could not be read. ${messageOf(error)}`;
    }
  }

  /**
   * What a retry needs of its job's variables. The same script gets those that it had started with, or a loop that
   * takes its work off a list would lose what it had taken. Another script gets those of the earlier try's session.
   */
  async ofEarlier({ last: { id, variables }, sameTry }: Retry): Promise<Restorable | string | undefined> {
    if (sameTry?.variables?.after) {
      await this.#writing;
      const key = startKey(sameTry.id);
      const { bytes, run } = (await this.#store.read(key).catch(() => undefined)) ?? {};
      if (bytes && run !== sameTry.variables.after) return NOT_AS_AT_START;
      if (bytes) return { bytes, isBehind: false, adoptedFrom: variables?.key, keepsSince: sameTry.endedAt };
    }
    if (!variables || variables.key === this.key || this.#adopted.has(variables.key)) return undefined;
    const stored = await this.#store.read(variables.key).catch(() => undefined);
    if (!stored?.bytes) return variables.after && NOT_SAVED;
    const isBehind = stored.run !== id && stored.run !== variables.after;
    return { bytes: stored.bytes, isBehind, adoptedFrom: variables.key };
  }

  onAdopted(key: string): void {
    this.#adopted.add(key);
  }
}

function startKey(run: string): string {
  return `start of ${run}`;
}
