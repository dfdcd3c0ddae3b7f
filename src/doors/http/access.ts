// Access ends when it is taken away. A name has one credential at a time, so all that this gateway holds under a name
// was begun with that credential. When an edit here or a removal in the store takes the credential away, the name's runs
// are stopped, its requests are ended and the gateway forgets it, before anything else can happen. That never waits for
// the store. A write does wait: it leaves only after the store's removals have been read, so no replica sends one too late.
import { CodemodeError } from "../../core/errors.ts";
import { hasAuthentication, type HttpSettings } from "../../core/settings.ts";
import { LEASE_MS } from "../../core/store.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { RemovalFollower } from "../../ledger/removals/follower.ts";
import { nameKey } from "../../ledger/removals/record.ts";
import { messageOf } from "../../platform/errors.ts";
import { remembered } from "../../platform/maps.ts";
import type { Caller } from "../../runs/callers/caller.ts";
import { eraseHere } from "../callers/erase.ts";
import { Credentials, providerOf } from "./credentials.ts";
import type { Endpoint } from "./endpoint.ts";
import { Refusal } from "./refusal.ts";

const CAUSES = {
  edit: "an edit to the gateway's config took away what had let them in",
  replica: "an edit to another replica's config took away what had let them in",
  command: "the operator has removed them",
  unnamed: "the gateway now requires authentication",
};
type Cause = keyof typeof CAUSES;

const credentialsOf = remembered((http: HttpSettings) => new Credentials(http));

export class Access {
  readonly #gateway: Gateway;
  readonly #endpoint: Endpoint;
  /** Tells our questions from those of unrelated gateways in one SQLite file. All gateways on PostgreSQL are one team. */
  readonly #team: string;
  /** A gateway whose store is in memory has no replicas, and must work without a disk. */
  readonly #isAlone: boolean;
  readonly #dismissals = new Set<Promise<unknown>>();
  #credentials: Credentials;
  #edits: number;
  /** Only a gateway with named callers follows the store. */
  #follower: RemovalFollower | undefined;
  #sweeper: NodeJS.Timeout | undefined;

  constructor(gateway: Gateway, endpoint: Endpoint) {
    this.#gateway = gateway;
    this.#endpoint = endpoint;
    this.#team = gateway.store.kind === "remote" ? "" : gateway.place;
    this.#isAlone = gateway.store.kind === "memory";
    this.#credentials = credentialsOf(gateway.settings.http);
    this.#edits = gateway.edits;
    gateway.listeners.add(this.#onChange);
    if (hasAuthentication(gateway.settings.http)) this.#follow();
  }

  /** This stays true once it is, so that an edit that removes the last token does not let everyone in. */
  get isRequired(): boolean {
    return this.#follower !== undefined;
  }

  /** Throws a `Refusal` if the store says that this caller may not come in, although the config lets them. */
  check(name: string): void {
    if (this.#follower?.isErasing(name))
      throw new Refusal(503, "The operator is removing this caller's data. Nothing was run.", {
        "retry-after": "1",
      });
    if (!this.#isValid(this.#credentials.of(name)))
      throw new Refusal(401, "This token is no longer accepted. Ask the gateway's operator for another.");
  }

  /** When the operator last removed this name. A JWT from before that is worth nothing. */
  async removedAt(name: string): Promise<number | undefined> {
    if (!this.#follower?.hasReadStore) {
      await this.#refresh().catch(() => {
        const message = "The gateway cannot read its store, which says who was removed. Try again shortly.";
        throw new Refusal(503, message, { "retry-after": "1" });
      });
    }
    return this.#follower?.removedAt(name);
  }

  /** Answers a request whose caller has just been identified. */
  serve(name: string | undefined, answer: (caller: Caller) => Promise<void>): Promise<void> {
    const credential = name !== undefined && this.#credentials.of(name);
    return this.#gateway.executor.serve(name, (caller) => {
      if (credential)
        caller.admission ??= { by: { team: this.#team, credential }, confirm: () => this.#refresh() };
      return answer(caller);
    });
  }

  async close(): Promise<void> {
    this.#gateway.listeners.delete(this.#onChange);
    clearInterval(this.#sweeper);
    await this.#follower?.close();
  }

  #follow(): RemovalFollower {
    const { store, log } = this.#gateway;
    // A run of a gateway that was killed counts as interrupted only after its lease.
    this.#sweeper = setInterval(() => void this.#withdrawQuestions(), LEASE_MS).unref();
    return (this.#follower = new RemovalFollower(store, log, {
      allows: (credential) => this.#credentials.allows(credential),
      enforce: (removedNames) => this.#enforce(removedNames),
      erase: (key) => eraseHere(this.#gateway, key),
    }));
  }

  async #refresh(): Promise<void> {
    try {
      await this.#follower?.refresh();
    } catch (error) {
      if (!this.#isAlone) throw error;
    }
  }

  #isValid(credential: string | undefined): boolean {
    if (credential === undefined || !this.#credentials.allows(credential)) return false;
    return ![credential, providerOf(credential)].some((each) => this.#follower?.isRemoved(each));
  }

  readonly #onChange = (): void => {
    const { settings, edits } = this.#gateway;
    const before = this.#credentials;
    const after = credentialsOf(settings.http);
    const isEdit = edits !== this.#edits;
    this.#credentials = after;
    this.#edits = edits;
    if (before === after) return;
    if (!this.#follower) {
      if (!hasAuthentication(settings.http)) return;
      this.#stopUnnamed();
    }

    const follower = this.#follower ?? this.#follow();
    const known = new Set([...before.mentioned, ...after.mentioned, ...follower.removedCredentials]);
    const changed = [...known].filter((each) => before.allows(each) !== after.allows(each));
    for (const credential of changed) {
      const isRemoved = !after.allows(credential);
      // A library object that closes takes its tokens with it, which says nothing of the other replicas.
      const isForOthers = !this.#isAlone && (isEdit || !isRemoved);
      if (isForOthers || follower.isRemoved(credential)) follower.publish(credential, { isRemoved });
    }
    if (changed.length > 0) void this.#enforce();
  };

  /** The library's own runs have no name either. They go on, so only what hosts have begun is stopped. */
  #stopUnnamed(): void {
    const caller = this.#gateway.executor.caller();
    const reason = reasonFor("unnamed");
    const fromHosts = [...caller.going].filter(({ spec }) => spec.origin || spec.isFromApp);
    for (const run of fromHosts.toReversed()) run.stop(reason);
    this.#endpoint.cutOff(caller, reason.message);
  }

  async #enforce(removedNames?: ReadonlySet<string>): Promise<void> {
    const callers = new Set([...this.#gateway.executor.callers, ...this.#endpoint.callers]);
    for (const caller of callers) {
      const cause = this.#causeFor(caller, removedNames);
      if (!cause) continue;
      const dismissal = this.#dismiss(caller, cause).finally(() => this.#dismissals.delete(dismissal));
      this.#dismissals.add(dismissal);
    }
    // Earlier dismissals count too. The gateway no longer lists those callers, but their sandboxes may still be saving.
    await Promise.all([...this.#dismissals, this.#withdrawQuestions()]);
  }

  #causeFor({ name, admission }: Caller, removedNames?: ReadonlySet<string>): Cause | undefined {
    if (name === undefined) return undefined;
    if (removedNames?.size && removedNames.has(nameKey(name))) return "command";
    const credential = admission?.by.credential ?? this.#credentials.of(name);
    if (this.#isValid(credential)) return undefined;
    return credential && this.#credentials.allows(credential) ? "replica" : "edit";
  }

  #dismiss(caller: Caller, cause: Cause): Promise<unknown> {
    const { executor, log } = this.#gateway;
    const name = caller.name!;
    const reason = reasonFor(cause);
    if (!caller.dismissal) log("info", "removed", { caller: name, cause, runs: caller.going.size });
    const stopping = caller.dismiss(reason);
    this.#endpoint.cutOff(caller, reason.message);
    // An open request may still know a caller who has been forgotten, and whose name has a new owner.
    const isCurrent = executor.callers.includes(caller);
    return Promise.all([stopping, isCurrent ? this.#gateway.forget(name) : undefined]);
  }

  /** A live run withdraws its own question when it stops. An interrupted run cannot, so its question is withdrawn here. */
  async #withdrawQuestions(): Promise<void> {
    const { store, log } = this.#gateway;
    try {
      for (const question of await store.questions.waiting()) {
        const { admittedBy, run, caller = "" } = question;
        if (admittedBy?.team !== this.#team || this.#isValid(admittedBy.credential)) continue;
        // A replica may run it with a token that has not reached our config yet.
        if ((await store.jobs.show(run))?.last.status !== "interrupted") continue;
        await store.questions.withdraw(question);
        log("info", "withdrawn", { caller, run });
      }
    } catch (error) {
      log("debug", `The questions of removed callers were not looked for: ${messageOf(error)}`);
    }
  }
}

function reasonFor(cause: Cause): CodemodeError {
  const message = `This caller's access has ended: ${CAUSES[cause]}. Ask the gateway's operator.`;
  return new CodemodeError("cancelled", message);
}
