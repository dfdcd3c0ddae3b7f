import { describe, expect, test } from "vitest";
import { sessionToEnd } from "../../../src/runs/callers/sharing.ts";

describe("the session that makes room", () => {
  /** Each caller's sessions, as "i" (idle) or "r" (running) with the time of last use. The first caller asks. */
  test.each([
    ["is the longest idle among equals", ["", "i5", "i2", "i3"], "i2"],
    ["is from whoever holds most", ["", "i1", "i3 i4"], "i3"],
    ["is the asker's own before an equal's", ["i9", "i1"], "i9"],
    ["is the asker's own where they would else hold most", ["i9", "i1 i2"], "i9"],
    ["is not a smaller caller's", ["r5 r6", "i1", "i2 i3"], undefined],
    ["is an idle one before a running one", ["", "r1 r2 r3", "i4"], "i4"],
    ["is the latest running one of whoever holds most", ["", "r1 r2 r3", "r4 r5"], "r3"],
    ["is not a running one where that only swaps places", ["r1", "r2 r3"], undefined],
  ])("%s", (_, holdings, expected) => {
    const sessionOf = (name: string) => ({
      name,
      isIdle: name[0] === "i",
      isRunning: name[0] === "r",
      lastUsedMs: Number(name[1]),
    });
    const callers: any[] = holdings.map((names) => ({
      liveSessions: names.split(" ").filter(Boolean).map(sessionOf),
    }));
    expect(sessionToEnd(callers, callers[0])?.name).toBe(expected);
  });
});
