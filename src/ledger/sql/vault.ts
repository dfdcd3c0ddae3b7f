// A lock is a row that expires. Its holder renews it, so a gateway that dies frees it within `LEASE_MS`, and no
// transaction stays open while the holder waits for an identity provider.
import { randomUUID } from "node:crypto";
import type { RawBuilder } from "kysely";
import { backOff } from "../../platform/lock.ts";
import { LEASE_MS, RENEW_MS, type Vault } from "../../core/store.ts";
import { Part } from "./connection.ts";
import { sql } from "./kysely.ts";

const FOR_EVER_MS = 1e15;

export class SqlVault extends Part implements Vault {
  async read(key: string): Promise<string | undefined> {
    const [row] = await this.select((query) =>
      query.selectFrom("codemode_vault").select("text").where("key", "=", key).where(this.#isLive()),
    );
    return row?.text;
  }

  async write(key: string, text: string, lifeMs = FOR_EVER_MS): Promise<void> {
    await this.connection.use("durably", async (query) => {
      const row = { text, expires_at: this.#after(lifeMs) };
      await query.deleteFrom("codemode_vault").where("expires_at", "<", this.#after(0)).execute();
      await query
        .insertInto("codemode_vault")
        .values({ key, ...row })
        .onConflict((conflict) => conflict.column("key").doUpdateSet(row))
        .execute();
    });
  }

  async take(key: string): Promise<string | undefined> {
    const [row] = await this.modify(
      (query) =>
        query.deleteFrom("codemode_vault").where("key", "=", key).where(this.#isLive()).returning("text"),
      "durably",
    );
    return row?.text;
  }

  async keys(prefix: string): Promise<string[]> {
    const rows = await this.select((query) =>
      query.selectFrom("codemode_vault").select("key").where(startsWith(prefix)).where(this.#isLive()),
    );
    return rows.map(({ key }) => key);
  }

  async entries(prefix: string): Promise<[key: string, text: string][]> {
    const rows = await this.select((query) =>
      query
        .selectFrom("codemode_vault")
        .select(["key", "text"])
        .where(startsWith(prefix))
        .where(this.#isLive()),
    );
    return rows.map(({ key, text }) => [key, text]);
  }

  async exclusively<T>(key: string, work: () => Promise<T>): Promise<T> {
    const [lock, holder] = [`lock ${key}`, randomUUID()];
    while (!(await this.#hold(lock, holder))) await backOff(undefined);
    const renewal = setInterval(() => void this.#hold(lock, holder).catch(() => {}), RENEW_MS);
    try {
      return await work();
    } finally {
      clearInterval(renewal);
      await this.modify((query) =>
        query.deleteFrom("codemode_vault").where("key", "=", lock).where("text", "=", holder),
      ).catch(() => {});
    }
  }

  /** Takes or renews a lock, and gives false if another has it. */
  async #hold(key: string, holder: string): Promise<boolean> {
    const rows = await this.connection.use("write", (query) => {
      const row = { text: holder, expires_at: this.#after(LEASE_MS) };
      const isFree = sql<boolean>`codemode_vault.text = ${holder} or codemode_vault.expires_at < ${this.#after(0)}`;
      return query
        .insertInto("codemode_vault")
        .values({ key, ...row })
        .onConflict((conflict) => conflict.column("key").doUpdateSet(row).where(isFree))
        .returning("key")
        .execute();
    });
    return rows.length > 0;
  }

  #isLive(): RawBuilder<boolean> {
    return sql`expires_at > ${this.#after(0)}`;
  }

  #after(ms: number): RawBuilder<number> {
    return sql`${this.connection.database.now()} + ${ms}`;
  }
}

function startsWith(prefix: string): RawBuilder<boolean> {
  return sql`substr(key, 1, ${sql.lit(prefix.length)}) = ${prefix}`;
}
