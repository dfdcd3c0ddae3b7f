import { expect, test } from "vitest";
import { removeCaller } from "../../../src/ledger/removals/remove-caller.ts";
import { startEditable, startIssuer } from "./editable.ts";
import { eventually, join, tokensOf } from "./team.ts";

test("a removal by name waits for the last save of a caller whom an edit has just stopped", async () => {
  const { jwt, sign } = await startIssuer();
  const team = await startEditable({ tokens: tokensOf("ada", "bo"), jwt });
  const { store } = team.gateway;
  const { variables } = store;
  let letSave!: () => void;
  const maySave = new Promise<void>((resolve) => (letSave = resolve));
  const save: typeof variables.save = (...args) => maySave.then(() => variables.save(...args));
  const slow = new Proxy(variables, {
    get: (real, name) => (name === "save" ? save : Reflect.get(real, name)),
  });
  Object.assign(store, { variables: slow });
  await (await join(team.url, "ada")).execute("secret = 1");
  const oldJwt = await sign("ada", { iat: 1 });

  await team.edit({ tokens: tokensOf("bo"), jwt });
  await eventually(async () => expect(await store.removals.confirmed()).toEqual([0]));
  const removal = removeCaller(store, "ada", async () => {
    for (const { key } of await store.callers.variables()) await store.callers.removeVariables(key);
  });
  // This refusal shows that the gateway has read the removal.
  await eventually(async () =>
    expect((await team.ping(oldJwt)).text).toContain("operator removed your access"),
  );
  const confirmed = await store.removals.confirmed();
  letSave();
  await removal;
  await team.gateway.forget("ada");

  expect(confirmed).toEqual([0]);
  expect(await store.callers.variables()).toEqual([]);
  await team.server.close();
});
