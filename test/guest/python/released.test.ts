// Saved variables name our Python by module, so whatever a script can hold must stay where it is.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { startSandbox } from "../../support/sandbox.ts";
import { observe, restoredFrom, savedBy, valueOf } from "./replacing.ts";

// The last release saved these: results, hits, calls, pages, errors, a response, and imports of our functions.
const body = readFileSync(new URL("../../fixtures/released/variables/session.bin", import.meta.url));
const { run } = await startSandbox({
  "run.variables": () => ({ body }),
  "catalog.check": () => ({ result: { errors: [], warnings: [] } }),
});
const restored = await run("", { restore: {}, bindings: [{ server: "crm", global: "crm" }] });

test("every variable that the last release saved comes back", () => {
  expect(restored).toEqual({ notes: [], stdout: "", stderr: "" });
});

test.each([
  ["doubled(row.id)", 2],
  ["await response.text()", "hello"],
  ["repr(pages)", "<pages of crm.find: loop over them, or await them for a list>"],
  ["show is codemode.show", true],
])("%s works on them", async (code, expected) => {
  expect((await run(code)).value?.data).toBe(expected);
});

// The last release saved these after it ran definitions.py, which ends by changing what they were made from.
describe("definitions that the last release saved as source", async () => {
  const saved = readFileSync(new URL("../../fixtures/released/variables/definitions.bin", import.meta.url));
  const opened = await restoredFrom(saved);
  const EXPECTED = {
    "plain() == (True, keys[0]), short()": "(True, True)",
    "Settings.channel, Settings.key == keys[1]": "('test', True)",
    "tick()[1], NAMES": "(1, ['tick', 'purge'])",
    "items == [Item()], items[0].twice, after[0].color": "(True, 10, <Color.RED: 1>)",
    "point, Size(), Ids.__value__, Base().which()": "(Point(x=1, y=2), Size(n=5), list[int], 'new')",
  };

  test("come back where it kept enough, and can be saved again", async () => {
    const again = await restoredFrom(await savedBy(opened));
    expect(again.notes).toEqual([]);
    for (const sandbox of [opened, again]) {
      expect(await observe(sandbox, Object.keys(EXPECTED))).toEqual(Object.values(EXPECTED));
      expect(await observe(sandbox, ["tick()"])).toEqual(["(3, 1)"]);
    }
  });

  test("are named where it did not, with what leans on them", async () => {
    const lost = "Keyed Leaf Post Row State posts purge resend row send state".split(" ");
    expect(Object.keys(opened.lost).toSorted()).toEqual(lost);
    expect(await valueOf(opened, `[name for name in ${JSON.stringify(lost)} if name in globals()]`)).toEqual(
      [],
    );
    expect(opened.notes.at(-1)).toMatch(/ran again, with today's variables: tick\.$/);
  });
});
