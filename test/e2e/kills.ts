// Kills gateways at random points of scripts that write, and goes on as the replies say.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect } from "vitest";
import type { RunStore } from "../../src/ledger/store.ts";
import type { Reply } from "../support/host.ts";

const WRITES = 30;

export interface Victim {
  execute(request: object): Promise<Reply>;
  /** Resolves once its process is gone. */
  kill(): Promise<unknown>;
}

export const rowsIn = (file: string): any[] =>
  readFileSync(file, "utf8")
    .split("\n")
    .filter(Boolean)
    .map((row) => JSON.parse(row));

/** `next` gives a gateway whose `mock` appends to `rowsFile`. Gives how many writes were named as unknown. */
export async function killRepeatedly(
  kills: number,
  next: () => Promise<Victim>,
  store: RunStore,
  rowsFile: string,
) {
  const points = fc.sample(fc.nat(WRITES * 100), { seed: 14, numRuns: kills, unbiased: true });
  const rowsOf = (job: string) => rowsIn(rowsFile).filter((row) => row.startsWith(job));
  let [victim, named] = [await next(), 0];

  for (let jobs = 0; points.length > 0; jobs++) {
    const job = `job${jobs}-`;
    const happened: string[] = [];
    let opening = "";
    for (;;) {
      const last = (await store.jobs.list({ text: job, limit: 1 }))[0]?.last;
      if (last?.status === "done") break;
      if (!last) expect(rowsOf(job), "a write was sent with no run on record").toEqual([]);
      const objection = last?.account.error?.message ?? "";
      // Only a write that a reply names as unknown may be looked up and left out.
      for (const [, row] of /Outcome unknown: .*/.exec(objection)?.[0].matchAll(/row="(.*?)"/g) ?? []) {
        named++;
        if (rowsOf(job).includes(row!)) happened.push(row!);
      }
      opening = /codemode\.acknowledge\(\d+\)/.exec(objection)?.[0] ?? opening;
      const code = `${opening}
for row in [f"${job}{i}" for i in range(${WRITES})]:
    if row not in ${JSON.stringify(happened)}: await mock.append(row=row)`;
      let hasEnded = false;
      const before = rowsOf(job).length;
      const request = last?.status === "interrupted" ? { resume: last.id } : { code, resume: last?.id };
      const reply = victim
        .execute(request)
        .catch(() => {})
        .finally(() => (hasEnded = true));
      const isGoing = () => !hasEnded;
      // A point is a number of further writes, and then a part of two milliseconds.
      const [point = Infinity] = points;
      while (isGoing() && rowsOf(job).length < before + Math.floor(point / 300)) await sleep(1);
      if (!isGoing()) continue;
      for (const untilMs = performance.now() + (point % 100) / 50; performance.now() < untilMs;);
      points.shift();
      await Promise.all([victim.kill(), reply]);
      victim = await next();
    }
    expect(rowsOf(job)).toEqual(Array.from({ length: WRITES }, (_, index) => `${job}${index}`));
  }
  await victim.kill();
  return named;
}
