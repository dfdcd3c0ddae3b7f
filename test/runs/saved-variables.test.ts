// One session as two replicas see it.
import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { SavedVariables } from "../../src/runs/sessions/variables.ts";
import { openSql } from "../ledger/records.ts";

const { read, save, expect: announce } = openSql().variables;
let isDown = false;
const store: any = {
  read,
  save,
  async expect(key: string, run: string) {
    if (!isDown) return announce(key, run);
    isDown = false;
    throw new Error("down");
  },
};

function replicas() {
  const name = [randomUUID()];
  return [new SavedVariables(store, name), new SavedVariables(store, name)] as const;
}

async function finish(saved: SavedVariables, run: string) {
  await saved.expect(run);
  saved.save({ run, bytes: Buffer.from(run) }, true);
  await saved.settled();
}

test("a sandbox keeps the variables that it made while the store was down", async () => {
  const [ours, theirs] = replicas();
  await finish(ours, "before");
  isDown = true;
  await finish(ours, "during");
  expect(await ours.missing(false)).toBeUndefined();
  expect(await ours.missing(true)).toMatchObject({ isBehind: true });

  await theirs.missing(true);
  await finish(theirs, "after");
  expect(await ours.missing(false)).toMatchObject({ isNewer: true, isBehind: false });
});

test("a session hears of it when another replica died before it had saved its variables", async () => {
  const [ours, theirs] = replicas();
  await finish(ours, "first");
  await theirs.expect("never saved");
  expect(await ours.missing(false)).toContain("out of date");
});

test("a resumed run gets the last variables that were saved, and hears if they are old or missing", async () => {
  const [killed, next] = [new SavedVariables(store, undefined), new SavedVariables(store, undefined)];
  for (const run of ["first", "second"]) await killed.expect(run);
  const resumed: any = { last: { id: "third", variables: killed.reference } };
  expect(await next.ofEarlier(resumed)).toContain("does not have the variables");
  for (const run of ["first", "third"]) killed.save({ run, bytes: Buffer.from(run) }, true);
  await killed.settled();
  const { bytes, isBehind }: any = await next.ofEarlier(resumed);
  expect([Buffer.from(bytes).toString(), isBehind]).toEqual(["first", true]);
});
