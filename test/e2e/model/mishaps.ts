// Sets off a case's mishaps. Each waits for something that a server or the user sees, and never for a time, so that
// a seed repeats. The request or the form that set one off is held until the driver has struck.
import { EventEmitter, once } from "node:events";
import type { Mishap } from "./cases.ts";
import type { Model } from "./model.ts";
import { answerOf } from "./scripts.ts";
import type { Arrival, Responder } from "./servers.ts";

export const cutsOff = ({ event }: Mishap): boolean => ["kill", "close stdin", "cancel"].includes(event);

export class Mishaps {
  readonly happened: Mishap[] = [];
  /** The mishap that waits for the driver to strike. */
  due: Mishap | undefined;
  readonly #events = new EventEmitter().setMaxListeners(0);
  readonly #all: Mishap[];
  readonly #model: Model;

  constructor(all: Mishap[], model: Model) {
    this.#all = all;
    this.#model = model;
  }

  take(at: Mishap["at"], keys: string[]): Mishap | undefined {
    if (this.#model.isDryRun || this.due) return undefined;
    const mishap = this.#all.find(
      (each) => each.at === at && keys.includes(each.key) && !this.happened.includes(each),
    );
    if (mishap) this.happened.push(mishap);
    return mishap;
  }

  async untilDue(): Promise<void> {
    if (!this.due) await once(this.#events, "due");
  }

  /** Resolves once the driver has struck. */
  async hold(mishap: Mishap): Promise<void> {
    this.due = mishap;
    this.#events.emit("due");
    await once(this.#events, "struck");
  }

  onStruck(): void {
    this.due = undefined;
    this.#events.emit("struck");
  }

  /** Does with a request what its server does. */
  async serve(arrival: Arrival, respond: Responder): Promise<void> {
    const { key, target, text } = arrival;
    const apply = () => text !== undefined && this.#model.applied.set(key, arrival);
    const answer = () => respond.answer(answerOf(target, key));
    if (text !== undefined) this.#model.onSent(arrival);
    // A script that is about to be cut off gets no further, however long the driver takes.
    if (this.due && cutsOff(this.due)) return once(this.#events, "struck").then(respond.drop);

    const mishap = this.take("request", [key]);
    if (mishap?.event === "refusal") return respond.refuse();
    if (mishap?.event === "edit config") await this.hold(mishap);
    if (!mishap || mishap.event === "edit config") {
      apply();
      return answer();
    }
    if (mishap.moment !== "unapplied") apply();
    if (mishap.event === "503") return respond.fail();
    if (mishap.moment === "answered") answer();
    await this.hold(mishap);
    if (mishap.moment !== "answered") respond.drop();
  }
}
