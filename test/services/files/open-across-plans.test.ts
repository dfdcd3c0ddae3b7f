import { expect, test } from "vitest";
import { tempFolder } from "../../support/folders.ts";
import { startGateway } from "../../support/gateway.ts";
import { mockServer } from "../../support/servers.ts";

const gateway = startGateway({ mock: mockServer() }, { outputDir: tempFolder() });
const PLAN = { plan: true, ask: async () => ({ action: "accept" as const }) };

async function valueOf(code: string, options = {}) {
  const { output, error, reply } = await gateway.execute(`import os, sqlite3\n${code}`, options);
  expect(error, reply).toBeUndefined();
  return output;
}
const create = (name: string) => `db = sqlite3.connect("${name}")\ndb.execute("create table t (n)")\n`;
const insert = (n: number | string) => `db.execute("insert into t values (?)", [${n}])\ndb.commit()\n`;
const rowsOf = (name: string) => `[n for n, in sqlite3.connect("${name}").execute("select n from t")]`;

test("a connection can write before, in and after a plan", async () => {
  await valueOf(create("a.db") + insert(1));
  await valueOf(insert(2), PLAN);
  await valueOf(insert(3), PLAN);
  expect(await valueOf(insert(4) + rowsOf("a.db"))).toEqual([1, 2, 3, 4]);
});

test("a connection can write in each stage of a plan", async () => {
  const endStage = "assert (await mock.set(v=1)).v + 1 == 2\n";
  await valueOf(create("b.db") + insert(1) + endStage + insert(2) + endStage + insert(3), PLAN);
  expect(await valueOf(rowsOf("b.db"))).toEqual([1, 2, 3]);
});

test("two connections to one database still keep each other out, though a plan came between them", async () => {
  await valueOf(create("c.db") + insert(1), PLAN);
  const code = `db.execute("insert into t values (2)")
sqlite3.connect("c.db", timeout=0).execute("insert into t values (3)")`;
  expect((await gateway.execute(code)).error?.message).toContain("database is locked");
  await valueOf("db.close()");
});

test("a new file is not taken for an open one whose inode it has got", async () => {
  await valueOf(`kept = open("kept.txt", "w")`);
  await valueOf(`kept.write("a")\nkept.flush()`, PLAN);
  const code = `kept.write("b")
kept.flush()
names = [f"new{n}.txt" for n in range(20)]
for name in names: open(name, "w").close()
[os.path.samestat(os.fstat(kept.fileno()), os.stat("kept.txt")), any(os.path.samefile(name, "kept.txt") for name in names)]`;
  expect(await valueOf(code)).toEqual([true, false]);
});

test("a connection refuses to write to a database that was replaced, and the reply says what to do", async () => {
  await valueOf(
    `${create("d.db")}${insert(1)}import shutil\nshutil.copy("d.db", "e.db")\nos.replace("e.db", "d.db")`,
  );
  expect((await gateway.execute(insert(2))).error?.traceback).toContain("Connect again");
});

test("a connection does not give the old rows of a database that another session's plan has changed", async () => {
  const connect = `db = sqlite3.connect("f.db")\n`;
  const count = `db.execute("select count(*) from t").fetchone()[0]`;
  await valueOf(create("f.db"));
  await valueOf(connect + insert(1), { ...PLAN, session: "other" });
  expect((await gateway.execute(count)).error?.traceback).toContain("f.db has been replaced");
  expect(await valueOf(connect + count)).toBe(1);
});
