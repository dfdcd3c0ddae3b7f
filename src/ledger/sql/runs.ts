// Saves runs and their calls. leases.ts says which gateway may save a run, and jobs.ts reads them back.
import type { CallRecord } from "../../core/calls.ts";
import { CodemodeError } from "../../core/errors.ts";
import { hasEnded, type RunRecord } from "../../core/records.ts";
import type { Urgency } from "../../core/store.ts";
import type { Connection } from "./connection.ts";
import type { Query } from "./database.ts";
import { sql } from "./kysely.ts";
import type { Leases } from "./leases.ts";
import { callerText, callRow, type CallRow, type Mask, runTexts } from "./rows.ts";

const CALLS_PER_INSERT = 100;
/** What a row and its index entries take beyond their text. */
const ROW_BYTES = 150;

export class SqlRuns {
  readonly #connection: Connection;
  readonly #leases: Leases;
  readonly #lastSaves = new Map<string, Promise<unknown>>();

  constructor(connection: Connection, leases: Leases) {
    this.#connection = connection;
    this.#leases = leases;
  }

  /**
   * Stores the run as it is now, with the calls that are new or have changed. Rejects with a "resume" error if its
   * job already has another run as this attempt, or if this gateway has lost the run. `mask` hides the run's secrets
   * in the copy that people are shown, since whoever reads it may not have the run's config.
   */
  async save(
    run: RunRecord,
    calls: readonly CallRecord[],
    urgency: Urgency = "now",
    mask: Mask = (text) => text,
  ): Promise<void> {
    const { id, job } = run;
    const rowsOf = (): CallRow[] => calls.map((call) => callRow(job, call, run.status !== "done", mask));
    if (urgency === "soon") {
      return this.#connection.later(id, async (query) => {
        // A run that was lost must not cost the others of the batch their save.
        await this.#write(query, run, rowsOf(), mask)
          .catch((error: unknown) => (error instanceof CodemodeError ? undefined : Promise.reject(error)))
          .finally(() => this.#leases.held.delete(id));
      });
    }
    const rows = rowsOf();
    const access = urgency === "durably" ? urgency : "write";
    const saving = Promise.allSettled([this.#lastSaves.get(job)]).then(async () => {
      await this.#connection.use(access, (query) => this.#write(query, run, rows, mask));
      this.#leases.held.set(id, run.status);
    });
    this.#lastSaves.set(job, saving);
    await saving.finally(() => {
      if (hasEnded(run)) this.#leases.held.delete(id);
      if (this.#lastSaves.get(job) === saving) this.#lastSaves.delete(job);
    });
  }

  /** Asks the run's gateway to stop it. An interrupted run is ended at once. */
  async cancel({ id, job }: RunRecord): Promise<void> {
    await this.#connection.use("write", async (query) => {
      const row = await this.#leases.rows(query).where("id", "=", id).executeTakeFirst();
      if (row && this.#leases.isAbandoned(row)) await this.#leases.interrupt(query, row);
      const update = query.updateTable("codemode_runs").where("id", "=", id);
      await update.set({ is_cancelled: 1 }).where("status", "in", ["running", "parked"]).execute();
      await update.set({ is_cancelled: 1, status: "failed" }).where("status", "=", "interrupted").execute();
      await closeQuestions(query, job);
      await this.#connection.database.announce(query, job);
    });
    this.#connection.tell(job);
  }

  async isCancelled(id: string): Promise<boolean> {
    const row = await this.#connection.use("read", (query) =>
      query.selectFrom("codemode_runs").select("is_cancelled").where("id", "=", id).executeTakeFirst(),
    );
    return row?.is_cancelled === 1;
  }

  async #write(query: Query, run: RunRecord, calls: CallRow[], mask: Mask): Promise<void> {
    const { id, job, attempt, status } = run;
    const { database } = this.#connection;
    const texts = runTexts(run, mask);
    const bytes = ROW_BYTES + texts.record.length + texts.words.length + (texts.shown?.length ?? 0);
    const now = { ...texts, ...this.#connection.stamp(), status, request: run.request ?? null, bytes };
    const callBytes = sizeOf(calls);
    this.#connection.noteWritten(bytes + callBytes);
    const insert = (): Promise<unknown[]> =>
      query
        .insertInto("codemode_runs")
        .values({
          ...now,
          id,
          job,
          attempt,
          caller: callerText(run.caller),
          owner: this.#leases.owner,
          started_at: run.startedAt,
          is_cancelled: 0,
          is_told: 0,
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

    await saveCalls(query, calls);
    if (isNew && attempt === 1) return;
    // From here on the new try holds the job's rows, so an answer to the last try's question would come too late.
    if (isNew) await closeQuestions(query, job);
    if (status === "done") await dropResults(query, run);
    if (status !== before) await database.announce(query, job);
  }
}

export async function saveCalls(query: Query, calls: CallRow[]): Promise<void> {
  for (let at = 0; at < calls.length; at += CALLS_PER_INSERT) {
    await query
      .insertInto("codemode_calls")
      .values(calls.slice(at, at + CALLS_PER_INSERT))
      .onConflict((conflict) =>
        conflict.columns(["job", "id"]).doUpdateSet({
          run: sql`excluded.run`,
          tool: sql`excluded.tool`,
          is_write: sql`excluded.is_write`,
          state: sql`excluded.state`,
          record: sql`excluded.record`,
          // A gateway whose journal is full saves a row without these, and the store keeps what it has.
          arguments: sql`coalesce(excluded.arguments, codemode_calls.arguments)`,
          shown: sql`coalesce(excluded.shown, codemode_calls.shown)`,
          result: sql`coalesce(excluded.result, codemode_calls.result)`,
        }),
      )
      .execute();
  }
}

function closeQuestions(query: Query, job: string): Promise<unknown> {
  return query.deleteFrom("codemode_questions").where("job", "=", job).where("answer", "is", null).execute();
}

/** Nothing can replay the calls of a run that has succeeded. */
async function dropResults(query: Query, { id, job }: RunRecord): Promise<void> {
  await query
    .updateTable("codemode_calls")
    .set({ result: null })
    .where("job", "=", job)
    .where("result", "is not", null)
    .execute();
  const left = sql<number>`(select coalesce(sum(length(record) + coalesce(length(arguments), 0) + ${ROW_BYTES}), 0)
    from codemode_calls where job = ${job})`;
  const callBytes = sql<number>`case id when ${id} then ${left} else 0 end`;
  await query.updateTable("codemode_runs").set({ call_bytes: callBytes }).where("job", "=", job).execute();
}

function sizeOf(calls: CallRow[]): number {
  const texts = calls.flatMap((call) => [call.record, call.arguments, call.shown, call.result]);
  return texts.reduce((sum, text) => sum + (text?.length ?? 0), calls.length * ROW_BYTES);
}

function retriedTwice({ job }: RunRecord): CodemodeError {
  const next = `Wait for that one with just resume="${job}".`;
  return new CodemodeError("resume", `Another retry of this run has just started. ${next} Nothing was run.`);
}

function lost({ id }: RunRecord): CodemodeError {
  const message = `This gateway no longer holds run ${id}, so it sends nothing more. Another may have taken it over.`;
  return new CodemodeError("resume", `${message} See how it stands with just resume="${id}".`, {
    isLost: true,
  });
}
