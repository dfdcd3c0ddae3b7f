// Times the contenders in turn, work after work and round after round, so that a change in the machine's load hits all alike.
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../src/platform/errors.ts";
import { median, timeMs } from "../measure.ts";
import { BareClient } from "./client.ts";
import type { Contender } from "./contenders.ts";
import { type Result, type Timing, type Work, WORK_NAMES, WORKS } from "./works.ts";

/** Samples in one process. Their median counts, so the first ones, on a cold JIT, do not. */
const REPEATS = { empty: 1001, calls: 15, fanOut: 15, large: 5 };
/** A work stops repeating after this long, and one that takes this long once is left out of later rounds. */
const PATIENCE_MS = 10_000;
/** Lets what a contender starts in the background finish. */
export const SETTLE_MS = 1500;

export async function race(contenders: Contender[], rounds: number): Promise<Result[]> {
  const entrants = contenders.map((contender) => new Entrant(contender));
  for (const entrant of entrants) await entrant.prime();
  for (let round = 1; round <= rounds; round++) {
    console.error(`Round ${round} of ${rounds}`);
    for (const entrant of entrants) await entrant.start();
    for (const [work, repeats] of Object.entries(REPEATS) as [Work, number][])
      for (const entrant of entrants) await entrant.time(work, repeats);
    for (const entrant of entrants) await entrant.stop();
  }
  return entrants.map((entrant) => entrant.result());
}

class Entrant {
  readonly #contender: Contender;
  readonly #samples = new Map(WORK_NAMES.map((work) => [work, [] as number[]]));
  readonly #failures = new Map<Work, string>();
  #client: BareClient | undefined;

  constructor(contender: Contender) {
    this.#contender = contender;
  }

  /** One start that is not timed, for set-up and caches. */
  async prime(): Promise<void> {
    const client = new BareClient(this.#contender.launch);
    try {
      await client.connect();
      await this.#contender.configure?.(client);
      await this.#perform(client, "first");
    } catch (error) {
      for (const work of WORK_NAMES) this.#failures.set(work, messageOf(error));
    }
    await client.close();
  }

  async start(): Promise<void> {
    await this.#record("first", async () => {
      const startMs = performance.now();
      this.#client = new BareClient(this.#contender.launch);
      await this.#perform(await this.#client.connect(), "first");
      return performance.now() - startMs;
    });
    await sleep(SETTLE_MS);
  }

  async time(work: Work, repeats: number): Promise<void> {
    const client = this.#client;
    if (!client) return;
    await this.#record(work, async () => {
      const times: number[] = [];
      const stopAtMs = performance.now() + PATIENCE_MS;
      while (times.length < repeats && performance.now() < stopAtMs)
        times.push(await timeMs(() => this.#perform(client, work)));
      return median(times);
    });
  }

  async stop(): Promise<void> {
    await this.#client?.close();
    this.#client = undefined;
  }

  result(): Result {
    const timingOf = (work: Work): Timing => {
      const failure = this.#failures.get(work);
      return failure === undefined ? median(this.#samples.get(work) ?? []) : { failure };
    };
    const timings = Object.fromEntries(WORK_NAMES.map((work) => [work, timingOf(work)]));
    return { name: this.#contender.name, timings: timings as Result["timings"] };
  }

  async #record(work: Work, measure: () => Promise<number>): Promise<void> {
    const samples = this.#samples.get(work) ?? [];
    if (this.#failures.has(work) || samples.some((ms) => ms > PATIENCE_MS)) return;
    try {
      samples.push(await measure());
    } catch (error) {
      this.#failures.set(work, messageOf(error));
    }
  }

  async #perform(client: BareClient, work: Work): Promise<void> {
    const answer = await this.#contender.perform(client, work);
    if (Number(answer) !== WORKS[work].answer) throw new Error(answer || "an empty answer");
  }
}
