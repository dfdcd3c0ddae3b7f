import fc from "fast-check";
import { expect, test } from "vitest";
import type { CallState } from "../../src/core/calls.ts";
import { type Move, move } from "../../src/ledger/transitions.ts";
import { Journal } from "../../src/runs/callers/journal.ts";
import { RunCalls } from "../../src/runs/lifecycle/run-calls.ts";

const decision = { verdict: "approved" } as const;
const moves = fc.array(
  fc
    .constantFrom("approved", "refused", "skipped", "sent", "done", "failed", "unknown")
    .map((to) => ({ to, decision }) as Move),
  { minLength: 8, maxLength: 30 },
);

test("whatever moves are tried, a row is sent at most once, and only straight after it was approved", () => {
  let sends = 0;
  fc.assert(
    fc.property(moves, (steps) => {
      const row = { state: "proposed" as CallState };
      const path = steps.filter((step) => move(row, step)).map(({ to }) => to);
      if (!path.includes("sent")) return;
      sends++;
      expect(path.slice(0, 2)).toEqual(["approved", "sent"]);
      expect(path.lastIndexOf("sent")).toBe(1);
    }),
    { seed: 22, numRuns: 500 },
  );
  expect(sends).toBeGreaterThan(10);
});

test.each([
  ["write", "proposed"],
  ["read", "sent"],
] as const)("in a dry run, a %s that is approved and sent ends up %s", (effect, state) => {
  const calls = new RunCalls({ id: "r1", isDry: true, audit() {} }, new Journal(() => 1e6));
  const row = calls.propose({ tool: { server: "crm", name: "x", effect }, arguments: {} });
  calls.move(row, { to: "approved", decision });
  calls.move(row, { to: "sent" });
  expect(row.state).toBe(state);
});
