import { expect, test } from "vitest";
import { fixtureServer, serverConfig } from "../../support/servers.ts";
import { json, open } from "./harness.ts";

const [before, after] = [[{ uri: "file:///before" }], [{ uri: "file:///after" }]];
const keeper = (...args: string[]) => serverConfig("keeper", fixtureServer("keeps-roots.mjs", ...args));

test("a server that is still starting hears that the roots have changed", async () => {
  let hasAsked = false;
  const roots = async () => {
    if (hasAsked) return after;
    hasAsked = true;
    source.rootsChanged!();
    return before;
  };
  const source = open(keeper(), { roots });
  expect(await json(source, "kept")).toEqual(after);
});

test.each([
  ["waits until the server has the new roots", [], after],
  ["is sent in the end to a server that never asks again", ["once"], before],
])("a call that follows a change %s", async (_name, args, expected) => {
  let roots = before;
  const source = open(keeper(...args), { roots: async () => roots });
  expect(await json(source, "kept")).toEqual(before);
  roots = after;
  source.rootsChanged!();
  expect(await json(source, "kept")).toEqual(expected);
});

test("a server that has never asked still hears of a change", async () => {
  const source = open(keeper("late"), { roots: async () => after });
  expect(await json(source, "kept")).toBeNull();
  source.rootsChanged!();
  await expect.poll(() => json(source, "kept"), { timeout: 60_000 }).toEqual(after);
});
