import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { testReleasedStore } from "./released.ts";

testReleasedStore("sqlite", async (dump, stateFolder) => {
  mkdirSync(join(stateFolder, "store"));
  const database = new DatabaseSync(join(stateFolder, "store/runs.sqlite"));
  database.exec(dump);
  database.close();
  return undefined;
});
