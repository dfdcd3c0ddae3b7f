// Reads jobs as they stand now. A gateway that is killed cannot move its rows, and an answer may come while no
// gateway has the job, so those moves are made here, each time that the rows are read.
import { setTimeout as sleep } from "node:timers/promises";
import type { Expression } from "kysely";
import type { CallRecord, CallState } from "../../core/calls.ts";
import { hasEnded, type Job, type RunRecord, type RunStatus } from "../../core/records.ts";
import { move, moveAtEnd, movesByAnswer } from "../transitions.ts";
import { Part } from "./connection.ts";
import type { Query } from "./database.ts";
import { sql } from "./kysely.ts";
import { type Seen, statusOnceAbandoned } from "./leases.ts";
import { type Decider, jobsDecidedBy } from "./questions.ts";
import { callerText, callOf, questionOf, runOf, shownCallOf, shownRunOf } from "./rows.ts";

/** A run is marked as told just after its reply. One that ended this recently may be about to be. */
const REPLY_MS = 1000;
const POLL_MS = 20;
const JOBS_PER_QUERY = 500;

/** Whose jobs. `decidedBy` adds the jobs of named callers that this person answered. */
export interface Whose {
  caller: string | undefined;
  decidedBy?: Decider;
}

export interface JobFilter {
  limit: number;
  of?: Whose;
  status?: RunStatus;
  /** Part of an id, a script or its output, the name of a tool that was called, or a value that was sent. */
  text?: string;
  /** Only jobs whose last try started before this time. */
  before?: number;
}

/** A job in a list: its last try, and how many of its calls to each tool are in each state. */
export interface JobLine {
  last: RunRecord;
  tally: { tool: string; isWrite: boolean; state: CallState; count: number }[];
}

export class SqlJobs extends Part {
  readonly #leases = this.connection.leases;

  /** The job of run `id`, to go on with. A try whose gateway is gone is ended. Another caller's id finds nothing. */
  async take(caller: string | undefined, id: string): Promise<Job | undefined> {
    let tries = await this.#tries(id);
    const last = tries.at(-1);
    if (last?.caller !== callerText(caller)) return undefined;
    if (this.#leases.isAbandoned(last)) {
      await this.connection.use("write", (query) => this.#leases.interrupt(query, last));
      tries = await this.#tries(id);
    }
    return this.#jobOf(tries.map(runOf), callOf);
  }

  /** The job of run `id`, to show. Looking takes nothing over, so a gateway that wakes from sleep keeps its runs. */
  async show(id: string): Promise<Job | undefined> {
    const tries = await this.#tries(id);
    return this.#jobOf(tries.map(this.#shown), shownCallOf);
  }

  /** Whether a list of these callers' jobs would have this one. */
  async isOf(job: string, whose: Whose): Promise<boolean> {
    const rows = await this.select((query) =>
      query.selectFrom("codemode_runs").select("id").where("job", "=", job).where(belongsTo(whose)).limit(1),
    );
    return rows.length > 0;
  }

  /** The script of the job's last try, exactly as it ran. */
  async script(id: string): Promise<string | undefined> {
    const row = (await this.#tries(id)).at(-1);
    return row && runOf(row).code;
  }

  /** Those of these rows that are still to be sent, exactly as they would be sent. */
  async calls(job: string, ids: number[]): Promise<CallRecord[]> {
    const wanted = new Set(ids);
    const rows = await this.select((query) =>
      query
        .selectFrom("codemode_calls")
        .selectAll()
        .where("job", "=", job)
        .where("state", "in", ["proposed", "approved"]),
    );
    return rows.filter(({ id }) => wanted.has(id)).map(callOf);
  }

  /** Of all callers unless the filter names one, the newest first. */
  async list({ limit, of, status, text, before }: JobFilter): Promise<JobLine[]> {
    const rows = await this.connection.use("read", async (query) => {
      const isLastTry = sql<boolean>`not exists (select 1 from codemode_runs as later
        where later.job = codemode_runs.job and later.attempt > codemode_runs.attempt)`;
      let found = this.#leases.rows(query).where(isLastTry).orderBy("started_at", "desc").limit(limit);
      if (of) found = found.where(belongsTo(of));
      if (status) found = found.where(await this.#hasStatus(query, status));
      if (before !== undefined) found = found.where("started_at", "<", before);
      return (text ? found.where("job", "in", jobsWith(text)) : found).execute();
    });
    const lasts = rows.map(this.#shown);
    const lines = new Map(lasts.map((last): [string, JobLine] => [last.job, { last, tally: [] }]));
    for (let at = 0; at < lasts.length; at += JOBS_PER_QUERY) {
      const jobs = lasts.slice(at, at + JOBS_PER_QUERY).map(({ job }) => job);
      const groups = ["job", "run", "tool", "is_write", "state"] as const;
      const counts = await this.select((query) =>
        query
          .selectFrom("codemode_calls")
          .select([...groups, sql<number>`count(*)`.as("count")])
          .where("job", "in", jobs)
          .where("record", "not like", '{"checks":%')
          .groupBy(groups)
          .orderBy(sql`min(id)`),
      );
      for (const { job, run, tool, is_write, state, count } of counts) {
        const { last, tally } = lines.get(job)!;
        const isWrite = is_write === 1;
        const group = { state, tool: { effect: isWrite ? "write" : "read" } } as CallRecord;
        settle(group, last, run);
        tally.push({ tool: JSON.parse(tool), isWrite, state: group.state, count: Number(count) });
      }
    }
    return [...lines.values()];
  }

  /** The tries that were started by one of these requests and have written, in jobs that no reply has told of. */
  async untold(caller: string | undefined, ...requests: string[]): Promise<string[]> {
    for (; ; await sleep(POLL_MS)) {
      const rows = await this.select((query) =>
        this.#leases
          .rows(query)
          .where("request", "in", requests)
          .where("is_told", "=", 0)
          .where("caller", "=", callerText(caller))
          .orderBy("started_at", "desc"),
      );
      if (!rows.some((row) => hasEnded(row) && row.idle_ms < REPLY_MS)) return rows.map(({ id }) => id);
    }
  }

  async markTold(job: string): Promise<void> {
    await this.modify((query) =>
      query.updateTable("codemode_runs").set({ is_told: 1 }).where("job", "=", job),
    );
  }

  async #tries(id: string): Promise<Seen[]> {
    if (!/^[\w-]{1,40}$/.test(id)) return [];
    return this.select((query) =>
      this.#leases
        .rows(query)
        .where("job", "=", query.selectFrom("codemode_runs").select("job").where("id", "=", id))
        .orderBy("attempt"),
    );
  }

  /** A run whose gateway is gone has ended, whatever its row says. */
  async #hasStatus(query: Query, status: RunStatus): Promise<Expression<boolean>> {
    const going = await this.#leases.rows(query).where("status", "in", ["running", "parked"]).execute();
    const lost = going.filter((row) => this.#leases.isAbandoned(row));
    const isAmong = (rows: Seen[]): unknown => sql`id in (${sql.join(["", ...rows.map(({ id }) => id)])})`;
    const withThatStatus = lost.filter((row) => statusOnceAbandoned(row) === status);
    return sql<boolean>`((status = ${status} and not ${isAmong(lost)}) or ${isAmong(withThatStatus)})`;
  }

  readonly #shown = (row: Seen): RunRecord =>
    shownRunOf(this.#leases.isAbandoned(row) ? { ...row, status: statusOnceAbandoned(row) } : row);

  async #jobOf(tries: RunRecord[], read: typeof callOf): Promise<Job | undefined> {
    const last = tries.at(-1);
    if (!last) return undefined;
    const rows = await this.select((query) =>
      query.selectFrom("codemode_calls").selectAll().where("job", "=", last.job).orderBy("id"),
    );
    const questions = await this.select((query) =>
      query.selectFrom("codemode_questions").selectAll().where("job", "=", last.job),
    );
    const calls = new Map(rows.map((row) => [row.id, read(row)]));
    for (const { token, run, asks, given } of questions.flatMap((row) => questionOf(row) ?? [])) {
      if (!given || asks.kind === "form") continue;
      const asked = asks.calls.map((id) => calls.get(id));
      const { moves } = movesByAnswer({ token, given }, asks, asked);
      // A plan that has paused asks about rows that are approved.
      const waiting = asks.stale ? ["proposed", "approved"] : ["proposed"];
      for (const [at, call] of asked.entries())
        if (call?.run === run && waiting.includes(call.state)) move(call, moves[at]!);
    }
    for (const call of calls.values()) settle(call, last, call.run);
    return { tries, last, calls: [...calls.values()] };
  }
}

function settle(call: CallRecord, last: RunRecord, run: string): void {
  const ending = moveAtEnd(call, last, run === last.id);
  if (ending) move(call, ending);
}

function belongsTo(whose: Whose): Expression<boolean> {
  const isOwn = sql<boolean>`caller = ${callerText(whose.caller)}`;
  if (whose.decidedBy === undefined) return isOwn;
  const hasName = sql<boolean>`caller <> ${callerText(undefined)}`;
  return sql<boolean>`(${isOwn} or (${hasName} and job in ${jobsDecidedBy(whose.decidedBy)}))`;
}

/** A hyphen and an underscore count as the same, since Python spells a tool's name with the second. */
function jobsWith(text: string): ReturnType<typeof sql<string>> {
  const escaped = JSON.stringify(text).slice(1, -1).replaceAll("-", "_").replaceAll(/[%_!]/g, "!$&");
  const holdsIt = (column: string): unknown =>
    sql`replace(lower(${sql.raw(column)}), '-', '_') like lower(${`%${escaped}%`}) escape '!'`;
  return sql<string>`(select job from codemode_runs where ${holdsIt("words")} union
    select job from codemode_calls where ${holdsIt("tool")} or ${holdsIt("coalesce(shown, arguments)")})`;
}
