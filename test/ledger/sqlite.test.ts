import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { describe, expect, test, vi } from "vitest";
import { sqliteFile } from "../../src/ledger/store.ts";
import { tempFolder } from "../support/folders.ts";
import { questionOf, runRecord } from "./records.ts";
import { testStore } from "./contract.ts";
import { openSql } from "./records.ts";

describe("the contract", () => testStore());

/** A store in a state folder of its own, which has one run. */
async function used() {
  vi.stubEnv("XDG_STATE_HOME", tempFolder());
  const store = openSql();
  await store.runs.save(runRecord(), []);
  return { store, file: sqliteFile() };
}

test("its files are private", async () => {
  const folder = dirname((await used()).file);
  const modes = ["", ...readdirSync(folder)].map((name) => statSync(join(folder, name)).mode & 0o077);
  expect(modes).toEqual([0, 0, 0, 0]);
});

test("a damaged file is set aside whole and named, and a new one is begun", async () => {
  const { store, file } = await used();
  await store.close();
  writeFileSync(file, "not a database".repeat(500));
  const next = openSql();
  await next.runs.save(runRecord(), [], "durably");
  const aside = readdirSync(dirname(file)).find((name) => name.includes("damaged"))!;
  expect(readFileSync(join(dirname(file), aside), "utf8")).toBe("not a database".repeat(500));
  expect([next.takeNotices(), await next.problems()]).toEqual([
    [expect.stringContaining(aside)],
    [expect.stringContaining(aside)],
  ]);
});

test("a store from a newer version is refused, and left as it is", async () => {
  const { store, file } = await used();
  await store.close();
  const database = new DatabaseSync(file);
  database.exec("update codemode_version set version = 999");
  await expect(openSql().runs.save(runRecord(), [])).rejects.toThrow(/newer version.*Upgrade/);
  expect(database.prepare("select count(*) as runs from codemode_runs").get()).toEqual({ runs: 1 });
  database.close();
});

test.each(["{}", '{"id": 1, "job": 1, "code": 1, "session": 1, "account": {}}'])(
  "the damaged record %s is named, and hides no other run or question",
  async (record) => {
    const { store, file } = await used();
    const [damaged, sound] = [runRecord(), runRecord()];
    await store.runs.save(damaged, []);
    const questions = [questionOf(damaged), questionOf(sound)];
    for (const question of questions) await store.questions.post(question);
    const database = new DatabaseSync(file, { timeout: 60_000 });
    for (const table of ["codemode_runs", "codemode_questions"])
      database.prepare(`update ${table} set record = ? where job = ?`).run(record, damaged.id);
    database.close();

    const listed = (await store.jobs.list({ limit: 9 })).map(({ last }) => last);
    expect(listed).toHaveLength(2);
    expect(listed.find(({ id }) => id === damaged.id)?.account.error?.message).toContain("is damaged");
    await expect(store.jobs.take(undefined, damaged.id)).rejects.toThrow("is damaged");
    expect(await store.questions.waiting()).toMatchObject([{ run: sound.id }]);
  },
);
