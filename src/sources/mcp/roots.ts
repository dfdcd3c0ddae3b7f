// Many servers ask for the host's roots once, at their start, and keep them. The gateway may start a server before the
// host has named any. A call that reached such a server before the new roots would work in the wrong folders.
import type { Root } from "../../core/source.ts";
import type { Peer } from "./peer.ts";

/** How long calls wait for a server that may never ask again. */
const PATIENCE_MS = 2000;

/** Gives one connection the host's roots, and tells it when they change. */
export class GivenRoots {
  /** Set from a change until the server has the new roots. Calls wait for it. */
  catchingUp: Promise<void> | undefined;
  readonly #peer: Peer;
  readonly #current: () => Promise<Root[]>;
  /** A server that asks during a call is likely to ask again in the next. */
  #asked: "never" | "during a call" | "between calls" = "never";
  #endWait: (() => void) | undefined;

  constructor(peer: Peer, current: () => Promise<Root[]>) {
    this.#peer = peer;
    this.#current = current;
  }

  async answer(isDuringCall: boolean): Promise<Root[]> {
    if (this.#asked !== "between calls") this.#asked = isDuringCall ? "during a call" : "between calls";
    const endWait = this.#endWait;
    const roots = await this.#current();
    // The ping follows the answer, so its reply shows that the server has read that.
    if (endWait) setImmediate(() => void this.#peer.request("ping", {}).then(endWait, endWait));
    return roots;
  }

  onChange(isLive: boolean): void {
    // A server that is still starting, and has not asked yet, may not be ready for a notification.
    if (!isLive && this.#asked === "never") return;
    // From MCP 2026-07-28 on, a server asks for the roots each time that it needs them.
    if (this.#peer.envelope) return;
    void this.#peer.notify("notifications/roots/list_changed");
    if (this.#asked !== "between calls") return;
    this.catchingUp ??= new Promise<void>((resolve) => {
      this.#endWait = resolve;
      setTimeout(resolve, PATIENCE_MS).unref();
    }).finally(() => (this.catchingUp = this.#endWait = undefined));
  }
}
