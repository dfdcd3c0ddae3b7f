// One run's rows of the ledger. Each move is made through this class, so that it also reaches the store with the run's
// next save, and the audit file when the call has ended.
import type { AuditEvent } from "../../core/audit.ts";
import { type CallRecord, isSentCall, isSkipped, isWrite, keyOf, wasSent } from "../../core/calls.ts";
import type { RunRecord } from "../../core/records.ts";
import { fullName } from "../../core/source.ts";
import { type Move, move, moveAtEnd } from "../../ledger/transitions.ts";
import { entryOf } from "../../platform/maps.ts";
import { type Journal, sizeOf } from "../callers/journal.ts";

export type Proposal = Omit<CallRecord, "id" | "run" | "state">;

export interface Recorder {
  readonly id: string;
  readonly isDry: boolean;
  audit(event: AuditEvent): void;
}

export class RunCalls {
  /** The rows that this run has proposed. */
  readonly all: CallRecord[] = [];
  readonly journal: Journal;
  /** The calls that this run has sent or replayed, in that order. */
  readonly made: CallRecord[] = [];
  /** The same calls in the order in which they really happened. A plan reorders `made`, but never this. */
  readonly inTime: CallRecord[] = [];
  /** Those of its rows that the user skipped, or that need such a row, by id. */
  readonly skipped = new Map<number, CallRecord>();
  /** The rows that the store has not yet seen as they are. */
  readonly unsaved = new Set<CallRecord>();
  /** The rows of the job's earlier tries. */
  readonly earlier: readonly CallRecord[];
  /** Whether any try of the job has sent a write. */
  hasWritten: boolean;
  /** The servers that this run has sent a write to. */
  readonly writtenTo = new Set<string>();
  /** For a row that an earlier try had proposed and not sent: the row as that try left it. */
  readonly takenUp = new Map<number, CallRecord>();
  /** The ids that this run's script has passed to `codemode.acknowledge`. */
  readonly takenIntoAccount = new Set<number>();
  /** Earlier tries' rows that this run may propose again, by key. */
  readonly #unsent = new Map<string | undefined, CallRecord[]>();
  readonly #open = new Set<CallRecord>();
  readonly #run: Recorder;
  #lastOrder = 0;
  #limited = 0;

  constructor(run: Recorder, journal: Journal, earlier: readonly CallRecord[] = []) {
    this.#run = run;
    this.journal = journal;
    this.earlier = earlier;
    this.hasWritten = !run.isDry && earlier.some((row) => isWrite(row) && wasSent(row));
    journal.continueAfter(earlier);
    for (const row of earlier) {
      this.#lastOrder = Math.max(this.#lastOrder, row.order ?? 0);
      const mayComeAgain = !wasSent(row) && !row.checks && (row.state !== "refused" || row.decision?.route);
      // A skipped call comes again only as the `twin` that `propose` is given.
      const isPaired = isSkipped(row) && !row.isFileChange;
      if (mayComeAgain && !isPaired && !run.isDry) entryOf(this.#unsent, keyOf(row), () => []).push(row);
    }
  }

  /** A call that an earlier try had proposed and not sent keeps its row, so that a job lists each write once. */
  propose(proposal: Proposal, twin?: CallRecord): CallRecord {
    const before = this.#run.isDry ? undefined : (twin ?? this.#unsentLike(proposal));
    const id = before?.id ?? this.journal.nextId();
    const row: CallRecord = { id, run: this.#run.id, state: "proposed", ...proposal };
    if (before) this.takenUp.set(id, before);
    this.all.push(row);
    this.#open.add(row);
    this.unsaved.add(row);
    return row;
  }

  /** Gives false if the row cannot make this move. No write of a dry run can be approved, so none can be sent. */
  move(row: CallRecord, step: Move): boolean {
    if (this.#run.isDry && isWrite(row) && step.to === "approved") return false;
    if (!move(row, step)) return false;
    this.unsaved.add(row);
    if (isSkipped(row)) this.skipped.set(row.id, row);
    if (step.to === "sent") this.#onSent(row);
    else if (step.to !== "approved") this.#onEnded(row);
    return true;
  }

  /** Notes that the run was given the result of an earlier try's call. */
  replay(row: CallRecord): void {
    this.amend(row, { replayedBy: this.#run.id });
    this.#onMade(row);
    this.#run.audit({ event: "call", ...auditFacts(row), decision: "replayed", bytes: row.bytes });
    this.journal.hold(row);
  }

  /** Changes what a row says, and not its state. A dry run leaves the stored rows of another job alone. */
  amend(row: CallRecord, facts: Partial<Omit<CallRecord, "id" | "run" | "state">>): void {
    Object.assign(row, facts);
    if (!this.#run.isDry || row.run === this.#run.id) this.unsaved.add(row);
  }

  /** A read that ran ahead of a plan's writes counts as made now. */
  place(row: CallRecord): void {
    this.amend(row, { order: ++this.#lastOrder, isEarly: undefined });
  }

  /** Call it when the run has ended. */
  close(run: Pick<RunRecord, "status" | "mode">): void {
    for (const row of this.#open) {
      const ending = moveAtEnd(row, run, true);
      if (ending) this.move(row, ending);
      else this.#run.audit({ event: "call", ...auditFacts(row), state: row.state });
    }
  }

  #onMade(row: CallRecord): void {
    this.made.push(row);
    this.inTime.push(row);
  }

  #unsentLike(proposal: Proposal): CallRecord | undefined {
    return this.#unsent.size > 0 ? this.#unsent.get(keyOf(proposal))?.shift() : undefined;
  }

  #onSent(row: CallRecord): void {
    row.order = ++this.#lastOrder;
    if (isSentCall(row)) this.#onMade(row);
    this.hasWritten ||= isWrite(row);
    if (isWrite(row)) this.writtenTo.add(row.tool.server);
  }

  #onEnded(row: CallRecord): void {
    const { state, ms, result, error } = row;
    if (result) row.bytes = sizeOf(result);
    this.#open.delete(row);
    // A loop that catches a limit's error could add rows without end, so only the audit file gets more than the first.
    if (row.decision?.verdict === "limited" && ++this.#limited > 1) this.unsaved.delete(row);
    this.#run.audit({ event: "call", ...auditFacts(row), state, ms, bytes: row.bytes, error });
    this.journal.hold(row);
  }
}

/** What each of a call's audit lines says. */
export function auditFacts(row: CallRecord): Omit<AuditEvent & { event: "send" }, "event"> {
  const { id, arguments: args, decision, script } = row;
  return {
    call: id,
    tool: fullName(row.tool),
    arguments: args,
    decision: decision?.verdict ?? "unsent",
    by: decision?.by,
    route: decision?.route,
    reason: decision?.reason,
    isWrite: isWrite(row) || undefined,
    checks: row.checks,
    script,
  };
}
