// A use with a caller's own account says two things. Whether the server is up holds for all callers, and is kept in the
// gateway. Whether it takes the key holds for that caller alone, and is kept in their sealed account, so that every
// replica knows it and connecting again clears it.
import { isDown, latest, type Standing, type Use } from "../../core/health.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Account, AccountStore } from "../../state/accounts.ts";
import { type LastUse, STORED_EVERY_MS } from "../health/last-use.ts";
import type { SourceContext } from "../kind.ts";

export type UsedAccount = Account & { lastUse?: Use & { caller?: string } };

/** What the callers of one entry share. */
export interface ServerHealth {
  last: LastUse;
  /** The account for which the last use failed, where its key may have been the cause. */
  suspect?: string;
}

/** The uses of one account, from the time that its caller connected it. */
export class AccountHealth {
  readonly #name: string;
  readonly #store: AccountStore;
  readonly #server: ServerHealth;
  readonly #context: SourceContext;
  #id: string | undefined;
  #last: Use | undefined;
  #key: Use | undefined;
  #stored: Use | undefined;
  /** Settles once the uses so far are in the store. */
  storing: Promise<void> = Promise.resolve();

  constructor(name: string, store: AccountStore, server: ServerHealth, context: SourceContext) {
    this.#name = name;
    this.#store = store;
    this.#server = server;
    this.#context = context;
  }

  /** Takes in the account as the store has it now, with what other replicas have met. */
  follow({ id, lastUse }: UsedAccount): void {
    if (id !== this.#id) this.#last = this.#key = undefined;
    this.#id = id;
    this.#stored = lastUse;
    if (lastUse && lastUse.beganAt > (this.#key?.beganAt ?? 0)) this.#key = lastUse;
  }

  note(id: string, use: Use): void {
    // A call may outlast the account that it was made with.
    if (id !== this.#id) return;
    this.#noteForAll(id, use);
    if (use.state !== "refused") this.#last = latest(this.#last, use);
    if (!isAboutKey(use, this.#key)) return;
    this.#key = latest(this.#key, use);
    if (isWorthStoring(this.#key, this.#stored)) this.#save(id, this.#key);
  }

  standing(isConnected: boolean): Standing {
    const server = this.#server.last.use;
    const key = this.#key;
    const needsAccount = !isConnected && key?.state !== "refused";
    return { last: this.#shown(), server, key, needsAccount };
  }

  #shown(): Use | undefined {
    const [server, own, key] = [this.#server.last.use, this.#last, this.#key];
    // A failure that was the server's is over once any caller has reached it again.
    const isOver = own?.reasonForAll !== undefined && server !== undefined && !isDown(server.state);
    const failures = [isOver ? undefined : own, key, server].filter((use) => use && isDown(use.state));
    if (failures.length > 0) return newest(failures);
    const use = newest([isOver ? undefined : own, key]);
    if (use?.state !== "ready" || key?.state === "ready") return use;
    const reason = `The server "${this.#name}" answers, but no call has shown yet whether it takes your key.`;
    return { ...use, state: "reachable", reason };
  }

  #noteForAll(id: string, { state, kind, beganAt, at, reasonForAll }: Use): void {
    const server = this.#server;
    if (state === "not contacted" && server.last.use?.state !== "failed") return;
    // A server that refuses a key is up.
    let forAll: Use = { state: "ready", kind, beganAt, at };
    if (reasonForAll) forAll = { ...forAll, state, reason: reasonForAll };
    else if (state === "failed" || state === "unreachable") {
      // A server may fail to start because of a wrong key. It counts for all if this key has worked, or a second one fails.
      const hasWorked = this.#key?.state === "ready" && !this.#key.isToolError;
      const isSecond = (server.suspect ??= id) !== id;
      if (!hasWorked && !isSecond) return;
      const reason = `The server "${this.#name}" failed for the last caller who used it. Their Tools page has the cause.`;
      forAll = { ...forAll, state, reason };
    }
    if (!isDown(forAll.state)) server.suspect = undefined;
    server.last.note(forAll);
  }

  #save(id: string, use: Use): void {
    const { caller, log } = this.#context;
    const withUse = (account: UsedAccount): UsedAccount | undefined =>
      account.id === id && use.beganAt >= (account.lastUse?.beganAt ?? 0)
        ? { ...account, lastUse: { ...use, caller } }
        : undefined;
    this.#stored = use;
    this.storing = this.storing
      .then(() => this.#store.update(withUse))
      .catch((error: unknown) => log("debug", `An account's state was not stored: ${messageOf(error)}`));
  }
}

/** A start says nothing of a key, unless it is refused or the last one was. */
function isAboutKey({ state, kind, hasTestedKey }: Use, key: Use | undefined): boolean {
  if (isDown(state)) return state === "refused";
  return kind === "call" || hasTestedKey === true || key?.state === "refused";
}

function isWorthStoring(use: Use, stored: Use | undefined): boolean {
  if (!stored || (use.state === "refused") !== (stored.state === "refused")) return true;
  return use.at - stored.at >= STORED_EVERY_MS;
}

/** Of two that ended together, the first is given. */
function newest(uses: (Use | undefined)[]): Use | undefined {
  return uses.filter((use) => use !== undefined).toSorted((a, b) => b.at - a.at)[0];
}
