import { expect, test } from "vitest";
import { openSql, runRecord } from "../../ledger/records.ts";

/** `open` gives a new store's address, and a way to run SQL in it. */
export function testVersion2(open: () => Promise<{ address?: string; execute(sql: string): unknown }>): void {
  test("the variables of a version 2 store are kept, and get the callers of their runs", async () => {
    const { address, execute } = await open();
    const before = openSql(address);
    const [ann, unnamed] = [runRecord({ caller: "ann" }), runRecord()];
    for (const run of [ann, unnamed]) await before.runs.save(run, []);
    const runsByKey = { ann: ann.id, [`start of ${ann.id}`]: "swept", unnamed: unnamed.id, orphan: "swept" };
    for (const [key, run] of Object.entries(runsByKey))
      await before.variables.save(key, { run, bytes: new Uint8Array([7]) }, "now");
    await before.close();
    await execute(
      "alter table codemode_variables drop column caller; update codemode_version set version = 2",
    );

    const store = openSql(address);
    const owned = (await store.callers.variables()).map(({ key, caller }) => [key, caller]);
    expect(Object.fromEntries(owned)).toEqual({ ann: "ann", [`start of ${ann.id}`]: "ann" });
    for (const key of Object.keys(runsByKey))
      expect([...(await store.variables.read(key))!.bytes!]).toEqual([7]);
  });
}
