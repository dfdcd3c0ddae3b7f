import pg from "pg";
import { testReleasedStore } from "../../ledger/released.ts";
import { newDatabase } from "./postgres.ts";

testReleasedStore("postgres", async (dump) => {
  const url = await newDatabase();
  const client = new pg.Client(url);
  await client.connect();
  await client.query(dump);
  await client.end();
  return url;
});
