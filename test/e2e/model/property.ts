// Random scripts meet random mishaps, with the built CLI, a real host and real servers. cases.ts makes the cases,
// driver.ts takes each to its end, and model.ts judges what the servers got.
import { expect, test } from "vitest";
import { ASIDES, AT_QUESTION, AT_REQUEST, casesOf, MOMENTS, POLICIES, ROUTES, WAYS_ON } from "./cases.ts";
import { Driver } from "./driver.ts";
import { STEP_KINDS } from "./scripts.ts";

/** Where a case comes up against a guard. An event that never does would show nothing. */
export const GUARDS_MET = [
  "a moved server is refused",
  "a repeat is refused",
  "an unknown write is left out",
  "a dry run holds writes back",
  "a second approval meets the next question",
];

export const EVERY_KIND = [
  ...STEP_KINDS,
  ...POLICIES,
  ...ROUTES,
  ...AT_REQUEST.map((event) => `${event} at a request`),
  ...AT_QUESTION.map((event) => `${event} at a question`),
  ...MOMENTS,
  ...ASIDES,
  ...WAYS_ON,
  ...GUARDS_MET,
  "an unknown write is sent again",
];

interface Trial {
  seed: number;
  count: number;
  /** What the cases must really have met, between them. */
  kinds: readonly string[];
  /** Gives a case's `store` setting. Without it, all cases share one SQLite file. */
  store?: () => Promise<string>;
}

/** To try other cases, set `CODEMODE_TEST_SEED` and `CODEMODE_TEST_CASES`. A case that fails prints all that it did. */
export function testWriteSafety({ seed, count, kinds, store }: Trial): void {
  const { CODEMODE_TEST_SEED = seed, CODEMODE_TEST_CASES = count } = process.env;
  const cases = casesOf(Number(CODEMODE_TEST_SEED), Number(CODEMODE_TEST_CASES));
  const exercised = new Set<string>();

  test.concurrent.for(cases)(
    "no write is doubled, lost, unapproved or misdirected: $name, $policy, $route",
    { timeout: 600_000 },
    async (given, { onTestFailed }) => {
      const driver = new Driver(given);
      onTestFailed(() => console.error([JSON.stringify(given), ...driver.diary].join("\n")));
      await driver.drive(await store?.());
      expect([...driver.model.faults]).toEqual([]);
      const steps = given.steps.map(({ kind }) => kind);
      for (const kind of [given.policy, given.route, ...steps, ...driver.exercised]) exercised.add(kind);
    },
  );

  test("the cases met every kind of step and event", () => {
    expect(kinds.filter((kind) => !exercised.has(kind))).toEqual([]);
  });
}
