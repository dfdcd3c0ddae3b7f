import { MB } from "../../core/limits.ts";
import { LEASE_MS } from "../../core/store.ts";
import type { Settings } from "../../core/settings.ts";
import type { Database } from "./database.ts";
import { sql } from "./kysely.ts";

export type Retention = Pick<Settings, "runRetention" | "maxStoreSize">;

/** Each batch is a transaction of its own, so that none holds up a write for long. */
const BATCH = 500;
/** A full store is cut to this share of its size, so that it is not swept again at once. */
const LOW_WATER = 0.8;

export function quotaOf({ runRetention, maxStoreSize }: Retention): string {
  return `${maxStoreSize} MB for ${runRetention} s`;
}

/** Drops what has expired. If this gateway's own quota is still too full, its oldest go, successful runs first. */
export async function sweep(database: Database, retention: Retention): Promise<void> {
  const { maxStoreSize } = retention;
  const quota = quotaOf(retention);
  const now = database.now();
  const { isDue, bytes } = await database.use("read", async (query) => {
    const { rows } = await sql<{ bytes: number; expired: number }>`select
      (select coalesce(sum(bytes + call_bytes), 0) from codemode_runs where quota = ${quota})
        + (select coalesce(sum(length(bytes)), 0) from codemode_variables where quota = ${quota}) as bytes,
      (select count(*) from codemode_runs where expires_at < ${now})
        + (select count(*) from codemode_variables where expires_at < ${now}) as expired`.execute(query);
    return { isDue: Number(rows[0]?.expired) > 0, bytes: Number(rows[0]?.bytes) };
  });
  let excess = bytes > maxStoreSize * MB ? bytes - maxStoreSize * MB * LOW_WATER : 0;
  if (!isDue && excess === 0) return;

  // A job goes whole, or a retry would not know of an earlier try's writes. One whose run is going stays.
  const { rows } = await database.use("read", (query) =>
    sql<{ job: string | null; key: string | null; bytes: number; worth: number }>`select * from (
      select job, null as key, sum(bytes + call_bytes) as bytes, max(saved_at) as saved_at,
        case when max(expires_at) < ${now} then 0 else 2 - max(case status when 'done' then 1 else 0 end) end as worth,
        min(case quota when ${quota} then 1 else 0 end) as is_ours
      from codemode_runs group by job
      having max(case when status in ('running', 'parked') and saved_at > ${now} - ${LEASE_MS} then 1 else 0 end) = 0
      union all
      select null, key, coalesce(length(bytes), 0), saved_at, case when expires_at < ${now} then 0 else 1 end,
        case quota when ${quota} then 1 else 0 end
      from codemode_variables
    ) as kept where worth = 0 or (is_ours = 1 and ${excess} > 0.0) order by worth, saved_at`.execute(query),
  );
  const going = rows.filter(({ bytes: size, worth }) => {
    const goes = worth === 0 || excess > 0;
    excess -= size;
    return goes;
  });
  for (let at = 0; at < going.length; at += BATCH) {
    const batch = going.slice(at, at + BATCH);
    const [jobs, keys] = [batch.map(({ job }) => job ?? ""), batch.map(({ key }) => key ?? "")];
    await database.use("write", async (query) => {
      for (const table of ["codemode_runs", "codemode_calls", "codemode_questions"] as const) {
        await query.deleteFrom(table).where("job", "in", jobs).execute();
      }
      await query.deleteFrom("codemode_variables").where("key", "in", keys).execute();
    });
  }
}
