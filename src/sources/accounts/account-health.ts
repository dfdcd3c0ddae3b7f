// A use with a caller's own account says two things. Whether the server is up holds for all callers, and is kept in the
// gateway. Whether it takes the key holds for that caller alone, and is kept in their sealed account, so that every
// replica knows it and connecting again clears it.
import { isDown, isFailure, prevailing, type LastUses, type Use } from "../../core/health.ts";
import type { ToolSource } from "../../core/source.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Account, AccountStore } from "../../state/accounts.ts";
import { type LastUse, STORED_EVERY_MS } from "../health/last-use.ts";
import type { SourceContext } from "../kind.ts";

export type UsedAccount = Account & { lastUse?: Use };

/** What the callers of one entry share. */
export interface ServerHealth {
  last: LastUse;
  /** The caller who last met a failure that their key may have caused, and the kind of use that failed. */
  suspect?: { caller: string | undefined; kind: Use["kind"] };
  /** The processes that callers hold, if the server is a program. */
  processes: Map<ToolSource, AccountHealth>;
}

/** The uses of one account, from the time that its caller connected it. */
export class AccountHealth {
  readonly #name: string;
  readonly #store: AccountStore;
  readonly #server: ServerHealth;
  readonly #context: SourceContext;
  #accountId: string | undefined;
  /** The caller's last use that was not refused. */
  #last: Use | undefined;
  /** The last use that says something of the key. */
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

  /** Takes in the account as the store has it now, with the uses that other replicas have stored. */
  follow({ id, lastUse }: UsedAccount): void {
    if (id !== this.#accountId) this.#last = this.#key = undefined;
    this.#accountId = id;
    this.#stored = lastUse;
    if (lastUse && lastUse.beganAt > (this.#key?.beganAt ?? 0)) this.#key = lastUse;
  }

  note(id: string, use: Use): void {
    // A call may outlast the account that it was made with.
    if (id !== this.#accountId) return;
    this.#noteForAll(use);
    if (use.state !== "refused") this.#last = prevailing(this.#last, use);
    if (!isAboutKey(use, this.#key)) return;
    this.#key = prevailing(this.#key, use);
    if (isWorthStoring(this.#key, this.#stored)) this.#save(id, this.#key);
  }

  lastUses(isConnected: boolean): LastUses {
    const server = this.#server.last.use;
    const key = this.#key;
    const needsAccount = !isConnected && key?.state !== "refused";
    return { last: this.#shown(), server, key, needsAccount };
  }

  #shown(): Use | undefined {
    const server = this.#server.last.use;
    const key = this.#key;
    // A failure that was the server's is over once any caller has reached it again.
    const isOver = this.#last?.reasonForAll !== undefined && server !== undefined && !isDown(server.state);
    const own = isOver ? undefined : this.#last;
    const failures = [own, key, server].filter(isFailure);
    if (failures.length > 0) return newest(failures);
    const use = newest([own, key]);
    if (use?.state !== "ready" || key?.state === "ready") return use;
    const reason = `The server "${this.#name}" answers, but no call has shown yet whether it takes your key.`;
    return { ...use, state: "reachable", reason };
  }

  #noteForAll({ state, kind, beganAt, at, reasonForAll }: Use): void {
    const server = this.#server;
    const { caller } = this.#context;
    if (state === "idle" || (state === "not contacted" && server.last.use?.state !== "failed")) return;
    // A server that refuses a key is up.
    let forAll: Use = { state: "ready", kind, beganAt, at };
    if (reasonForAll) forAll = { ...forAll, state, reason: reasonForAll };
    else if (state === "failed" || state === "unreachable") {
      // A wrong or revoked key can end a program, so it takes a second caller's failure to count for all.
      const isSecond = (server.suspect ??= { caller, kind }).caller !== caller;
      if (!isSecond || this.#runsForAnother()) return;
      const reason = `The server "${this.#name}" failed for the last callers who used it. Their Tools pages have the cause.`;
      forAll = { ...forAll, state, reason };
    }
    // A program that dies in every call starts well each time.
    if (!isDown(forAll.state) && (kind === "call" || server.suspect?.kind === "start"))
      server.suspect = undefined;
    server.last.note(forAll);
  }

  #runsForAnother(): boolean {
    return [...this.#server.processes].some(
      ([source, owner]) => owner !== this && source.status().state === "ready",
    );
  }

  #save(id: string, use: Use): void {
    const withUse = (account: UsedAccount): UsedAccount | undefined =>
      account.id === id && use.beganAt >= (account.lastUse?.beganAt ?? 0)
        ? { ...account, lastUse: use }
        : undefined;
    this.#stored = use;
    this.storing = this.storing
      .then(() => this.#store.update(withUse))
      .catch((error: unknown) =>
        this.#context.log("debug", `An account's state was not stored: ${messageOf(error)}`),
      );
  }
}

/** A start says nothing of a key, unless it is refused or follows a refusal. */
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
