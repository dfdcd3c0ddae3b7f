import { MB } from "../../core/limits.ts";
import { LEASE_MS } from "../../core/run-store.ts";
import type { Settings } from "../../core/settings.ts";
import type { Database } from "./database.ts";
import { sql } from "./kysely.ts";

export type Retention = Pick<Settings, "runRetention" | "maxStoreSize">;

/** Each batch is a transaction of its own, so that none holds up a write for long. */
const BATCH = 500;
/** A full store is cut to this share of its size, so that it is not swept again at once. */
const LOW_WATER = 0.8;

/** Drops what is past its retention. If the store is still too large, the oldest go, successful runs first. */
export async function sweep(database: Database, { runRetention, maxStoreSize }: Retention): Promise<void> {
  const ago = (ms: number): ReturnType<Database["now"]> => sql`${database.now()} - ${ms}`;
  const expiry = ago(runRetention * 1000);
  const { isDue, bytes } = await database.use("read", async (query) => {
    const { rows } = await sql<{ bytes: number; expired: number }>`select
      (select coalesce(sum(bytes + call_bytes), 0) from codemode_runs)
        + (select coalesce(sum(length(bytes)), 0) from codemode_variables) as bytes,
      (select count(*) from codemode_runs where saved_at < ${expiry})
        + (select count(*) from codemode_variables where saved_at < ${expiry}) as expired`.execute(query);
    return { isDue: Number(rows[0]?.expired) > 0, bytes: Number(rows[0]?.bytes) };
  });
  let excess = bytes > maxStoreSize * MB ? bytes - maxStoreSize * MB * LOW_WATER : 0;
  if (!isDue && excess === 0) return;

  // A journal goes whole, or a retry would not know of an earlier try's writes. One whose run is going stays.
  const { rows } = await database.use("read", (query) =>
    sql<{ journal: string | null; key: string | null; bytes: number; worth: number }>`select * from (
      select journal, null as key, sum(bytes + call_bytes) as bytes, max(saved_at) as saved_at,
        case when max(saved_at) < ${expiry} then 0 else 2 - max(case status when 'done' then 1 else 0 end) end as worth
      from codemode_runs group by journal
      having max(case when status in ('running', 'parked') and saved_at > ${ago(LEASE_MS)} then 1 else 0 end) = 0
      union all
      select null, key, coalesce(length(bytes), 0), saved_at, case when saved_at < ${expiry} then 0 else 1 end
      from codemode_variables
    ) as kept where worth = 0 or ${excess} > 0.0 order by worth, saved_at`.execute(query),
  );
  const going = rows.filter(({ bytes: size, worth }) => {
    const goes = worth === 0 || excess > 0;
    excess -= size;
    return goes;
  });
  for (let at = 0; at < going.length; at += BATCH) {
    const batch = going.slice(at, at + BATCH);
    const [journals, keys] = [batch.map(({ journal }) => journal ?? ""), batch.map(({ key }) => key ?? "")];
    await database.use("write", async (query) => {
      for (const table of ["codemode_runs", "codemode_calls", "codemode_questions"] as const) {
        await query.deleteFrom(table).where("journal", "in", journals).execute();
      }
      await query.deleteFrom("codemode_variables").where("key", "in", keys).execute();
    });
  }
}
