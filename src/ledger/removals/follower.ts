// A team gateway's copy of the record of removals. It is kept in memory, so that a request is checked without the store.
// A change that this gateway publishes holds here at once, and goes to the store as soon as the store answers.
import { randomUUID } from "node:crypto";
import type { Log } from "../../core/log.ts";
import { RENEW_MS } from "../../core/store.ts";
import { messageOf } from "../../platform/errors.ts";
import type { RunStore } from "../store.ts";
import {
  type CredentialChange,
  editRemovals,
  lastNameRemovalAt,
  nameKey,
  type NameRemoval,
  parseRemovals,
  type Removals,
} from "./record.ts";

/** A command that was killed while it deleted a caller's data keeps them out for no longer than this. */
const ERASING_MS = 60_000;

/** A change that the store does not have yet. `sinceMs` is by this process's clock. */
interface UnsentChange {
  isRemoved: boolean;
  sinceMs: number;
}

/** What the follower needs of its gateway. */
export interface Enforcer {
  /** Whether this gateway's own config takes the credential. */
  allows(credential: string): boolean;
  /** Stops whoever has lost their credential or has one of these `nameKey`s. It resolves when nothing more of theirs will be saved. */
  enforce(removedNames?: ReadonlySet<string>): Promise<void>;
  /** Deletes what only this gateway can reach of a caller whom it has stopped. */
  erase(nameKey: string): Promise<void>;
}

export class RemovalFollower {
  readonly #id = randomUUID();
  readonly #store: RunStore;
  readonly #log: Log;
  readonly #enforcer: Enforcer;
  readonly #startMs = performance.now();
  readonly #credentials = new Map<string, CredentialChange>();
  readonly #names = new Map<string, NameRemoval>();
  readonly #unsent = new Map<string, UnsentChange>();
  readonly #watching: Promise<() => void>;
  readonly #renewal = setInterval(() => this.#report(), RENEW_MS).unref();
  /** When this gateway started, by the store's clock. It is known once the store has answered. */
  #startAt: number | undefined;
  #clockOffsetMs = 0;
  #lastReadText: string | undefined;
  #lastSentAt = 0;
  /** Every removal of a name up to this time has been enforced here. */
  #enforcedUpTo = 0;
  #enforcing: Promise<unknown> = Promise.resolve();
  #reporting: Promise<void> = Promise.resolve();
  #isReportQueued = false;
  #isStoreDown = false;
  #isClosed = false;

  constructor(store: RunStore, log: Log, enforcer: Enforcer) {
    this.#store = store;
    this.#log = log;
    this.#enforcer = enforcer;
    const refresh = (): void => void this.refresh().catch((error: unknown) => this.#onFailure(error));
    this.#watching = store.removals.watch(refresh).catch(() => () => {});
    void this.#watching.then(refresh);
  }

  get hasReadStore(): boolean {
    return this.#startAt !== undefined;
  }

  get removedCredentials(): string[] {
    return [...this.#credentials.keys()].filter((credential) => this.isRemoved(credential));
  }

  isRemoved(credential: string): boolean {
    const change = this.#unsent.get(credential) ?? this.#credentials.get(credential);
    return change?.isRemoved === true;
  }

  /** When `codemode callers remove` last named this caller, in milliseconds since 1970. */
  removedAt(name: string): number | undefined {
    return this.#removalOf(name)?.at;
  }

  isErasing(name: string): boolean {
    const removal = this.#removalOf(name);
    const now = performance.now() + this.#clockOffsetMs;
    return removal?.isErasing === true && now < removal.at + ERASING_MS;
  }

  /** Tells the other gateways that this one's config has lost or gained a credential. */
  publish(
    credential: string,
    { isRemoved, sinceMs = performance.now() }: { isRemoved: boolean; sinceMs?: number },
  ): void {
    this.#unsent.set(credential, { isRemoved, sinceMs });
    this.#report();
  }

  /** Resolves when this copy has all that the store held at the time of this call, and the runs that it ends are stopping. */
  async refresh(): Promise<void> {
    const { text, now } = await this.#store.removals.read();
    if (this.#isClosed) return;
    this.#clockOffsetMs = now - performance.now();
    this.#startAt ??= this.#startMs + this.#clockOffsetMs;
    if (text === this.#lastReadText) return;
    const removals = parseRemovals(text);
    this.#applyCredentials(removals, this.#startAt);
    this.#applyNames(removals, this.#startAt);
    this.#lastReadText = text;
  }

  async close(): Promise<void> {
    clearInterval(this.#renewal);
    const unwatch = await this.#watching;
    unwatch();
    if (this.#unsent.size > 0) this.#report();
    this.#isClosed = true;
    await this.#reporting;
    if (this.#unsent.size > 0)
      this.#log("error", "The store did not get the last edit to who has access. Make it on each replica.");
    if (!this.#isStoreDown) await this.#store.removals.leave(this.#id).catch(() => {});
  }

  #removalOf(name: string): NameRemoval | undefined {
    return this.#names.size > 0 ? this.#names.get(nameKey(name)) : undefined;
  }

  #applyCredentials({ credentials }: Removals, startAt: number): void {
    for (const [credential, { isRemoved, at }] of mergeNewer(this.#credentials, credentials)) {
      // The config that a gateway starts with counts as newer than any removal before that start.
      const isPutBack = isRemoved && at < startAt && this.#enforcer.allows(credential);
      if (!isPutBack || this.#unsent.has(credential)) continue;
      this.#log("warning", "This config has a token or a provider that had been removed. It works again.");
      this.publish(credential, { isRemoved: false, sinceMs: this.#startMs });
    }
  }

  /** Stops whoever has lost access, by name or by credential, and then confirms that to the store. */
  #applyNames(removals: Removals, startAt: number): void {
    const wasErasing = new Set([...this.#names].filter(([, { isErasing }]) => isErasing).map(([key]) => key));
    const removed = mergeNewer(this.#names, removals.names).filter(([, { at }]) => at >= startAt);
    // The command records a name twice: before it erases, and after. A gateway that missed the first erases at the second.
    const toErase = removed.filter(([key, { isErasing }]) => isErasing || !wasErasing.has(key));
    const enforcing = this.#enforcer
      .enforce(new Set(removed.map(([key]) => key)))
      .then(() => Promise.all(toErase.map(([key]) => this.#enforcer.erase(key))));
    this.#enforcing = Promise.allSettled([this.#enforcing, enforcing]).then(() => {
      this.#enforcedUpTo = Math.max(this.#enforcedUpTo, lastNameRemovalAt(removals));
      this.#report();
    });
  }

  /** Gives the store the unsent changes, and how far this gateway has enforced. After a failure, the next renewal does. */
  #report(): void {
    if (this.#isReportQueued || this.#isClosed) return;
    this.#isReportQueued = true;
    this.#reporting = this.#reporting
      .then(async () => {
        this.#isReportQueued = false;
        if (this.#unsent.size > 0) await this.#sendChanges();
        await this.#store.removals.confirm(this.#id, this.#enforcedUpTo);
        this.#isStoreDown = false;
      })
      .catch((error: unknown) => this.#onFailure(error));
  }

  async #sendChanges(): Promise<void> {
    const changes = [...this.#unsent];
    const nowMs = performance.now();
    const earliest = this.#lastSentAt + 1;
    const removals = await editRemovals(this.#store, ({ credentials }, now) => {
      for (const [credential, { isRemoved, sinceMs }] of changes) {
        // A change that had to wait for the store keeps its own time, and so does not undo a later one.
        const at = Math.max(now - (nowMs - sinceMs), earliest);
        this.#lastSentAt = Math.max(this.#lastSentAt, at);
        if (at > (credentials[credential]?.at ?? 0)) credentials[credential] = { at, isRemoved };
      }
    });
    for (const [credential, change] of changes)
      if (this.#unsent.get(credential) === change) this.#unsent.delete(credential);
    mergeNewer(this.#credentials, removals.credentials);
    // The store may have had a removal that is newer than one of our changes.
    void this.#enforcer.enforce();
  }

  #onFailure(error: unknown): void {
    if (this.#isStoreDown || this.#isClosed) return;
    this.#isStoreDown = true;
    this.#log("warning", `Removals of callers do not pass between gateways for now. ${messageOf(error)}`);
  }
}

/** Puts into `known` the entries that are newer than its own, and gives those. Reads of the store can end out of order. */
function mergeNewer<Entry extends { at: number }>(
  known: Map<string, Entry>,
  read: Record<string, Entry>,
): [string, Entry][] {
  const newer = Object.entries(read).filter(([key, { at }]) => at > (known.get(key)?.at ?? 0));
  for (const [key, entry] of newer) known.set(key, entry);
  return newer;
}
