import { describe, expect, test } from "vitest";
import { codeOf, IMPORTS, KINDS, probeOf } from "./kinds.ts";
import { newSandbox, observe, restoredFrom, savedBy, valueOf } from "./replacing.ts";

describe("after the variable that it was made from has changed", async () => {
  const kinds = Object.entries(KINDS).map(([title, kind], at) => ({ title, kind, name: `v${at}` }));
  const old = await newSandbox();
  await valueOf(old, `${IMPORTS}\ntext = "before"`);
  for (const { kind, name } of kinds) await valueOf(old, codeOf(kind, name, "text"));
  await valueOf(old, 'text = "after"');
  const restored = await restoredFrom(await savedBy(old));

  test("no decorator, class body or constructor has run again", async () => {
    expect(await valueOf(restored, "EFFECTS")).toEqual(await valueOf(old, "EFFECTS"));
  });

  test.each(kinds.filter(({ kind }) => !kind.isLost))("$title comes back", async ({ kind, name }) => {
    const probes = [probeOf(kind, name)];
    const expected = await observe(old, probes);
    expect(expected[0]).not.toMatch(/^raised/);
    expect(restored.lost[name]).toBeUndefined();
    expect(await observe(restored, probes)).toEqual(expected);
  });

  test.each(kinds.filter(({ kind }) => kind.isLost))("$title is named as lost", async ({ name }) => {
    expect(restored.lost).toHaveProperty(name);
    expect(await valueOf(restored, `"${name}" in globals()`)).toBe(false);
  });
});

describe("in a new sandbox", async () => {
  const old = await newSandbox({ config: { db: { port: 1 } }, edited: [1] });
  await valueOf(
    old,
    `import copyreg, functools
@functools.cache
def send(): pass
send()
def helper(): return send()
class Job:
    def go(self): return helper()
jobs = [Job()]
def resets():
    global send
    send = None
async def later(): return 1
def fails():
    return 1 / 0
type Tree = list[Tree]
__private = 1
db = config.db
exact = codemode._numbers.LongFloat("0.10000000000000000001")
shown = codemode._results.MixedText("a chart")
chain = lambda: 0
for _ in range(5000): chain = lambda inner=chain: inner
copyreg.pickle(slice, lambda _: time.sleep(600))
sleeper = slice(1)
pass`,
  );
  const restored = await restoredFrom(await savedBy(old), { config: { db: { port: 1 } }, edited: [2] });

  test("what leans on a lost variable is lost with it, and nothing else is", () => {
    expect(restored.lost).toEqual({
      send: "the cache of send cannot be read",
      helper: "it uses send",
      Job: "it uses helper",
      jobs: "it uses helper",
      chain: "it is nested too deeply",
      sleeper: "a slice cannot be saved",
    });
  });

  test("a result that came back without its images is named", async () => {
    expect(restored.notes.at(-1)).toMatch(/without their images and other content blocks: shown\.$/);
    expect(await valueOf(restored, "shown")).toBe("a chart");
  });

  test("a value that sleeps while it is saved does not hold up the next run", async () => {
    expect(await valueOf(old, "time.sleep(0.001)\n1")).toBe(1);
  });

  test.each([
    ["later() + 1", 2],
    ["Tree.__value__.__args__[0] is Tree", true],
    ["__private", 1],
    ["db is config.db", true],
    ["edited[0]", 2],
    ["repr(exact)", "0.10000000000000000001"],
  ])("%s works", async (code, expected) => {
    expect(await valueOf(restored, code)).toBe(expected);
  });

  test("a traceback shows the line of a function that came back", async () => {
    expect((await restored.run("fails()")).error?.text).toContain("line 14, in fails\n    return 1 / 0");
  });
});
