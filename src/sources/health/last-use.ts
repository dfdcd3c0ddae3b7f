// Keeps the last use of a source. A gateway goes by its own uses, since another may run elsewhere or with another PATH.
// It also leaves a failure in the store until its next good use, so that `doctor` and the console can tell of it.
import { setTimeout as sleep } from "node:timers/promises";
import { isDown, prevailing, type Use } from "../../core/health.ts";
import type { ToolSource } from "../../core/source.ts";
import { sha256 } from "../../platform/digest.ts";
import { messageOf } from "../../platform/errors.ts";
import { stringifyJson } from "../../platform/json.ts";
import type { SourceContext } from "../kind.ts";

/** While a state stays the same, the store is brought up to date this often. */
export const STORED_EVERY_MS = 60_000;
/** A good use waits this long before it looks for a stored failure to end, which keeps the store off a call's path. */
const LATER_MS = 1000;
const KEPT_MS = 7 * 24 * 60 * 60 * 1000;
const VERSION = 1;

export class LastUse {
  use: Use | undefined;
  /** Settles once the uses so far are in the store, apart from those that wait for `LATER_MS`. */
  storing: Promise<void> = Promise.resolve();
  readonly #context: SourceContext;
  readonly #identity: unknown;
  #stored: Use | undefined;

  /** Gateways whose sources have the same `identity` share a stored failure. Without one, nothing is stored. */
  constructor(context: SourceContext, identity?: unknown) {
    this.#context = context;
    this.#identity = identity;
  }

  note(use: Use): void {
    const { lazy, signal } = this.#context;
    // Whatever stops the gateway often stops its servers too.
    if (signal.aborted) return;
    const before = this.use;
    this.use = prevailing(before, use);
    if (!this.#identity || this.use === before || use.state === "idle") return;
    // `doctor` and the console open sources lazily. That they can start a server does not show that a host's gateway can.
    if (lazy && use.kind !== "call") return;
    const stored = this.#stored;
    const isSame = stored?.state === use.state && stored.kind === use.kind;
    if (isSame && use.at - stored.at < STORED_EVERY_MS) return;
    this.#stored = use;
    if (lazy || isDown(use.state) || (stored && isDown(stored.state))) this.#enqueue(use);
    else void this.#enqueueLater(use);
  }

  async #enqueueLater(use: Use): Promise<void> {
    // A gateway that closes sooner does it then. A signal of its own keeps many sources from crowding the gateway's.
    const signal = AbortSignal.any([this.#context.signal]);
    await sleep(LATER_MS, undefined, { signal, ref: false }).catch(() => {});
    if (!isDown(this.use!.state)) this.#enqueue(use);
  }

  #enqueue(use: Use): void {
    this.storing = this.storing
      .then(() => this.#store(use))
      .catch((error: unknown) =>
        this.#context.log("debug", `A server's state was not stored: ${messageOf(error)}`),
      );
  }

  /** A store that cannot be read is reported elsewhere. */
  async storedFailure(): Promise<Use | undefined> {
    return this.#identity ? this.#read().catch(() => undefined) : undefined;
  }

  get #key(): string {
    return `failure ${sha256(stringifyJson(this.#identity))}`;
  }

  async #read(): Promise<Use | undefined> {
    const record = JSON.parse((await this.#context.vault().read(this.#key)) ?? "{}");
    return record.version === VERSION ? record.use : undefined;
  }

  async #store(use: Use): Promise<void> {
    const vault = this.#context.vault();
    const before = await this.#read();
    if (prevailing(before, use) !== use) return;
    if (isDown(use.state)) await vault.write(this.#key, JSON.stringify({ version: VERSION, use }), KEPT_MS);
    else if (before) await vault.take(this.#key);
  }
}

/** The source that `open` gives, with a record of its last use. */
export function withHealth(
  context: SourceContext,
  open: (context: SourceContext) => ToolSource,
  identity?: unknown,
): ToolSource {
  const last = new LastUse(context, identity);
  const source = open({ ...context, onUse: (use) => last.note(use) });
  // A command that runs one script closes the store right after it, so its calls wait until their use is stored.
  const callAndStore: ToolSource["call"] = (...args) => source.call(...args).finally(() => last.storing);
  return {
    ...source,
    ...(context.lazy && { call: callAndStore }),
    lastUses: async () => ({ last: last.use }),
    storedFailure: () => last.storedFailure(),
  };
}
