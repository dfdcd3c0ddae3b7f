// One team gateway's side of removals.ts. It keeps the record in memory, so that a request is checked without the store.
// What this gateway has to say holds here at once, and goes to the store as soon as that answers.
import { randomUUID } from "node:crypto";
import type { Log } from "../core/log.ts";
import { RENEW_MS } from "../core/store.ts";
import { messageOf } from "../platform/errors.ts";
import {
  type CredentialWord,
  editRemovals,
  lastNamedAt,
  nameKey,
  type NameWord,
  type Removals,
  removalsIn,
} from "./removals.ts";
import type { RunStore } from "./store.ts";

/** A command that was killed while it deleted a caller's data keeps them out for no longer than this. */
const ERASING_MS = 60_000;

/** A word that the store does not have yet. `sinceMs` is by this process's clock. */
interface Unsent {
  isRemoved: boolean;
  sinceMs: number;
}

export interface Obeying {
  /** Whether this gateway's own config takes the credential. */
  allows(credential: string): boolean;
  /** Stops whoever has lost access, and resolves when nothing more of theirs will be saved. `named` are `nameKey`s. */
  obey(named: ReadonlySet<string>): Promise<void>;
  /** Deletes what only this gateway can reach of a caller whom it has let go. */
  erase(key: string): Promise<void>;
}

export class Follower {
  readonly #id = randomUUID();
  readonly #store: RunStore;
  readonly #log: Log;
  readonly #gateway: Obeying;
  readonly #startMs = performance.now();
  readonly #credentials = new Map<string, CredentialWord>();
  readonly #names = new Map<string, NameWord>();
  readonly #unsent = new Map<string, Unsent>();
  readonly #watching: Promise<() => void>;
  readonly #renewal = setInterval(() => this.#report(), RENEW_MS).unref();
  /** When this gateway started, by the store's clock. It is known once the store has answered. */
  #startAt: number | undefined;
  #clockOffsetMs = 0;
  #text: string | undefined;
  #saidAt = 0;
  #obeyedAt = 0;
  #obeying: Promise<unknown> = Promise.resolve();
  #reporting: Promise<void> = Promise.resolve();
  #isReportDue = false;
  #isCutOff = false;
  #isClosed = false;

  constructor(store: RunStore, log: Log, gateway: Obeying) {
    this.#store = store;
    this.#log = log;
    this.#gateway = gateway;
    const look = (): void => void this.look().catch((error: unknown) => this.#onFailure(error));
    this.#watching = store.removals.watch(look).catch(() => () => {});
    void this.#watching.then(look);
  }

  get hasHeard(): boolean {
    return this.#startAt !== undefined;
  }

  /** The credentials that the store's last word has taken away. */
  get removed(): string[] {
    return [...this.#credentials.keys()].filter((credential) => this.isRemoved(credential));
  }

  isRemoved(credential: string): boolean {
    return (this.#unsent.get(credential) ?? this.#credentials.get(credential))?.isRemoved === true;
  }

  /** When `codemode callers remove` last named this caller, in milliseconds since 1970. */
  removedAt(name: string): number | undefined {
    return this.#wordOn(name)?.at;
  }

  isErasing(name: string): boolean {
    const word = this.#wordOn(name);
    return word?.isErasing === true && performance.now() + this.#clockOffsetMs < word.at + ERASING_MS;
  }

  /** Tells the other gateways that this one's config has lost or gained a credential. */
  say(credential: string, isRemoved: boolean, sinceMs = performance.now()): void {
    this.#unsent.set(credential, { isRemoved, sinceMs });
    this.#report();
  }

  /** Resolves when the gateway has heard all that the store held at the time of this call. */
  async look(): Promise<void> {
    const { text, now } = await this.#store.removals.read();
    if (this.#isClosed) return;
    this.#clockOffsetMs = now - performance.now();
    this.#startAt ??= this.#startMs + this.#clockOffsetMs;
    if (text === this.#text) return;
    this.#hear(removalsIn(text), this.#startAt);
    this.#text = text;
  }

  async close(): Promise<void> {
    clearInterval(this.#renewal);
    (await this.#watching)();
    if (this.#unsent.size > 0) this.#report();
    this.#isClosed = true;
    await this.#reporting;
    if (this.#unsent.size > 0)
      this.#log("error", "The store did not get the last edit to who has access. Make it on each replica.");
    if (!this.#isCutOff) await this.#store.removals.leave(this.#id).catch(() => {});
  }

  #wordOn(name: string): NameWord | undefined {
    return this.#names.size > 0 ? this.#names.get(nameKey(name)) : undefined;
  }

  #hear(removals: Removals, startAt: number): void {
    for (const [credential, word] of takeNewer(this.#credentials, removals.credentials)) {
      // The config that a gateway starts with is a newer word than any removal before that start.
      const isPutBack = word.isRemoved && word.at < startAt && this.#gateway.allows(credential);
      if (!isPutBack || this.#unsent.has(credential)) continue;
      this.#log("warning", "This config has a token or a provider that had been removed. It works again.");
      this.say(credential, false, this.#startMs);
    }
    const erasing = new Set([...this.#names].filter(([, word]) => word.isErasing).map(([key]) => key));
    const named = takeNewer(this.#names, removals.names).filter(([, { at }]) => at >= startAt);
    // The command says two words. A gateway that has missed the first does its share of the erasing at the second.
    const toErase = named.filter(([key, { isErasing }]) => isErasing || !erasing.has(key));
    const obeying = this.#gateway
      .obey(new Set(named.map(([key]) => key)))
      .then(() => Promise.all(toErase.map(([key]) => this.#gateway.erase(key))));
    this.#obeying = Promise.allSettled([this.#obeying, obeying]).then(() => {
      this.#obeyedAt = Math.max(this.#obeyedAt, lastNamedAt(removals));
      this.#report();
    });
  }

  /** Sends what there is to say, and how far this gateway has obeyed. After a failure, the next renewal does. */
  #report(): void {
    if (this.#isReportDue || this.#isClosed) return;
    this.#isReportDue = true;
    this.#reporting = this.#reporting
      .then(async () => {
        this.#isReportDue = false;
        if (this.#unsent.size > 0) await this.#send();
        await this.#store.removals.confirm(this.#id, this.#obeyedAt);
        this.#isCutOff = false;
      })
      .catch((error: unknown) => this.#onFailure(error));
  }

  async #send(): Promise<void> {
    const [words, nowMs] = [[...this.#unsent], performance.now()];
    const earliest = this.#saidAt + 1;
    const removals = await editRemovals(this.#store, ({ credentials }, now) => {
      for (const [credential, { isRemoved, sinceMs }] of words) {
        // A word that had to wait for the store keeps its own time, and so does not undo a later one.
        const at = Math.max(now - (nowMs - sinceMs), earliest);
        this.#saidAt = Math.max(this.#saidAt, at);
        if (at > (credentials[credential]?.at ?? 0)) credentials[credential] = { at, isRemoved };
      }
    });
    for (const [credential, word] of words)
      if (this.#unsent.get(credential) === word) this.#unsent.delete(credential);
    takeNewer(this.#credentials, removals.credentials);
    // The store may have had a newer word than one of ours.
    void this.#gateway.obey(new Set());
  }

  #onFailure(error: unknown): void {
    if (this.#isCutOff || this.#isClosed) return;
    this.#isCutOff = true;
    this.#log("warning", `Removals of callers do not pass between gateways for now. ${messageOf(error)}`);
  }
}

/** Puts into `known` the words that are newer than its own, and gives those. Readings can come out of order. */
function takeNewer<Word extends { at: number }>(
  known: Map<string, Word>,
  read: Record<string, Word>,
): [string, Word][] {
  const newer = Object.entries(read).filter(([key, { at }]) => at > (known.get(key)?.at ?? 0));
  for (const [key, word] of newer) known.set(key, word);
  return newer;
}
