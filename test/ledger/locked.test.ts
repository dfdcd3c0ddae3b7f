import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, onTestFinished, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../src/core/settings.ts";
import type { Query } from "../../src/ledger/sql/database.ts";
import { Sqlite } from "../../src/ledger/sql/sqlite.ts";
import { tempFolder } from "../support/folders.ts";

test("a read waits for another process's write, in a store that has no WAL", async () => {
  const file = join(tempFolder(), "runs.sqlite");
  const other = new DatabaseSync(file);
  // A file that is not new keeps its kind of journal, as one from a network drive does.
  other.exec("create table earlier (x)");
  const store = new Sqlite(file, () => DEFAULT_SETTINGS);
  onTestFinished(() => store.close().finally(() => other.close()));
  const read = (query: Query) => query.selectFrom("codemode_vault").selectAll().execute();
  await store.use("read", read);

  other.exec("begin exclusive");
  let tries = 0;
  const rows = await store.use("read", (query) => {
    if (++tries === 2) other.exec("commit");
    return read(query);
  });
  expect(rows).toEqual([]);
  expect(tries).toBe(2);
});
