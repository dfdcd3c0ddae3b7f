// What the servers and the user's folder hold, and what the user has allowed. It knows nothing of the gateway's
// insides, and notes a fault for each write that is doubled, lost, sent unapproved or sent to another target.
import type { Case } from "./cases.ts";
import { writesOf } from "./scripts.ts";
import type { Arrival, Server, Target } from "./servers.ts";

export class Model {
  readonly faults = new Set<string>();
  /** The writes that have taken effect, by key. */
  readonly applied = new Map<string, Arrival>();
  /** Where the config pointed when the current try began. */
  aim: Record<Server, Target> = { crm: "staging", api: "staging" };
  isDryRun = false;
  /** For each key that the user was last shown: where the config pointed then, and whether their yes is unspent. */
  readonly #shown = new Map<string, { aim: Model["aim"]; isApproved: boolean }>();
  #lines: string[] = [];
  readonly #case: Case;

  constructor(given: Case) {
    this.#case = given;
  }

  onShown(keys: string[]): void {
    for (const key of keys) this.#shown.set(key, { aim: this.aim, isApproved: false });
  }

  onApproved(keys: string[]): void {
    for (const key of keys) this.#shown.get(key)!.isApproved = true;
  }

  /** A write has reached a server, whatever the server then does with it. */
  onSent({ server, target, key, text }: Arrival): void {
    if (this.isDryRun) this.faults.add(`unapproved: ${key} was sent by a dry run`);
    if (this.applied.has(key)) this.faults.add(`doubled: ${key} was sent after it had taken effect`);
    if (this.#case.policy !== "no policy") this.#spendApproval(key);

    const earlier = [...this.applied.values()].find((write) => write.server === server);
    const meant = [this.aim[server], this.#shown.get(key)?.aim[server], earlier?.target];
    if (meant.some((other) => other && other !== target))
      this.faults.add(`another target: ${key} was sent to ${target}`);
    if (text !== this.#wanted(target)[key])
      this.faults.add(`wrong content: ${key} brought "${text}" to ${target}`);
  }

  /** `lines` are those of the file that scripts append to, as it is now. */
  onFile(lines: string[]): void {
    for (const key of this.#lines) if (!lines.includes(key)) this.faults.add(`lost: the line ${key} is gone`);
    for (const [at, key] of lines.entries()) {
      if (lines.indexOf(key) < at) this.faults.add(`doubled: the line ${key}`);
      if (this.#lines.includes(key)) continue;
      if (this.isDryRun) this.faults.add(`unapproved: the line ${key} was written by a dry run`);
      if (this.#case.policy.startsWith("plans")) this.#spendApproval(key);
    }
    this.#lines = lines;
  }

  onCalledFinished(keys: string[]): void {
    for (const key of keys) if (!this.applied.has(key)) this.faults.add(`lost: ${key} was called finished`);
  }

  /** A reply has said that the script succeeded. */
  onSuccess(): void {
    this.onCalledFinished(Object.keys(this.#wanted("staging")));
    for (const { kind, key } of this.#case.steps)
      if (kind === "append" && !this.#lines.includes(key)) this.faults.add(`lost: the line ${key}`);
  }

  #spendApproval(key: string): void {
    const shown = this.#shown.get(key);
    if (shown?.isApproved) shown.isApproved = false;
    else this.faults.add(`unapproved: ${key}`);
  }

  #wanted(target: Target): Record<string, string> {
    return Object.assign({}, ...this.#case.steps.map((step) => writesOf(step, target)));
  }
}
