import pg from "pg";
import { testRemoval } from "../../doors/callers/removal.ts";
import { testVersion2 } from "../../doors/callers/version-2.ts";
import { newDatabase } from "./postgres.ts";

testRemoval(2, newDatabase);

testVersion2(async () => {
  const address = await newDatabase();
  async function execute(sql: string): Promise<void> {
    const client = new pg.Client(address);
    await client.connect();
    await client.query(sql);
    await client.end();
  }
  return { address, execute };
});
