import fc from "fast-check";
import { expect, test } from "vitest";
import { editable, target } from "./editing.ts";

test("whenever the config is edited, a call reaches only the server that was checked and shown", async () => {
  const targets = [target(), target(), target()];
  const { codemode, edit } = editable({});
  const policy = { ask: ["crm.append"] };
  const point = (index: number) =>
    edit(index < targets.length ? { crm: targets[index]!.entry } : {}, { policy });
  const moments = ["accepted", "parked", "queued", "in flight"] as const;
  const edits = fc.array(fc.record({ moment: fc.constantFrom(...moments), to: fc.nat(targets.length) }), {
    minLength: 1,
    maxLength: 4,
  });
  const seen = new Set<string>();
  let round = 0;

  await fc.assert(
    fc.asyncProperty(fc.nat(targets.length - 1), edits, async (start, planned) => {
      const mark = ++round;
      const applied: Promise<void>[] = [];
      const reach = (moment: string) => {
        const due = planned.filter((each) => each.moment === moment);
        if (due.length > 0) seen.add(moment);
        applied.push(...due.map(({ to }) => point(to)));
        return Promise.all(applied);
      };
      await point(start);
      const code = `import asyncio
await crm.append(row=${mark})
writes = asyncio.gather(*(crm.slow_write(i=${mark}, ms=30) for _ in range(4)))
await asyncio.sleep(0)
codemode.log("queued")
await writes
last = asyncio.create_task(crm.slow_write(i=${mark}, ms=60))
await asyncio.sleep(0.02)
codemode.log("in flight")
await last
await crm.slow_write(i=${mark}, ms=0)`;
      const ahead = codemode.execute("import time; time.sleep(0.1)");
      const running = codemode.execute(code, {
        ask: () => reach("parked").then(() => ({ action: "accept" as const })),
        log: (_, moment) => void reach(moment),
      });
      const { executor } = await codemode.gateway;
      await expect
        .poll(() => executor.runs.map(({ spec }) => spec.code), { interval: 1, timeout: 60_000 })
        .toContain(code);
      await reach("accepted");
      const [{ error }] = await Promise.all([running, ahead]);
      await Promise.all(applied);

      expect(error).toBeUndefined();
      const arrived = targets.map(({ rows }) => rows().filter((row) => row === mark).length);
      expect(arrived).toEqual(targets.map((_, index) => (index === start ? 7 : 0)));
    }),
    { seed: 12, numRuns: 20, endOnFailure: true },
  );
  expect([...seen].toSorted()).toEqual(moments.toSorted());
});
