import { expect, test } from "vitest";
import type { Sandbox } from "../../src/core/sandbox.ts";
import { ReplayLine } from "../../src/runs/replay/replay-line.ts";

test("a held call waits on if another was replayed after the script had said that it was idle", async () => {
  const gone: number[] = [];
  const hold = (place: number) => line.wait(place).then(() => gone.push(place));
  // What the script does each time that it is asked whether it is idle.
  const steps = [
    () => {
      // Its last call is still in the gate, and is answered from the journal only afterwards.
      const arrive = line.expect();
      setImmediate(() => {
        arrive();
        line.onReplayed();
      });
    },
    // That answer lets it go on to a call that came earlier than the held one.
    () => void hold(3),
  ];
  const line = new ReplayLine({ untilIdle: async () => steps.shift()?.() } as Sandbox);
  await hold(5);
  expect(gone).toEqual([3, 5]);
});
