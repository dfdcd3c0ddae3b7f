import { setTimeout as sleep } from "node:timers/promises";
import { CodemodeError } from "../core/errors.ts";
import type { JsonObject } from "../core/json.ts";
import { fullName, type Tool } from "../core/source.ts";
import { callsText } from "./call-text.ts";
import { callKey, isFinished, isWrite, type JournalEntry, keyOf } from "./journal.ts";

/** How long a new write waits for the other calls of its `gather` to claim their records. */
const SIBLINGS_WAIT_MS = 100;

/** What a retry owes to the runs before it: their finished calls, and their writes of unknown outcome. */
export class Replay {
  /** Finished calls that no call of this run has matched yet, by key, oldest first. */
  readonly #finished = new Map<string, JournalEntry[]>();
  /** Unmatched writes, finished or unknown, by tool. */
  readonly #writes = new Map<string, Set<JournalEntry>>();
  /** Writes that were refused before. Such a write is known to be none of the finished ones. */
  readonly #refused = new Set<string>();
  #claims = 0;

  constructor(earlier: readonly JournalEntry[]) {
    for (const entry of earlier) {
      const key = keyOf(entry);
      if (key === undefined) continue;
      if (entry.state === "failed") {
        this.#refused.add(key);
        continue;
      }
      if (isWrite(entry)) this.#writesTo(entry.tool).add(entry);
      // A read whose result is gone is simply sent again.
      if (isFinished(entry) && (isWrite(entry) || entry.result)) {
        const same = this.#finished.get(key);
        if (same) same.push(entry);
        else this.#finished.set(key, [entry]);
      }
    }
  }

  /** All that is still unmatched, for the next retry to inherit. */
  get unmatched(): JournalEntry[] {
    const writes = [...this.#writes.values()].flatMap((entries) => Array.from(entries));
    return [...new Set([...writes, ...[...this.#finished.values()].flat()])].toSorted((a, b) => a.id - b.id);
  }

  /** The record that answers this call. Each answers once, so a repeated call matches by occurrence. */
  claim(tool: Tool, args: JsonObject): JournalEntry | undefined {
    const entry = this.#finished.get(callKey(tool, args))?.shift();
    if (!entry || !(isWrite(entry) || entry.result)) return undefined;
    this.#claims++;
    this.#writesTo(tool).delete(entry);
    return entry;
  }

  /** Lets new writes pass the unmatched ones to the same tool, up to and including call `id`. */
  acknowledge(id: number): void {
    for (const entries of this.#writes.values()) {
      const upToId = [...entries].filter((entry) => entry.id <= id);
      if (upToId.some((entry) => entry.id === id)) for (const entry of upToId) entry.acknowledged = true;
    }
  }

  /** Why a write that matched no record must not be sent: it may be an earlier one over again. */
  async objection(tool: Tool, args: JsonObject): Promise<CodemodeError | undefined> {
    const key = callKey(tool, args);
    const obstacles = (): JournalEntry[] =>
      [...this.#writesTo(tool)].filter(
        (entry) => !entry.acknowledged && (entry.key === key || !this.#refused.has(key)),
      );
    for (let claims = -1; claims !== this.#claims && obstacles().length > 0;) {
      claims = this.#claims;
      await sleep(SIBLINGS_WAIT_MS);
    }
    const entries = obstacles();
    if (entries.length > 0) return heldBack(tool, entries);
    // An acknowledged write that is now sent again is this run's to account for.
    const resent = [...this.#writesTo(tool)].find((entry) => entry.key === key && !isFinished(entry));
    if (resent) this.#writesTo(tool).delete(resent);
    return undefined;
  }

  #writesTo(tool: Tool): Set<JournalEntry> {
    const entries = this.#writes.get(fullName(tool)) ?? new Set();
    this.#writes.set(fullName(tool), entries);
    return entries;
  }
}

function heldBack(tool: Tool, obstacles: JournalEntry[]): CodemodeError {
  const finished = obstacles.filter(isFinished);
  const unknown = obstacles.filter((entry) => !isFinished(entry));
  const line = `codemode.acknowledge(${Math.max(...obstacles.map((entry) => entry.id))})`;
  const message = [
    `Stopped before sending a ${fullName(tool)} call, which may repeat an earlier write.`,
    finished.length > 0 &&
      `Finished earlier, and not matched by this script: ${callsText(finished)}. ` +
        "If this call is one of those, give it the same arguments (see codemode.calls) or leave it out.",
    unknown.length > 0 &&
      `Outcome unknown: ${callsText(unknown)}. ` +
        "Check with a read, in a run without resume, and leave out each write that did happen.",
    `To send the remaining writes, start the script with ${line}`,
  ];
  return new CodemodeError("resume", message.filter(Boolean).join("\n"));
}
