// One gateway owns a run, and only its saves are taken. It saves the run at least every few seconds. If it has not
// done so for `LEASE_MS`, or its process is known to be dead, the next gateway that looks at the run declares it
// interrupted and clears its owner, in one transaction. A write is saved before it is sent, so a gateway that was
// only paused finds that it has lost the run before it sends another.
import { randomUUID } from "node:crypto";
import { existsSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import type { SelectQueryBuilder } from "kysely";
import { hasEnded, type RunStatus } from "../../core/records.ts";
import { LEASE_MS } from "../../core/store.ts";
import { sha256 } from "../../platform/digest.ts";
import { isAlive } from "../../platform/lock.ts";
import type { Database, Query, Tables } from "./database.ts";
import { sql } from "./kysely.ts";
import type { RunRow } from "./rows.ts";

/** Containers may share a host name, and each numbers its own processes. */
const NAMESPACE = "/proc/self/ns/pid";
const MACHINE = sha256(hostname() + (existsSync(NAMESPACE) ? readlinkSync(NAMESPACE) : "")).slice(0, 16);

/** A run's row, with the time since its last save by the database's clock. */
export type Seen = RunRow & { idle_ms: number };

/** Only an interrupted run goes on by `resume` alone, so one that was stopped never counts as that. */
export function statusOnceStopped(status: RunStatus): RunStatus {
  return status === "interrupted" ? "failed" : status;
}

/** How a run stands whose gateway is gone. */
export function statusOnceAbandoned({ is_cancelled }: RunRow): RunStatus {
  return is_cancelled ? "failed" : "interrupted";
}

export class Leases {
  /** Names this gateway, so that another on the same machine sees at once that it has died. */
  readonly owner = `${MACHINE} ${process.pid} ${randomUUID()}`;
  /** The status last saved for each of our runs that has not ended. */
  readonly held = new Map<string, string>();
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  rows(query: Query): SelectQueryBuilder<Tables, "codemode_runs", Seen> {
    const idleMs = sql<number>`${this.#database.now()} - saved_at`.as("idle_ms");
    return query.selectFrom("codemode_runs").selectAll().select(idleMs);
  }

  isAbandoned(row: Seen): boolean {
    if (hasEnded(row) || this.held.has(row.id)) return false;
    const [machine, pid] = (row.owner ?? "").split(" ");
    return row.idle_ms > LEASE_MS || (machine === MACHINE && !isAlive(Number(pid)));
  }

  /** Does nothing if the owner has saved the run since it was read. */
  async interrupt(query: Query, row: RunRow): Promise<void> {
    const { id, job, saved_at } = row;
    const taken = await query
      .updateTable("codemode_runs")
      .set({ status: statusOnceAbandoned(row), owner: null })
      .where("id", "=", id)
      .where("saved_at", "=", saved_at)
      .where("status", "in", ["running", "parked"])
      .returning("id")
      .execute();
    if (taken.length > 0) await this.#database.announce(query, job);
  }
}
