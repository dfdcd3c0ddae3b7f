// Saves and finds runs and their calls. leases.ts says which gateway may save a run.
import { setTimeout as sleep } from "node:timers/promises";
import { CodemodeError } from "../../core/errors.ts";
import { type CallRecord, hasEnded, type RunRecord } from "../../core/records.ts";
import { RENEW_MS, retriedTwice, type RunFilter, type Urgency } from "../../core/run-store.ts";
import type { Connection } from "./connection.ts";
import type { Query } from "./database.ts";
import { sql } from "./kysely.ts";
import { Leases, type Seen } from "./leases.ts";
import { callerText, callOf, callRow, type CallRow, listedRunOf, runOf, runText } from "./rows.ts";

/** A request that comes again later than this is a new one. */
const RESEND_MS = 300_000;
const POLL_MS = 100;
const CALLS_PER_INSERT = 100;
/** What a row and its index entries take beyond their text. */
const ROW_BYTES = 150;

export class SqlRuns {
  readonly #connection: Connection;
  readonly #leases: Leases;
  readonly #lastSaves = new Map<string, Promise<unknown>>();

  constructor(connection: Connection) {
    this.#connection = connection;
    this.#leases = new Leases(connection);
  }

  async save(run: RunRecord, calls: readonly CallRecord[], urgency: Urgency = "now"): Promise<void> {
    const { id, journal } = run;
    const rows = calls.map((call) => callRow(journal, call, run.status !== "done"));
    const record = runText(run);
    const write = (query: Query): Promise<void> => this.#write(query, run, record, rows);
    this.#connection.noteWritten(record.length + sizeOf(rows));
    if (urgency === "soon") {
      // A run that was lost must not cost the others of the batch their save.
      const tolerant = (query: Query): Promise<void> =>
        write(query).catch((error: unknown) =>
          error instanceof CodemodeError ? undefined : Promise.reject(error),
        );
      return this.#connection.later(id, (query) =>
        tolerant(query).finally(() => this.#leases.held.delete(id)),
      );
    }
    const access = urgency === "durably" ? urgency : "write";
    const saving = Promise.allSettled([this.#lastSaves.get(journal)]).then(async () => {
      await this.#connection.use(access, write);
      this.#leases.held.set(id, run.status);
    });
    this.#lastSaves.set(journal, saving);
    await saving.finally(() => {
      if (hasEnded(run)) this.#leases.held.delete(id);
      if (this.#lastSaves.get(journal) === saving) this.#lastSaves.delete(journal);
    });
  }

  async latestTry(caller: string | undefined, id: string): Promise<RunRecord | undefined> {
    if (!/^[\w-]{1,40}$/.test(id)) return undefined;
    const find = (query: Query): Promise<Seen | undefined> =>
      this.#leases
        .rows(query)
        .where("journal", "=", query.selectFrom("codemode_runs").select("journal").where("id", "=", id))
        .where("caller", "=", callerText(caller))
        .orderBy("attempt", "desc")
        .limit(1)
        .executeTakeFirst();
    let row = await this.#connection.use("read", find);
    if (row && this.#leases.isAbandoned(row)) {
      const abandoned = row;
      row = await this.#connection.use("write", (query) =>
        this.#leases.interrupt(query, abandoned).then(() => find(query)),
      );
    }
    return row && runOf(row);
  }

  async calls(journal: string): Promise<CallRecord[]> {
    const rows = await this.#connection.use("read", (query) =>
      query.selectFrom("codemode_calls").selectAll().where("journal", "=", journal).orderBy("id").execute(),
    );
    return rows.map(callOf);
  }

  /** Looking takes nothing over, so a gateway that wakes from sleep keeps its runs. */
  async list({ limit, id, journal, of, status, text, before }: RunFilter): Promise<RunRecord[]> {
    const rows = await this.#connection.use("read", (query) => {
      let found = this.#leases.rows(query).orderBy("started_at", "desc").limit(limit);
      if (id !== undefined) found = found.where("id", "=", id.replaceAll("\0", ""));
      if (journal !== undefined) found = found.where("journal", "=", journal);
      if (of) found = found.where("caller", "=", callerText(of.caller));
      if (status)
        found = found.where(
          "status",
          "in",
          status === "interrupted" ? [status, "running", "parked"] : [status],
        );
      if (before !== undefined) found = found.where("started_at", "<", before);
      if (!text) return found.execute();
      const pattern = JSON.stringify(text).slice(1, -1).replaceAll(/[%_!]/g, "!$&");
      return found.where(sql<boolean>`lower(record) like lower(${`%${pattern}%`}) escape '!'`).execute();
    });
    return rows
      .map((row) => (this.#leases.isAbandoned(row) ? { ...row, status: "interrupted" as const } : row))
      .filter((row) => (status ?? row.status) === row.status)
      .map(listedRunOf);
  }

  async cancel({ id, journal, caller }: RunRecord): Promise<void> {
    await this.latestTry(caller, id);
    await this.#connection.use("write", async (query) => {
      const update = query.updateTable("codemode_runs").where("id", "=", id);
      await update.set({ is_cancelled: 1 }).where("status", "in", ["running", "parked"]).execute();
      await update
        .set({ is_cancelled: 1, status: "failed", request: null })
        .where("status", "=", "interrupted")
        .execute();
      await query.deleteFrom("codemode_questions").where("journal", "=", journal).execute();
      await this.#connection.database.announce(query, journal);
    });
    this.#connection.tell(journal);
  }

  async isCancelled(id: string): Promise<boolean> {
    const row = await this.#connection.use("read", (query) =>
      query.selectFrom("codemode_runs").select("is_cancelled").where("id", "=", id).executeTakeFirst(),
    );
    return row?.is_cancelled === 1;
  }

  async takeUnanswered(caller: string | undefined, request: string): Promise<RunRecord | undefined> {
    const row = await this.#unanswered(caller, request);
    if (!row) return undefined;
    const latest = await this.latestTry(caller, row.id);
    const taken = await this.#connection.use("write", (query) =>
      query
        .updateTable("codemode_runs")
        .set({ request: null })
        .where("id", "=", row.id)
        .where("request", "=", request)
        .returning("id")
        .execute(),
    );
    return taken.length > 0 && latest?.id === row.id ? latest : undefined;
  }

  /**
   * A run that goes on has a host of its own, who happens to have sent the same request. But a host resends at once,
   * when its run may still be stopping or its gateway has only just died. So another gateway's run is taken to go on
   * only once that gateway has saved it well after our first look.
   */
  async #unanswered(caller: string | undefined, request: string): Promise<Seen | undefined> {
    for (let firstLookAt: number | undefined; ; await sleep(POLL_MS)) {
      const rows = await this.#connection.use("read", (query) =>
        this.#leases
          .rows(query)
          .where("request", "=", request)
          .where("caller", "=", callerText(caller))
          .execute(),
      );
      const recent = rows.filter(({ idle_ms }) => idle_ms < RESEND_MS);
      const over = recent.find((row) => hasEnded(row) || this.#leases.isAbandoned(row));
      if (over || !recent[0]) return over;
      const provenAt = (firstLookAt ??= recent[0].saved_at + recent[0].idle_ms) + RENEW_MS;
      if (recent.every(({ owner, saved_at }) => owner === this.#leases.owner || saved_at > provenAt))
        return undefined;
    }
  }

  async #write(query: Query, run: RunRecord, record: string, calls: CallRow[]): Promise<void> {
    const { id, journal, attempt, status } = run;
    const { database } = this.#connection;
    const now = {
      status,
      saved_at: database.now(),
      request: run.request ?? null,
      bytes: record.length + ROW_BYTES,
      record,
    };
    const callBytes = sizeOf(calls);
    const insert = (): Promise<unknown[]> =>
      query
        .insertInto("codemode_runs")
        .values({
          ...now,
          id,
          journal,
          attempt,
          caller: callerText(run.caller),
          owner: this.#leases.owner,
          started_at: run.startedAt,
          is_cancelled: 0,
          call_bytes: callBytes,
        })
        .onConflict((conflict) => conflict.doNothing())
        .returning("id")
        .execute();
    const update = (): Promise<unknown[]> =>
      query
        .updateTable("codemode_runs")
        .set({ ...now, call_bytes: sql`call_bytes + ${callBytes}` })
        .where("id", "=", id)
        .where("owner", "=", this.#leases.owner)
        .returning("id")
        .execute();
    const before = this.#leases.held.get(id);
    const isNew = before === undefined && (await insert()).length > 0;
    if (!isNew && (await update()).length === 0)
      throw before === undefined && attempt > 1 ? retriedTwice(run) : lost(run);

    for (let at = 0; at < calls.length; at += CALLS_PER_INSERT) {
      await query
        .insertInto("codemode_calls")
        .values(calls.slice(at, at + CALLS_PER_INSERT))
        .onConflict((conflict) =>
          conflict.columns(["journal", "id"]).doUpdateSet({
            state: sql`excluded.state`,
            record: sql`excluded.record`,
            result: sql`excluded.result`,
          }),
        )
        .execute();
    }
    if (isNew && attempt === 1) return;
    if (status === "done") await this.#dropResults(query, run);
    if (status !== before) await database.announce(query, journal);
  }

  /** Nothing can replay the calls of a run that has succeeded. */
  async #dropResults(query: Query, { id, journal }: RunRecord): Promise<void> {
    await query
      .updateTable("codemode_calls")
      .set({ result: null })
      .where("journal", "=", journal)
      .where("result", "is not", null)
      .execute();
    const left = sql<number>`(select coalesce(sum(length(record) + ${ROW_BYTES}), 0) from codemode_calls where journal = ${journal})`;
    const callBytes = sql<number>`case id when ${id} then ${left} else 0 end`;
    await query
      .updateTable("codemode_runs")
      .set({ call_bytes: callBytes })
      .where("journal", "=", journal)
      .execute();
    await query.deleteFrom("codemode_questions").where("journal", "=", journal).execute();
  }
}

function sizeOf(calls: CallRow[]): number {
  return calls.reduce(
    (sum, { record, result }) => sum + ROW_BYTES + record.length + (result?.length ?? 0),
    0,
  );
}

function lost({ id }: RunRecord): CodemodeError {
  const message = `This gateway no longer holds run ${id}, so it sends nothing more. Another may have taken it over.`;
  return new CodemodeError("resume", `${message} See how it stands with just resume="${id}".`, {
    isLost: true,
  });
}
