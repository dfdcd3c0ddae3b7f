// Saves runs and their calls. leases.ts says which gateway may save a run, and jobs.ts reads them back.
import type { CallRecord } from "../../core/calls.ts";
import { CodemodeError } from "../../core/errors.ts";
import { hasEnded, type RunRecord, type Stop } from "../../core/records.ts";
import type { Urgency } from "../../core/store.ts";
import { Part } from "./connection.ts";
import type { Query } from "./database.ts";
import { sql } from "./kysely.ts";
import { statusOnceStopped } from "./leases.ts";
import { callerText, callRow, type CallRow, type Mask, runTexts, stopOf, withStop } from "./rows.ts";

const CALLS_PER_INSERT = 100;
/** What a row and its index entries take beyond their text. */
const ROW_BYTES = 150;

export class SqlRuns extends Part {
  readonly #lastSaves = new Map<string, Promise<unknown>>();

  /**
   * Stores the run as it is now, with the calls that are new or have changed. Rejects with a "resume" error if its
   * job already has another run as this attempt, or if this gateway has lost the run. `mask` hides the run's secrets
   * in the copy that people are shown, since whoever reads it may not have the run's config.
   *
   * Gives the stop if the run has been cancelled. A write is saved before it is sent, so none is sent after a cancel,
   * however late this gateway would otherwise hear of it.
   */
  async save(
    run: RunRecord,
    calls: CallRecord[],
    urgency: Urgency = "now",
    mask?: Mask,
  ): Promise<Stop | undefined> {
    const { id, job } = run;
    const rowsOf = (): CallRow[] => calls.map((call) => callRow(job, call, run.status !== "done", mask));
    if (urgency === "soon") {
      this.connection.later(id, async (query) => {
        // A run that was lost must not cost the others of the batch their save.
        await this.#write(query, run, rowsOf(), mask)
          .catch((error: unknown) => (error instanceof CodemodeError ? undefined : Promise.reject(error)))
          .finally(() => this.connection.leases.held.delete(id));
      });
      return undefined;
    }
    const rows = rowsOf();
    const access = urgency === "durably" ? urgency : "write";
    const saving = Promise.allSettled([this.#lastSaves.get(job)]).then(async () => {
      const stop = await this.connection.use(access, (query) => this.#write(query, run, rows, mask));
      this.connection.leases.held.set(id, run.status);
      return stop;
    });
    this.#lastSaves.set(job, saving);
    return saving.finally(() => {
      if (hasEnded(run)) this.connection.leases.held.delete(id);
      if (this.#lastSaves.get(job) === saving) this.#lastSaves.delete(job);
    });
  }

  /**
   * Asks the run's gateway to stop it. An interrupted run is ended at once. Gives false if there is nothing to stop,
   * since the run has ended, has been tried again, or is being stopped already.
   */
  cancel({ id, job, attempt }: RunRecord, stop: Stop): Promise<boolean> {
    const { leases } = this.connection;
    return this.connection.change(job, "durably", async (query) => {
      const last = await leases
        .rows(query)
        .where("job", "=", job)
        .orderBy("attempt", "desc")
        .executeTakeFirst();
      if (last?.attempt !== attempt) return false;
      if (leases.isAbandoned(last)) await leases.interrupt(query, last);
      const update = query.updateTable("codemode_runs").where("id", "=", id);
      // This takes the row's lock, so no save comes between the reading of the record and the writing.
      const row = await update
        .set({ is_cancelled: 1 })
        .where("is_cancelled", "=", 0)
        .where("status", "in", ["running", "parked", "interrupted"])
        .returning(["record", "shown", "status"])
        .executeTakeFirst();
      if (!row) return false;
      const texts = { record: withStop(row.record, stop), shown: row.shown && withStop(row.shown, stop) };
      await update.set({ ...texts, status: statusOnceStopped(row.status) }).execute();
      await closeQuestions(query, job);
      return true;
    });
  }

  /** What `cancel` has asked of a run that this gateway holds. */
  stopOf(id: string): Promise<Stop | undefined> {
    return this.connection.use("read", (query) => this.#stopOf(query, id));
  }

  async #stopOf(query: Query, id: string): Promise<Stop | undefined> {
    const row = await query
      .selectFrom("codemode_runs")
      .select("record")
      .where("id", "=", id)
      .where("owner", "=", this.connection.leases.owner)
      .where("is_cancelled", "=", 1)
      .executeTakeFirst();
    return row && stopOf(row);
  }

  async #write(query: Query, run: RunRecord, calls: CallRow[], mask?: Mask): Promise<Stop | undefined> {
    const { id, job, attempt, status } = run;
    const { database, leases } = this.connection;
    const texts = runTexts(run, mask);
    const bytes = ROW_BYTES + texts.record.length + texts.words.length + (texts.shown?.length ?? 0);
    const now = { ...texts, ...this.connection.stamp(), status, request: run.request ?? null, bytes };
    const callBytes = sizeOf(calls);
    this.connection.noteWritten(bytes + callBytes);
    const origin = { id, job, attempt, caller: callerText(run.caller), started_at: run.startedAt };
    const insert = (): Promise<unknown[]> =>
      query
        .insertInto("codemode_runs")
        .values({
          ...now,
          ...origin,
          owner: leases.owner,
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
        .where("owner", "=", leases.owner)
        .where("is_cancelled", "=", Number(run.stop !== undefined))
        .returning("id")
        .execute();
    const before = leases.held.get(id);
    const isNew = before === undefined && (await insert()).length > 0;
    if (!isNew && (await update()).length === 0) {
      const stop = run.stop ? undefined : await this.#stopOf(query, id);
      if (stop) return this.#write(query, { ...run, stop, status: statusOnceStopped(status) }, calls, mask);
      throw before === undefined && attempt > 1 ? retriedTwice(run) : lost(run);
    }

    await saveCalls(query, calls);
    if (isNew && attempt === 1) return undefined;
    // From here on the new try holds the job's rows, so an answer to the last try's question would come too late.
    if (isNew) await closeQuestions(query, job);
    if (status === "done") await dropResults(query, run);
    if (status !== before) await database.announce(query, job);
    return run.stop;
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

/** Their rows stay, so that whoever answers too late can be told what became of them. */
function closeQuestions(query: Query, job: string): Promise<unknown> {
  const unanswered = query
    .updateTable("codemode_questions")
    .where("job", "=", job)
    .where("answer", "is", null);
  return unanswered.set({ expires_at: 0 }).execute();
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
