import { DatabaseSync } from "@photostructure/sqlite";
import { sqliteFile } from "../../../src/ledger/store.ts";
import { testRemoval } from "./removal.ts";
import { testVersion2 } from "./version-2.ts";

testRemoval(1, async () => undefined);

testVersion2(async () => ({
  execute(sql) {
    const database = new DatabaseSync(sqliteFile());
    database.exec(sql);
    database.close();
  },
}));
